package smp_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// visitSaved returns a visit to each end port of a subnet that has no routes, as
// one from a file has none.
func visitSaved(t *testing.T, hosts int) (*sim.Subnet, *ibmad.Client, *smp.Visit) {
	t.Helper()
	fabric, saved := sim.New(sim.FatTree(hosts, 16)), sim.FatTree(hosts, 16)
	client := ibmad.NewClient(fabric.Attach())
	t.Cleanup(func() { client.Close() })
	return fabric, client, smp.NewVisit(client, saved, slices.Collect(saved.EndPorts()))
}

func unreadNodes(v *smp.Visit) string {
	var names []string
	for _, failure := range v.Holes() {
		names = append(names, failure.Node.Name())
	}
	return strings.Join(names, ", ")
}

func TestVisitVerifiesEitherWay(t *testing.T) {
	const third, fourth = "host-003 mlx5_0", "host-004 mlx5_0"
	swapLIDs := func(f *sim.Subnet) {
		a, b := f.Node(third).Port(1), f.Node(fourth).Port(1)
		first, second := a.LID(), b.LID()
		f.SetLID(a, second)
		f.SetLID(b, first)
	}
	swapCables := func(f *sim.Subnet) {
		a, b := f.Node(third).Port(1), f.Node(fourth).Port(1)
		first, second := a.Peer, b.Peer
		f.Connect(a, second)
		f.Connect(b, first)
	}
	for _, c := range []struct {
		name      string
		quirks    sim.Quirks
		change    func(*sim.Subnet)
		node, lid string // the nodes that fail Verify, and VerifyLID
	}{
		{"as saved", 0, func(*sim.Subnet) {}, "", ""},
		{"no SMPs by LID", sim.NoSMPsByLID, func(*sim.Subnet) {}, "", ""},
		{"LIDs moved", 0, swapLIDs, "", third + ", " + fourth},
		{"LIDs moved, no SMPs by LID", sim.NoSMPsByLID, swapLIDs, "", third + ", " + fourth},
		{"cables moved", 0, swapCables, "", ""},
		{"cables moved, no SMPs by LID", sim.NoSMPsByLID, swapCables, third + ", " + fourth, third + ", " + fourth},
	} {
		for _, verify := range []struct {
			do   func(*smp.Device, context.Context) error
			want string
		}{{(*smp.Device).Verify, c.node}, {(*smp.Device).VerifyLID, c.lid}} {
			synctest.Test(t, func(t *testing.T) {
				fabric, _, visit := visitSaved(t, 16)
				fabric.SetQuirks(c.quirks)
				c.change(fabric)
				err := visit.Each(t.Context(), func(ctx context.Context, d *smp.Device) error { return verify.do(d, ctx) })
				if got := unreadNodes(visit); err != nil || got != verify.want {
					t.Errorf("%s: unread at %q, want %q: %v", c.name, got, verify.want, err)
				}
				for _, failure := range visit.Holes() {
					if !errors.Is(failure, smp.ErrWrongNode) {
						t.Errorf("%s: %v", c.name, failure)
					}
				}
			})
		}
	}
}

func TestVisitGivesUpOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric, client, visit := visitSaved(t, 16)
		fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
			fault.Drop = r.Node.Name() == "leaf-02"
			if r.Node.Name() == "leaf-01" && r.Modifier&0xff == 5 {
				fault.Status = ibmad.StatusInvalidField
			}
			return fault
		})
		readPorts := func(ctx context.Context, d *smp.Device) error {
			ports := slices.Collect(d.End.Node.Ports())
			return d.EachPort(ctx, ports, func(i int) error {
				_, err := smp.Get[smp.PortInfo](ctx, client, d.Address, ports[i].Num)
				return err
			})
		}
		if err := visit.Each(t.Context(), readPorts); err != nil {
			t.Fatal(err)
		}
		unread := visit.Holes()
		if unreadNodes(visit) != "leaf-01, leaf-02" || unread[0].Port != 5 ||
			!errors.Is(unread[1], ibmad.ErrTimeout) || client.Stats().Timeouts > 2 {
			t.Fatalf("%v after %d timeouts", unread, client.Stats().Timeouts)
		}
		start, next := time.Now(), 0
		for d, err := range visit.InOrder(t.Context(), readPorts) {
			if err != nil || d.Index != next || (d.Err() != nil) != (d.End.Node.Name() == "leaf-02") {
				t.Fatalf("turn %d: %v, %v", next, d, err)
			}
			next++
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the second pass waited %v", waited)
		}
	})
}

func TestVisitEndsWithTheClient(t *testing.T) {
	_, client, visit := visitSaved(t, 4)
	client.Close()
	verify := func(ctx context.Context, d *smp.Device) error { return d.Verify(ctx) }
	if err := visit.Each(t.Context(), verify); !errors.Is(err, ibmad.ErrClosed) || len(visit.Holes()) > 0 {
		t.Errorf("Each: %v, with unread %v", err, visit.Holes())
	}
	var errs []error
	for _, err := range visit.InOrder(t.Context(), verify) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], ibmad.ErrClosed) {
		t.Errorf("InOrder: %v", errs)
	}
}
