package query_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestWithoutHelp(t *testing.T) {
	subnet := sim.New(sim.FatTree(2, 4))
	fabric, leaf := testutil.Serve(t, subnet), subnet.Node("leaf-01").Port(0).LID().String()
	subnet.Intercept(func(r sim.Request) (fault sim.Fault) {
		if r.Class.IsSMP() && r.Attribute == new(smp.PortInfoExtended).AttributeID() {
			fault.Status = ibmad.StatusUnsupportedAttribute
		}
		return fault
	})
	if got := fabric.RunCommand(t, "query", "extended_speeds", leaf, "1"); got.Exit != 0 ||
		!strings.Contains(got.Stdout, "ErrorDetectionCounterLane") {
		t.Errorf("with no PortInfoExtended: %+v", got)
	}

	subnet.MoveSM(nil)
	if got := fabric.RunCommand(t, "query", "-t", "1", "pc", leaf, "1"); got.Exit != 2 ||
		!strings.Contains(got.Stderr, "no SL known") {
		t.Errorf("with no SA: %+v", got)
	}
	if got := fabric.RunCommand(t, "query", "--skip-sl", "pc", leaf, "1"); got.Exit != 0 ||
		!strings.Contains(got.Stdout, "SymbolErrorCounter") {
		t.Errorf("with no SA, and --skip-sl: %+v", got)
	}
}

func TestKeysOfOtherClasses(t *testing.T) {
	subnet := sim.New(sim.FatTree(2, 4))
	fabric, leaf := testutil.Serve(t, subnet), subnet.Node("leaf-01").Port(0)
	subnet.SetPMKeys(smp.Keys{Default: 0x77})
	subnet.SetVendorKeys(smp.Keys{Default: 0x88})
	file := testutil.WriteFile(t, "guid2vskey", leaf.GUID.String()+" 0x88\n")
	for want, args := range map[string][]string{
		"SymbolErrorCounter": {"pc", "leaf-01", "1", "--pm-key", "0x77"},
		"27.2012.1010":       {"device", leaf.LID().String(), "--vs-key-file", file},
		"vendor key":         {"device", "leaf-01", "-t", "20"},
	} {
		if got := fabric.RunCommand(t, "query", args...); !strings.Contains(got.Stdout+got.Stderr, want) {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

func TestADevicesTextStaysText(t *testing.T) {
	fabric := sim.New(sim.FatTree(2, 4))
	fabric.SetFirmware(fabric.Node("leaf-01"), mlx.Firmware{PSID: "MT\x1b[2J\n"})
	for _, name := range []string{"generalinfo", "device"} {
		got := testutil.Serve(t, fabric).RunCommand(t, "query", name, "leaf-01")
		if got.Exit != 0 || !strings.Contains(got.Stdout, "[2J") || strings.Contains(got.Stdout, "\x1b") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
