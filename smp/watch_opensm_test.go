//nolint:thelper // the functions in the table are tests, not helpers
package smp_test

import (
	"context"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// liveWatch is a watch on ibsim, under an OpenSM that runs on another leaf.
type liveWatch struct {
	*testutil.IBSim
	t       *testing.T
	manager *testutil.OpenSM
	next    func() (*smp.Update, error, bool)
	first   *smp.Update
	notices atomic.Int64
}

func startLiveWatch(t *testing.T, openSMArgs ...string) *liveWatch {
	t.Helper()
	topology := sim.FatTree(8, 4)
	w := &liveWatch{IBSim: testutil.StartIBSim(t, topology), t: t}
	far := w.Fabric
	far.Host = testutil.NodeID(topology.Nodes[7])
	w.manager = far.StartOpenSM(t, openSMArgs...)

	// Half a round, so that the cable's turn in that cannot be relied on.
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	client := w.Client(t)
	counting := losing(func() bool { return w.notices.Add(1) < 0 })(sa.NewCache(client))
	next, stop := iter.Pull2(smp.Watch(ctx, client, counting))
	t.Cleanup(func() {
		cancel()
		stop()
	})
	var err error
	w.next = next
	if w.first, err, _ = next(); err != nil || w.first == nil || w.first.Polling != nil {
		t.Fatalf("the first update is %+v, %v", w.first, err)
	}
	return w
}

func (w *liveWatch) port(label string) *smp.Port {
	p, err := w.first.Subnet.FindPort(label)
	if err != nil {
		w.t.Fatal(err)
	}
	return p
}

func (w *liveWatch) command(verb string, p *smp.Port) {
	w.Console(w.t, `%s "%s"[%d]`, verb, testutil.NodeID(p.Node), p.Num)
}

// change pulls or plugs in a cable, and waits until the watch knows.
func (w *liveWatch) change(verb string, p *smp.Port) {
	w.t.Helper()
	began, notices := time.Now(), w.notices.Load()
	w.command(verb, p)
	for {
		update, _, ok := w.next()
		if !ok {
			w.t.Fatalf("the watch knows nothing of %s %v", verb, p)
		}
		if update != nil && (update.Subnet.PortByID(p.ID()).Peer == nil) == (verb == "Unlink") {
			w.t.Logf("%s %v: known after %v and %d notices", verb, p, time.Since(began), w.notices.Load()-notices)
			return
		}
	}
}

func TestWatchWhereOpenSMSendsNoNotice(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"a flapping cable": func(t *testing.T) {
			w := startLiveWatch(t)
			p := w.port("leaf-02[1]")
			for range 7 {
				w.command("Unlink", p)
				w.command("ReLink", p)
			}
			// Once the manager has swept for another switch, it has dealt with all those traps.
			w.manager.SweepAfter(t, func() { w.change("Unlink", w.port("leaf-03[1]")) })
			w.change("Unlink", p)
			w.change("ReLink", p)
			w.change("Unlink", p)
		},
		"a cable on its path to us": func(t *testing.T) {
			w := startLiveWatch(t)
			leaf, us := w.port("leaf-04"), w.first.Subnet.Origin.LID()
			block, err := smp.Get[smp.LFTBlock](t.Context(), w.Client(t), leaf.Address(), us/smp.LIDsPerLFTBlock)
			if err != nil {
				t.Fatal(err)
			}
			w.change("Unlink", leaf.Node.Port(block.Ports[us%smp.LIDsPerLFTBlock]))
		},
		"a limited member": func(t *testing.T) {
			w := startLiveWatch(t, "-P", testutil.WriteFile(t, "partitions.conf", "Default=0x7fff: ALL=limited, SELF=full;\n"))
			if w.first.Round != 5*time.Second {
				t.Errorf("a round takes %v", w.first.Round)
			}
			w.change("Unlink", w.port("leaf-02[4]"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
