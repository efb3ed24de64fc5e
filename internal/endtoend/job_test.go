// Package endtoend_test runs the library's main job on simulated subnets that
// misbehave: discovery, the look-up of SLs, and a sweep of the counters.
//
// Each test runs in a synctest bubble, which fails on a hang or a leaked goroutine.
package endtoend_test

import (
	"context"
	"errors"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// job is one run against a subnet in which each port has a count of its own, and
// neighbouring LIDs have different SLs. None of those is 0, which a guess would be.
type job struct {
	t      *testing.T
	fabric *sim.Subnet
	client *ibmad.Client

	subnet      *smp.Subnet
	fillErr     error
	read        map[*smp.Port]bool
	discovery   []*smp.NodeError // what it could not read
	sweepUnread []*smp.NodeError
	fatal       error // what ended the job early
}

func countOf(p *smp.Port) uint64 { return uint64(p.Node.GUID)<<8 | uint64(p.Num) }

func newJob(t *testing.T, topology *smp.Subnet) *job {
	t.Helper()
	fabric := sim.New(topology)
	for p := range topology.Ports() {
		fabric.SetCounter(p, pma.SymbolErrorCounter, countOf(p))
		if p.IsEndPort() {
			fabric.SetSL(p.LID(), ibmad.SL(1+p.LID()%15))
		}
	}
	fabric.Intercept(func(r sim.Request) sim.Fault {
		if r.WrongSL || r.Method == ibmad.MethodSet {
			t.Errorf("%v got a %v %v on SL %d", r.Port, r.Class, r.Method, r.To.SL)
		}
		return sim.Fault{}
	})
	j := &job{t: t, fabric: fabric, client: ibmad.NewClient(fabric.Attach()), read: map[*smp.Port]bool{}}
	t.Cleanup(func() { j.client.Close() })
	return j
}

// run does the job, and checks that each value is right and each unread port reported.
func (j *job) run(ctx context.Context) *job {
	if j.discover(ctx); j.fatal == nil {
		j.sweep(ctx)
	}
	return j
}

func (j *job) discover(ctx context.Context) {
	var err error
	j.subnet, err = smp.Discover(ctx, j.client)
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		j.discovery = partial.Nodes
	} else if j.fatal = err; err != nil {
		if j.subnet != nil {
			j.t.Errorf("a subnet came with the error %v", err)
		}
		return
	}
	reported := reportedBy(j.discovery)
	for p := range j.subnet.Ports() {
		j.checkPort(p, reported(p))
	}
	if want := len(j.fabric.Topology().Nodes); err == nil && len(j.subnet.Nodes) != want {
		j.t.Errorf("found %d of %d nodes, and no error", len(j.subnet.Nodes), want)
	}
}

// checkPort compares a port with the truth. A part may be missing only if that was
// reported. Since that goes for cables too, no node can be missing in silence.
func (j *job) checkPort(p *smp.Port, reported bool) {
	truth := j.fabric.Topology().NodeByGUID(p.Node.GUID).Port(p.Num)
	compare := func(what string, right, missing, excused bool) {
		if !right && (!missing || !excused) {
			j.t.Errorf("%v: its %s is wrong (missing: %t, reported: %t)", truth, what, missing, excused)
		}
	}
	info, want := p.Info, truth.Info
	info.LocalPort, info.SMSL, want.SMSL = 0, 0, 0
	compare("NodeInfo", p.NodeInfo() == truth.NodeInfo(), false, false)
	compare("PortInfo", info == want, p.Info == smp.PortInfo{}, reported)
	compare("peer", idOf(p.Peer) == idOf(truth.Peer), p.Peer == nil, reported)
	if p.IsEndPort() {
		atNode := false
		for _, failure := range j.discovery {
			atNode = atNode || failure.Node == p.Node
		}
		compare("description", p.Node.Description == truth.Node.Description, p.Node.Description == "", atNode)
		compare("SwitchInfo", p.Node.Switch == truth.Node.Switch, p.Node.Switch == smp.SwitchInfo{}, reported)
	}
}

func idOf(p *smp.Port) smp.PortID {
	if p == nil {
		return smp.PortID{}
	}
	return smp.PortID{GUID: p.GUID, Num: p.Num}
}

// reportedBy returns a test for whether an error names a port, or its whole switch.
func reportedBy(unread []*smp.NodeError) func(*smp.Port) bool {
	named := map[*smp.Port]bool{}
	for _, failure := range unread {
		named[failure.Node.Port(failure.Port)] = true
	}
	return func(p *smp.Port) bool { return named[p] || named[p.EndPort()] }
}

func (j *job) sweep(ctx context.Context) {
	paths := sa.NewCache(j.client)
	j.fillErr = paths.Fill(ctx)
	for r, err := range pma.Sweep(ctx, j.client, j.subnet, paths) {
		if j.fatal != nil {
			j.t.Errorf("the sweep went on after %v", j.fatal)
		}
		failure, isUnread := errors.AsType[*smp.NodeError](err)
		switch {
		case isUnread:
			j.sweepUnread = append(j.sweepUnread, failure)
		case err != nil:
			j.fatal = err
		default:
			j.checkReading(r)
		}
	}
	reported := reportedBy(j.sweepUnread)
	for p := range j.subnet.Ports() {
		// Whether port 0 has counters is in a SwitchInfo that discovery may have missed.
		counts := p.Num != 0 || p.Node.Switch.EnhancedPort0
		if j.fatal == nil && counts && !j.read[p] && !reported(p) {
			j.t.Errorf("%v was neither read nor reported", p)
		}
	}
}

func (j *job) checkReading(r *pma.Reading) {
	if j.read[r.Port] {
		j.t.Errorf("%v was read twice", r.Port)
	}
	j.read[r.Port] = true
	for counter := range pma.ErrorCounters.All() {
		var want pma.Value
		if counter == pma.SymbolErrorCounter {
			want.Count = countOf(r.Port)
		}
		if got, ok := r.Counters.Get(counter); !ok || got != want {
			j.t.Errorf("%v: %v is %v (present: %t), want %v", r.Port, counter, got, ok, want)
		}
	}
}

func (j *job) unread() int { return len(j.discovery) + len(j.sweepUnread) }

func (j *job) mustBeWhole() {
	j.t.Helper()
	if j.fatal != nil || j.fillErr != nil || j.unread() > 0 {
		j.t.Errorf("the job is not whole: %v; %v; %v; %v",
			j.fatal, j.fillErr, smp.Partial("discover", j.discovery), smp.Partial("sweep", j.sweepUnread))
	}
}

// after calls do when the nth request arrives, counted from 1.
func (j *job) after(n int, do func()) {
	j.fabric.Intercept(func(sim.Request) sim.Fault {
		if n--; n == 0 {
			do()
		}
		return sim.Fault{}
	})
}
