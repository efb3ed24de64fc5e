package lft_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// followed is a simulated subnet whose manager loads a routing file when it is told to.
type followed struct {
	*testing.T
	*sim.Subnet
	client *ibmad.Client
	file   string
	stop   func()

	mu      sync.Mutex
	events  []lft.Event
	ended   error
	reloads int
	deaf    bool  // a reload loads nothing
	refusal error // of a reload
}

// onFollowed runs a test on a fake clock. The test starts Follow when it is ready.
func onFollowed(t *testing.T, model *smp.Subnet, test func(f *followed)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &followed{T: t, Subnet: sim.New(model), file: filepath.Join(t.TempDir(), "routes"), stop: func() {}}
		f.SetQuirks(sim.MutedFlaps | sim.ReportsBeforeReroute)
		f.client = ibmad.NewClient(f.Attach())
		defer f.client.Close()
		defer func() { f.stop() }()
		test(f)
	})
}

// start starts Follow, in place of any that runs, and returns the events of its first 15 s.
func (f *followed) start() happened {
	f.stop()
	ctx, cancel := context.WithCancel(f.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for event, err := range lft.Follow(ctx, f.client, sa.NewCache(f.client), f.file, f.reload) {
			f.change(func() { f.events, f.ended = append(f.events, event), err })
		}
	})
	f.stop = func() {
		cancel()
		running.Wait()
	}
	return f.after(15 * time.Second)
}

func (f *followed) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *followed) reload(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reloads++; f.refusal == nil && !f.deaf {
		f.SetTables(f.inFile())
	}
	return f.refusal
}

func (f *followed) inFile() *lft.Tables { return loaded(f, fileText(f.T, f.file), f.Topology()) }

func (f *followed) hasFile() bool {
	_, err := os.Stat(f.file)
	return err == nil
}

// happened is what Follow did in some time.
type happened struct {
	events  []lft.Event
	reloads int
	ended   error
}

func (f *followed) after(d time.Duration) (h happened) {
	time.Sleep(d)
	synctest.Wait()
	f.change(func() { h, f.events, f.reloads = happened{f.events, f.reloads, f.ended}, nil, 0 })
	return h
}

func (h happened) count(kind lft.EventKind) int {
	return len(slices.DeleteFunc(slices.Clone(h.events), func(e lft.Event) bool { return e.Kind != kind }))
}

func (h happened) published() bool { return h.count(lft.Published) > 0 }

func (h happened) warned(text string) bool {
	return slices.ContainsFunc(h.events, func(e lft.Event) bool { return e.Err != nil && strings.Contains(e.Err.Error(), text) })
}

func (h happened) warnedOf(cause error) bool {
	return slices.ContainsFunc(h.events, func(e lft.Event) bool { return errors.Is(e.Err, cause) })
}

func (h happened) String() string {
	text := fmt.Sprintf("%d reloads, ended by %v", h.reloads, h.ended)
	for _, e := range h.events {
		text += fmt.Sprintf("\n%s %s %d %v", e.Time.Format(time.TimeOnly), e.Kind, e.Entries, e.Err)
	}
	return text
}

// wantSound fails unless the switches' tables join a number of hosts, each to all others.
func (f *followed) wantSound(hosts int64) {
	f.Helper()
	subnet, _ := smp.Discover(f.Context(), f.client)
	result := must(must(lft.Read(f.Context(), f.client, subnet))(f).Check())(f)
	if !result.OK() || hosts > 0 && result.Paths != hosts*(hosts-1) {
		f.Fatalf("%v\n%v", result, f.after(0))
	}
}

// host returns a host's port in the topology.
func (f *followed) host(number int) *smp.Port {
	return node(f.Topology(), fmt.Sprintf("host-%03d", number)).Port(1)
}

// reaching counts the hosts whose packets the file takes to a port, without some cables.
func (f *followed) reaching(dest *smp.Port, lost ...*smp.Port) (hosts int) {
	tables := must(f.inFile().Without(lost...))(f)
	for host := range tables.Subnet().Hosts() {
		if _, err := tables.Trace(host.Port(1), dest.LID()); err == nil && host.GUID != dest.Node.GUID {
			hosts++
		}
	}
	return hosts
}

// hang makes a node's management agent silent, and lets the manager report that.
func (f *followed) hang(end *smp.Port) (wake func()) {
	remove := f.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: r.Node == end.Node} })
	report := func(trap smp.Trap) {
		f.Raise(end, smp.Notice{Trap: trap, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, end.GUID)})
	}
	report(smp.TrapPortDown)
	return func() {
		remove()
		report(smp.TrapPortUp)
	}
}
