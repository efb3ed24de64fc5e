package mlx_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const pddr, ppcnt, mtmp = 0x5031, 0x5008, 0x900a

func find(devices []*mlx.Device, n *smp.Node) *mlx.Device {
	if i := slices.IndexFunc(devices, func(d *mlx.Device) bool { return d.GUID == n.GUID }); i >= 0 {
		return devices[i]
	}
	return nil
}

func TestSweepIsGentle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = 600 * time.Millisecond // more than the client would wait by itself
		fabric := sim.Demo()
		fabric.SetQuirks(sim.AllQuirks)
		client, log := attach(t, fabric), fabric.Record()
		fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
			if r.Class == mlx.Class && r.Modifier != 0 {
				fault.Delay = slow
			}
			return fault
		})
		start := time.Now()
		devices, err := mlx.Sweep(t.Context(), client, fabric.Topology(), sa.NewCache(client))
		if err != nil || len(devices) != len(fabric.Topology().Nodes) {
			t.Fatalf("%d devices: %v", len(devices), err)
		}
		took, busiest := time.Since(start), asked(log, fabric.Node("leaf-01"))
		if took > time.Duration(busiest)*slow || client.Stats().Retries != 0 {
			t.Errorf("took %v with %d retries; the busiest device had %d requests", took, client.Stats().Retries, busiest)
		}
		for _, r := range log.Requests() {
			const register = 12 // after the key and the block's number
			clears := r.Modifier == ppcnt && r.Data[register+4]&0x80 != 0 || r.Modifier == mtmp && r.Data[register+8]&0x40 != 0
			if r.Method != ibmad.MethodGet || r.WrongSL || r.Class == mlx.Class && (r.InFlight > 1 || clears) {
				t.Fatalf("%+v", r)
			}
		}
	})
}

func TestSweepAsksOnceAtMost(t *testing.T) {
	subnet := sim.FatTree(4, 8, sim.WithAggregationNodes())
	leaf := subnet.Origin.Peer.Node
	other, notKnown, old := leaf.Port(2).Peer.Node, leaf.Port(3).Peer.Node, leaf.Port(4).Peer.Node
	other.VendorID, notKnown.VendorID = 0x1175, 0
	fabric := sim.New(subnet)
	fabric.SetVendorAgent(old, sim.VendorFirmwareOnly)
	fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
		if r.Modifier == ppcnt {
			fault.Status = 0x14 // no such register
		}
		return fault
	})
	log := fabric.Record()
	devices, err := mlx.Sweep(t.Context(), attach(t, fabric), subnet, sl0)
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range map[*smp.Node]int{other: 0, leaf.Port(leaf.NumPorts()).Peer.Node: 0, notKnown: 1, old: 1} {
		if got := asked(log, n); got != want || (find(devices, n) != nil) != (n == old) {
			t.Errorf("%v was asked %d times, and has %+v", n, got, find(devices, n))
		}
	}
	if d := find(devices, old); d.Firmware.PSID == "" || d.Sensors != nil || d.Ports != nil {
		t.Errorf("without registers: %+v", d)
	}
	counters := log.Count(func(r sim.Request) bool { return r.Node == leaf && r.Modifier == ppcnt })
	if p := find(devices, leaf).Port(2); counters != 1 || p.BitErrors != nil || p.Module == nil {
		t.Errorf("a register that it lacks was asked for %d times: %+v", counters, p)
	}
}

func TestSweepNamesItsHoles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(8, 8))
		dead, moved := fabric.Node("host-002 mlx5_0"), fabric.Node("host-003 mlx5_0")
		tiring, odd := fabric.Node("leaf-01"), fabric.Node("leaf-02")
		fabric.Kill(dead)
		fabric.SetLID(moved.Port(1), 500)
		fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
			if r.Modifier == pddr && r.Data[13] == 3 { // of port 3
				fault.Drop = r.Node == tiring
				if r.Node == odd {
					fault.Status = 0x0400
				}
			}
			return fault
		})
		client, log := attach(t, fabric), fabric.Record()
		devices, err := mlx.Sweep(t.Context(), client, fabric.Topology(), sl0)
		partial, ok := errors.AsType[*smp.PartialError](err)
		if !ok || len(devices) != len(fabric.Topology().Nodes)-2 || asked(log, dead)+asked(log, moved) != 0 {
			t.Fatalf("%d devices: %v", len(devices), err)
		}
		want := map[*smp.Node]error{dead: ibmad.ErrTimeout, moved: smp.ErrWrongNode,
			tiring: ibmad.ErrTimeout, odd: ibmad.Status(0x0400)}
		named := map[*smp.Node]bool{}
		for _, unread := range partial.Nodes {
			if named[unread.Node] = true; !errors.Is(unread, want[unread.Node]) || (unread.Port == 3) != (unread.Node == odd) {
				t.Error(unread)
			}
		}
		before, around := find(devices, tiring).Ports, find(devices, odd)
		if len(named) != len(want) || len(before) != 2 || around.Port(4).Module == nil {
			t.Errorf("kept %d ports of a device that fell silent, and %+v of the other: %v", len(before), around, err)
		}
		if device, err := mlx.Read(t.Context(), client, sl0, tiring.Port(0).LID(), tiring.Port(0).NodeInfo()); !smp.IsPartial(err) ||
			len(device.Ports) != 2 {
			t.Errorf("Read: %+v, %v", device, err)
		}
	})
}

func TestKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(2, 4))
		subnet, client := fabric.Topology(), attach(t, fabric)
		keys := smp.Keys{Default: 0x1234567, ByPort: map[ibmad.GUID]ibmad.Key{subnet.Origin.GUID: 0x7654321}}
		fabric.SetVendorKeys(keys)
		fabric.SetKeys(smp.Keys{Default: 99}) // so SMPs go unanswered
		devices, err := mlx.Sweep(t.Context(), client, subnet, sl0, mlx.WithKeys(keys), mlx.WithVerify(sa.Verify))
		if err != nil || len(devices) != len(subnet.Nodes) {
			t.Errorf("%d devices: %v", len(devices), err)
		}
		devices, err = mlx.Sweep(t.Context(), client, subnet, sl0,
			mlx.WithKeys(smp.Keys{Default: keys.Default}), mlx.WithVerify(sa.Verify))
		if !smp.IsPartial(err) || !strings.Contains(err.Error(), "vendor key") || len(devices) != len(subnet.Nodes)-1 {
			t.Errorf("one wrong key: %d devices: %v", len(devices), err)
		}
	})
}

func TestSweepEndsWithItsContext(t *testing.T) {
	fabric := sim.Demo()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fabric.Intercept(func(r sim.Request) sim.Fault {
		if r.Modifier == ppcnt {
			cancel()
		}
		return sim.Fault{}
	})
	devices, err := mlx.Sweep(ctx, attach(t, fabric), fabric.Topology(), sl0)
	if devices != nil || !errors.Is(err, context.Canceled) || smp.IsPartial(err) {
		t.Errorf("%d devices: %v", len(devices), err)
	}
}

func TestOnlyAnOldSubnetIsVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(8, 8))
		client := attach(t, fabric)
		subnet, err := smp.Discover(t.Context(), client)
		if err != nil {
			t.Fatal(err)
		}
		for _, age := range []time.Duration{0, smp.FreshFor} {
			time.Sleep(age)
			log := fabric.Record()
			devices, err := mlx.Sweep(t.Context(), client, subnet, sl0)
			smps := log.Count(func(r sim.Request) bool { return r.Class.IsSMP() })
			if err != nil || len(devices) != len(subnet.Nodes) || (smps == 0) != (age == 0) {
				t.Errorf("after %v: %d devices, %d SMPs, %v", age, len(devices), smps, err)
			}
		}
	})
}

// One device would answer for both.
func TestADuplicateLIDIsNotAsked(t *testing.T) {
	fabric := sim.New(sim.FatTree(8, 8))
	fabric.SetLID(fabric.Node("host-002 mlx5_0").Port(1), fabric.Node("host-003 mlx5_0").Port(1).LID())
	client := attach(t, fabric)
	subnet, _ := smp.Discover(t.Context(), client)
	devices, err := mlx.Sweep(t.Context(), client, subnet, sl0)
	if !errors.Is(err, smp.ErrDuplicateLID) || len(devices) != len(subnet.Nodes)-2 {
		t.Errorf("%d of %d devices: %v", len(devices), len(subnet.Nodes), err)
	}
}

func TestMaxRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(8, 8))
		fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
			if r.Class == mlx.Class {
				fault.Delay = time.Millisecond
			}
			return fault
		})
		start := time.Now()
		devices, err := mlx.Sweep(t.Context(), attach(t, fabric), fabric.Topology(), sl0, mlx.WithFacts(0), mlx.WithMaxRequests(2))
		if took := time.Since(start); err != nil || took.Milliseconds() != int64(len(devices)+1)/2 {
			t.Errorf("%d devices in %v: %v", len(devices), took, err)
		}
	})
}

func TestFiltersThatAcceptNothingAreAnError(t *testing.T) {
	fabric := sim.Demo()
	for name, option := range map[string]mlx.Option{
		"nodes": mlx.WithNodes(func(*smp.Node) bool { return false }),
		"ports": mlx.WithPorts(func(*smp.Port) bool { return false }),
	} {
		if _, err := mlx.Sweep(t.Context(), attach(t, fabric), fabric.Topology(), sl0, option); !errors.Is(err, mlx.ErrNoMatch) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
