package mlx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestAsVendstatReadsIt(t *testing.T) {
	fabric := sim.New(sim.FatTree(2, 4))
	served := testutil.Serve(t, fabric)
	client := served.Client(t)
	for port, firmware := range map[*smp.Port]mlx.Firmware{
		fabric.Node("leaf-01").Port(0):         {Version: mlx.Version{Major: 27, Minor: 2010, SubMinor: 5108}, PSID: "ABC_0000000063"},
		fabric.Node("host-002 mlx5_0").Port(1): {Version: mlx.Version{Major: 20, Minor: 35, SubMinor: 4030}, PSID: "XYZ_0000000223"},
	} {
		fabric.SetFirmware(port.Node, firmware)
		info, err := mlx.Get[mlx.GeneralInfo](t.Context(), client, sl0, port.LID(), 0)
		if err != nil || info.Firmware() != firmware {
			t.Fatalf("%+v, %v", info, err)
		}
		theirs := served.RunTool(t, "vendstat", "-N", port.LID().String())
		for _, want := range []string{
			fmt.Sprintf("hw_dev_rev:  0x%04x\nhw_dev_id:   0x%04x\n", info.HardwareRevision, info.DeviceID),
			fmt.Sprintf("hw_uptime:   0x%06x", info.Uptime>>8), // it moves
			fmt.Sprintf("fw_version:  %v\n", info.Firmware().Version),
			fmt.Sprintf("fw_date:     %02x/%02x/%04x\nfw_psid:     '%s'\n", info.Month, info.Day, info.Year, info.PSID),
		} {
			if !strings.Contains(theirs.Stdout, want) {
				t.Errorf("vendstat lacks %q: %+v", want, theirs)
			}
		}
	}
}

// ibsim would hand our requests to the subnet manager, which does not survive that.
func TestIBSimHasNoFacts(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(2, 4))
	fabric.StartOpenSM(t)
	client := fabric.Client(t)
	if devices, err := mlx.Sweep(t.Context(), client, fabric.Discover(t), sl0); len(devices) != 0 || err != nil {
		t.Errorf("%d devices: %v", len(devices), err)
	}
	if _, err := sa.Get(t.Context(), client, &sa.NodeRecord{LID: 1}); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}
