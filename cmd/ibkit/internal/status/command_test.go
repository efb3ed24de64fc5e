package status_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

type port struct {
	device, layer, state, rate string
	guid                       int
}

// sysfs makes a folder that stands for /sys.
func sysfs(t *testing.T, ports ...port) string {
	t.Helper()
	root := t.TempDir()
	for _, p := range ports {
		for name, text := range map[string]string{
			"fw_ver": "28.39.1002", "node_type": "1: CA", "ports/1/link_layer": p.layer, "ports/1/state": p.state,
			"ports/1/phys_state": "5: LinkUp", "ports/1/rate": p.rate, "ports/1/lid": "0x5", "ports/1/sm_lid": "0x1",
			"ports/1/lid_mask_count": "0", "ports/1/cap_mask": "0xa751e848", "ports/1/sm_sl": "0",
			"ports/1/gids/0": fmt.Sprintf("fe80:0000:0000:0000:0002:c903:0000:%04x", p.guid),
		} {
			path := filepath.Join(root, "class/infiniband", p.device, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}

func TestStatus(t *testing.T) {
	const ndr, hdr = "400 Gb/sec (4X NDR)", "200 Gb/sec (4X HDR)"
	host := sysfs(t,
		port{"mlx5_0", "InfiniBand", "4: ACTIVE", ndr, 1}, port{"smi0", "InfiniBand", "4: ACTIVE", ndr, 1},
		port{"mlx5_1", "InfiniBand", "4: ACTIVE", hdr, 2}, port{"mlx5_2", "InfiniBand", "2: INIT", ndr, 3},
		port{"mlx5_3", "Ethernet", "4: ACTIVE", ndr, 4})
	broken := sysfs(t, port{"mlx5_0", "InfiniBand", "N/A", ndr, 1}, port{"mlx5_1", "InfiniBand", "4: ACTIVE", ndr, 2})
	for _, tc := range []struct {
		sysfs, args    string
		exit           int
		stdout, stderr string
	}{
		{host, "", 0, "CA 'mlx5_2'\n\tNumber of ports: 1\n\tFirmware version: 28.39.1002\n\tPort 1:\n\t\tState: Initializing\n", ""},
		{host, "--json", 0,
			`"state":"ACTIVE","phys_state":"LinkUp","gbps":200,"lid":5,"lmc":0,"sm_lid":1,"guid":"0x0002c90300000002"`, ""},
		{host, "--ports 2", 0, "Rate: 400", ""},
		{host, "--ports 3", 1, "", "only 2 of 3 InfiniBand ports are active\n"},
		{host, "--ports 2 --rate 400", 1, "", "only 1 of 2 InfiniBand ports are active at 400 Gb/s"},
		{host, "--rate 400", 0, "", ""},
		{host, "--rate 800", 1, "", "only 0 of 1"},
		{host, "--rate -1", 2, "", "below zero"},
		{t.TempDir(), "", 2, "", "no RDMA device"},
		{t.TempDir(), "--ports 1", 1, "", "only 0 of 1"},
		{filepath.Join(host, "missing"), "", 2, "", "no such file"},
		{broken, "--ports 1", 2, "CA 'mlx5_1'", "mlx5_0 port 1: "},
	} {
		got := testutil.RunCommand(t, "status", append(strings.Fields(tc.args), "--sysfs", tc.sysfs)...)
		if got.Exit != tc.exit || !strings.Contains(got.Stdout, tc.stdout) || !strings.Contains(got.Stderr, tc.stderr) {
			t.Errorf("%s: %+v", tc.args, got)
		}
	}
}
