package pma_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const interval = 15 * time.Second

// watched is a simulated subnet under a monitor, on a fake clock.
type watched struct {
	*sim.Subnet
	t       *testing.T
	bySA    bool
	monitor *pma.Monitor
	log     *sim.Log
	last    *pma.Snapshot
}

func watch(t *testing.T, topology *smp.Subnet, bySA bool, options ...pma.MonitorOption) *watched {
	t.Helper()
	w := &watched{Subnet: sim.New(topology), t: t, bySA: bySA}
	if bySA {
		options = append(options, withSA())
		w.Intercept(func(r sim.Request) sim.Fault {
			if r.Class.IsSMP() {
				t.Errorf("an SMP went to %v", r.Node)
			}
			return sim.Fault{}
		})
	}
	w.monitor = pma.NewMonitor(connectTo(w.Subnet), options...)
	t.Cleanup(func() { _ = w.monitor.Close() })
	w.log = w.Record()
	return w
}

func withSA() pma.MonitorOption {
	return pma.WithSubnet(func(ctx context.Context, client *ibmad.Client) (*smp.Subnet, error) {
		return sa.ReadSubnet(ctx, client)
	}, sa.Verify)
}

func connectTo(fabric *sim.Subnet) pma.Connect {
	return func() (*ibmad.Client, pma.SLSource, error) {
		client := ibmad.NewClient(fabric.Attach())
		return client, sa.NewCache(client), nil
	}
}

// bothWays runs a test on a fat tree of 4 leaves and 2 spines, which the monitor
// reads by discovery and then through the SA.
func bothWays(t *testing.T, test func(*watched), options ...pma.MonitorOption) {
	t.Helper()
	for name, bySA := range map[string]bool{"discovery": false, "SA": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(watch(t, sim.FatTree(15, 8), bySA, options...)) })
		})
	}
}

// allWays is bothWays with notices and without.
func allWays(t *testing.T, test func(*watched), options ...pma.MonitorOption) {
	t.Helper()
	t.Run("notices", func(t *testing.T) { bothWays(t, test, options...) })
	t.Run("polling", func(t *testing.T) { bothWays(t, test, append(options, pma.WithoutNotices())...) })
}

// try lets an interval pass, and sweeps.
func (w *watched) try() (err error) {
	time.Sleep(interval)
	synctest.Wait() // for the cables whose turn it is, which are no part of the sweep
	w.log.Reset()
	w.last, err = w.monitor.Sweep(w.t.Context())
	return err
}

// sweep is try for a sweep that must read every port.
func (w *watched) sweep() {
	w.t.Helper()
	if err := w.try(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *watched) host(number string) *smp.Port { return w.Node("host-" + number + " mlx5_0").Port(1) }

func (w *watched) port(p *smp.Port) *pma.PortTotals {
	for i := range w.last.Ports {
		if at := &w.last.Ports[i]; at.Port.Node.GUID == p.Node.GUID && at.Port.Num == p.Num {
			return at
		}
	}
	return nil
}

func (w *watched) want(p *smp.Port, counter pma.Counter, want pma.Total) {
	w.t.Helper()
	if got, ok := w.port(p).Get(counter); !ok || got != want {
		w.t.Errorf("%v %v is %+v, want %+v", p, counter, got, want)
	}
}

// others counts the requests of the last sweep that were no counter reads.
func (w *watched) others() int {
	return w.log.Count(func(r sim.Request) bool {
		if r.Class == ibmad.ClassSA && r.Attribute == new(sa.InformInfoRecord).AttributeID() {
			return false // the subscription's own
		}
		return r.Class != ibmad.ClassPMA || r.Method != ibmad.MethodGet || r.Attribute == new(ibmad.ClassPortInfo).AttributeID()
	})
}

// trickle keeps the links between switches from being idle, which would call for a discovery.
func (w *watched) trickle() {
	for p := range w.Topology().Ports() {
		if p.Peer != nil && p.Node.Type == smp.Switch && p.Peer.Node.Type == smp.Switch {
			w.SetRate(p, pma.PortRcvPkts, 1)
		}
	}
}

func (w *watched) swapLIDs(a, b *smp.Port) {
	w.SetLID(a, b.LID())
	w.SetLID(b, a.LID())
}
