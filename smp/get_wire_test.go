package smp_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func onlyError[T any](_ T, err error) error { return err }

// wrappedCounters is still the performance agent's attribute.
type wrappedCounters struct{ pma.PortCounters }

// ownNodeInfo is a user's type, which does not tell its class.
type ownNodeInfo struct{ ibmad.Attribute }

func TestOtherClassesAreRefused(t *testing.T) {
	client, _ := demoClient(t)
	ctx, leaf := t.Context(), smp.ByRoute(ibmad.NewRoute(1))
	for name, err := range map[string]error{
		"Set":           onlyError(smp.Set(ctx, client, leaf, 0, pma.PortCounters{})),
		"Get":           onlyError(smp.Get[pma.PortCounters](ctx, client, leaf, 0)),
		"embedded":      onlyError(smp.Set(ctx, client, leaf, 0, wrappedCounters{})),
		"ClassPortInfo": smp.GetInto(ctx, client, leaf, 0, new(ibmad.ClassPortInfo)),
	} {
		if !errors.Is(err, ibmad.ErrWrongClass) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if sent := client.Stats().Sent; sent != 0 {
		t.Errorf("%d MADs were sent", sent)
	}
	var info smp.NodeInfo
	if err := smp.GetInto(ctx, client, leaf, 0, ownNodeInfo{&info}); err != nil || info.Type != smp.Switch {
		t.Errorf("a user's type: %+v, %v", info, err)
	}
}

func TestPortInfoModifier(t *testing.T) {
	const port, extended = 2, 1<<31 | 2
	for name, tc := range map[string]struct {
		old  bool
		want []ibmad.Modifier // of the Gets, and then of the Set
	}{
		"extended speeds": {false, []ibmad.Modifier{extended, extended}},
		"before FDR":      {true, []ibmad.Modifier{extended, port, port}},
	} {
		t.Run(name, func(t *testing.T) {
			fabric := sim.New(sim.FatTree(2, 4))
			client := ibmad.NewClient(fabric.Attach())
			defer client.Close()
			var got []ibmad.Modifier
			fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
				got = append(got, r.Modifier)
				if tc.old && r.Modifier != port {
					fault.Status = ibmad.StatusInvalidField
				}
				return fault
			})
			leaf := smp.ByRoute(ibmad.NewRoute(1))
			info, err := smp.Get[smp.PortInfo](t.Context(), client, leaf, port)
			if err != nil {
				t.Fatal(err)
			}
			if tc.old {
				info.LinkSpeedExtSupported, info.LinkSpeedExt2Supported, info.Capabilities = 0, 0, 0
			}
			if _, err := smp.Set(t.Context(), client, leaf, port, info.Unchanged()); err != nil || !slices.Equal(got, tc.want) {
				t.Errorf("modifiers %x, want %x: %v", got, tc.want, err)
			}
		})
	}
}

func TestSL2VLForAllPortsIsNotRepeatedEarly(t *testing.T) {
	for modifier, patient := range map[ibmad.Modifier]bool{1: false, 1<<16 | 1: true, 1<<17 | 1: true} {
		synctest.Test(t, func(t *testing.T) {
			fabric := sim.New(sim.FatTree(2, 4))
			client := ibmad.NewClient(fabric.Attach())
			defer client.Close()
			fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Delay: 450 * time.Millisecond} })
			_, err := smp.Set(t.Context(), client, smp.ByRoute(ibmad.NewRoute(1)), modifier, smp.SL2VLTable{})
			if sent := client.Stats().Sent; err != nil || (sent == 1) != patient {
				t.Errorf("modifier %#x: sent %d times: %v", modifier, sent, err)
			}
		})
	}
}
