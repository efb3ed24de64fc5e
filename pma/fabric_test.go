package pma_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// These tests meet what a production fabric has and a tidy one lacks.

func TestStuckCounterIsNoHealthyOne(t *testing.T) {
	var c pma.Counters
	c.Put(pma.LinkDownedCounter, pma.Value{Count: 255, Stuck: true})
	c.Put(pma.VL15Dropped, pma.Value{Count: 255})
	limits := map[uint64]pma.CounterSet{
		255: pma.SetOf(pma.LinkDownedCounter), 500: pma.SetOf(pma.LinkDownedCounter), pma.NoLimit: 0,
	}
	for limit, want := range limits {
		thresholds := pma.Thresholds{{Counter: pma.LinkDownedCounter, Limit: limit}, {Counter: pma.VL15Dropped, Limit: limit}}
		if got := thresholds.Exceeded(&c); got != want {
			t.Errorf("limit %d: got %v", limit, slices.Collect(got.All()))
		}
	}
}

func TestSweepWhereSMPsByLIDDoNotWork(t *testing.T) {
	for name, age := range map[string]func(*rig){
		"from a file":     func(r *rig) { r.subnet = r.Topology() },
		"discovered once": func(*rig) { time.Sleep(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, sim.FatTree(15, 8))
				r.SetQuirks(sim.NoSMPsByLID)
				age(r)
				began := time.Now()
				readings, errs := r.collect()
				if want := len(slices.Collect(r.subnet.Ports())); errs != nil || len(readings) != want || time.Since(began) > 0 {
					t.Errorf("read %d of %d ports in %v, with errors %v", len(readings), want, time.Since(began), errs)
				}
				a, b := r.Node("host-002 mlx5_0"), r.Node("host-003 mlx5_0")
				r.SetLID(a.Port(1), b.Port(1).LID())
				r.SetLID(b.Port(1), a.Port(1).LID())
				_, errs = r.collect()
				wantErrors(t, errs, smp.ErrWrongNode, a, b)
			})
		})
	}
}

func TestMonitorWhereSMPsByLIDDoNotWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false)
		w.SetQuirks(sim.NoSMPsByLID)
		for _, count := range []uint64{9, 2} {
			w.SetCounter(w.host("009"), pma.PortRcvPkts, count)
			w.sweep()
		}
		w.want(w.host("009"), pma.PortRcvPkts, pma.Total{Count: 11, Accuracy: pma.LowerBound})
	})
}

func TestMonitorOnAnSAThatDropsTables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, sim.FatTree(15, 8), false)
		w.SetSAKey(7)
		w.SetSL(w.host("009").LID(), 3)
		w.sweep()
		w.Disconnect(w.Node("spine-01").Port(1))
		w.sweep()
		if wrong := w.log.Count(func(r sim.Request) bool { return r.WrongSL }); wrong != 0 || w.last.Duration > 10*time.Second {
			t.Errorf("%d requests on a wrong SL, in %v", wrong, w.last.Duration)
		}
	})
}

func TestPMKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(2, 4))
		host := r.Node("host-002 mlx5_0").Port(1)
		keys := smp.Keys{Default: 0x5ec2e7, ByPort: map[ibmad.GUID]ibmad.Key{host.GUID: 9}}
		r.SetPMKeys(keys)
		_, errs := r.collect()
		if wantErrors(t, errs, ibmad.ErrTimeout, r.subnet.Nodes...); !strings.Contains(fmt.Sprint(errs), "PM_Key") {
			t.Errorf("no word of the key in %v", errs)
		}

		r.sls = pma.Keyed(r.sls, keys)
		if _, errs := r.collect(pma.WithClear(pma.ErrorCounters)); errs != nil {
			t.Error(errs)
		}
		r.log.Reset()
		if _, err := pma.Read(r.ctx, r.client, r.sls, host.LID(), 1, pma.ErrorCounters); err == nil || len(r.sent()) != 0 {
			t.Errorf("with no way to know whose key to send: %v after %v", err, r.sent())
		}
		r.sls = pma.Keyed(sa.NewCache(r.client), keys)
		if _, err := pma.Read(r.ctx, r.client, r.sls, host.LID(), 1, pma.ErrorCounters); err != nil {
			t.Error(err)
		}
		monitor := pma.NewMonitorOn(r.client, r.sls)
		defer monitor.Close()
		if _, err := monitor.Sweep(r.ctx); err != nil {
			t.Error(err)
		}
		text := fmt.Sprintf("%v %#v", r.sls, r.sls)
		if strings.Contains(text, "5ec2e7") || strings.Contains(text, fmt.Sprint(0x5ec2e7)) {
			t.Errorf("the key shows in %s", text)
		}
	})
}

func TestEachPlaneIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, sim.FatTree(2, 16, sim.WithPlanes(3)))
		host := r.Node("host-002 mlx5_0")
		r.SetCounter(host.Port(3), pma.SymbolErrorCounter, 5)
		readings, errs := r.collect(pma.WithPorts(func(p *smp.Port) bool { return p.Node.GUID == host.GUID }))
		if errs != nil || len(readings) != 3 || readings[0].HasErrors() || !readings[2].HasErrors() {
			t.Errorf("read %v with errors %v", portsOf(readings), errs)
		}

		w := watch(t, sim.FatTree(2, 16, sim.WithPlanes(3)), false)
		w.SetCounter(host.Port(3), pma.SymbolErrorCounter, 5)
		w.sweep()
		w.want(host.Port(3), pma.SymbolErrorCounter, pma.Total{Count: 5})
		ports := len(w.last.Ports)
		w.Disconnect(host.Port(1)) // the others are still the same ports
		_ = w.try()
		if got, _ := w.port(host.Port(3)).Get(pma.SymbolErrorCounter); got.Count != 5 || len(w.last.Ports) > ports {
			t.Errorf("got %+v, and %d ports have become %d", got, ports, len(w.last.Ports))
		}
	})
}

func TestAttributeOfAnotherClass(t *testing.T) {
	r := newRig(t, sim.FatTree(1, 4))
	_, getErr := pma.Get[smp.SwitchInfo](r.ctx, r.client, r.sls, 1, 1)
	_, setErr := pma.Set(r.ctx, r.client, r.sls, 1, smp.SwitchInfo{})
	if !errors.Is(getErr, ibmad.ErrWrongClass) || !errors.Is(setErr, ibmad.ErrWrongClass) || len(r.sent()) != 0 {
		t.Errorf("got %v and %v after %v", getErr, setErr, r.sent())
	}
}

func TestGetExtendedSpeeds(t *testing.T) {
	layouts := map[pma.Capabilities]string{
		0: "*pma.PortExtendedSpeedsCounters", sim.ModernPMA: "*pma.PortExtendedSpeedsCountersRSFEC",
	}
	for caps, want := range layouts {
		r := newRig(t, sim.FatTree(1, 4))
		p := r.subnet.Origin.Peer
		r.SetPMA(p.Node, caps)
		got, err := pma.GetExtendedSpeeds(r.ctx, r.client, r.sls, p.LID(), p.Num, p.Address())
		if err != nil || fmt.Sprintf("%T", got) != want {
			t.Errorf("%#x: got %T, %v", caps, got, err)
		}
	}
}

// needsGIDs is a virtual function that sends nothing without a global route header.
type needsGIDs struct {
	ibmad.Transport
	subnet *smp.Subnet
}

func (n needsGIDs) Send(p ibmad.Packet) error {
	if ibmad.Class(p.Data[1]) == ibmad.ClassPMA &&
		p.Peer.GID != ibmad.NewGID(ibmad.DefaultSubnetPrefix, n.subnet.PortByLID(p.Peer.LID).GUID) {
		return ibmad.ErrNeedsGID
	}
	return n.Transport.Send(p)
}

func TestPortThatNeedsGIDs(t *testing.T) {
	r := newRig(t, sim.FatTree(2, 4))
	r.client = ibmad.NewClient(needsGIDs{r.Attach(), r.subnet})
	defer r.client.Close()
	if readings, errs := r.collect(); errs != nil || len(readings) != 7 {
		t.Errorf("read %v with errors %v", portsOf(readings), errs)
	}
	if _, err := pma.Read(r.ctx, r.client, sa.NewCache(r.client), 2, 1, pma.ErrorCounters); err != nil {
		t.Error(err)
	}
	if _, err := pma.Read(r.ctx, r.client, r.sls, 2, 1, pma.ErrorCounters); !errors.Is(err, ibmad.ErrNeedsGID) {
		t.Errorf("with no way to learn the GID: %v", err)
	}
}
