//go:build linux

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// keyStart is how each key starts, in hexadecimal.
const keyStart = "5ec2e70000"

// protect gives each port an M_Key of its own, and returns OpenSM's file of them.
func protect(t *testing.T, fabric *sim.Subnet) (guid2mkey string) {
	t.Helper()
	keys := smp.Keys{ByPort: map[ibmad.GUID]ibmad.Key{}}
	var byPort, neighbors strings.Builder
	for p := range fabric.Topology().Ports() {
		if p.IsEndPort() {
			key := 0x5ec2e7<<40 | uint64(p.LID())
			keys.ByPort[p.GUID] = ibmad.Key(key)
			fmt.Fprintf(&byPort, "%v 0x%016x\n\n", p.GUID, key)
		}
		if p.Peer != nil {
			fmt.Fprintf(&neighbors, "%v:%d %v:%d\n\n", p.GUID, p.Num, p.Peer.GUID, p.Peer.Num)
		}
	}
	fabric.SetKeys(keys)
	guid2mkey = testutil.WriteFile(t, "guid2mkey", byPort.String())
	if err := os.WriteFile(filepath.Join(filepath.Dir(guid2mkey), "neighbors"), []byte(neighbors.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return guid2mkey
}

func TestAKeyForEachPort(t *testing.T) {
	open, locked := sim.New(sim.FatTree(8, 4)), sim.New(sim.FatTree(8, 4))
	keyFile := protect(t, locked)
	without, with := testutil.Serve(t, open), testutil.Serve(t, locked)
	if got := with.RunCommand(t, "discover", "-t", "1"); got.Exit != 2 || !strings.Contains(got.Stderr, "M_Key") {
		t.Errorf("with no keys: %+v", got)
	}

	saved := testutil.WriteFile(t, "topology", without.RunCommand(t, "discover").Stdout)
	host, leaf := open.Node("host-008 mlx5_0").Port(1), open.Node("leaf-04").Port(0)
	for _, line := range [][]string{
		{"discover", "--json"},
		{"queryerrors"},
		{"queryerrors", "--topology", saved},
		{"queryerrors", "-r", "-G", host.GUID.String()},
		{"queryerrors", "-r", "-G", leaf.GUID.String()},
		{"queryerrors", "-r", "-D", "0,1,2"},
		{"query", "nodeinfo", host.LID().String()},
		{"query", "nodeinfo", "leaf-04"},
		{"query", "nodeinfo", "-D", "0,1,3"},
		{"query", "nodeinfo", "-G", leaf.GUID.String()},
		{"query", "portinfo", host.LID().String()},
		{"query", "portinfo", "--json", host.LID().String()},
		{"route", "read"},
		{"qos", testutil.WriteFile(t, "opensm.conf", "qos TRUE\n")},
	} {
		pcap := filepath.Join(t.TempDir(), "mads.pcap")
		want := without.RunCommand(t, line[0], line[1:]...)
		got := with.RunCommand(t, line[0], append(line[1:], "--mkey-file", keyFile, "--capture", pcap)...)
		showsKey := line[len(line)-1] == host.LID().String() && line[1] == "portinfo"
		if got.Exit != want.Exit || got.Exit == 2 ||
			strings.Contains(got.Stdout, "hidden") != showsKey || !showsKey && got.Stdout != want.Stdout {
			t.Errorf("%q: got %+v\nwant %+v", line, got, want)
		}
		capture, err := os.ReadFile(pcap)
		if all := got.Stdout + got.Stderr + fmt.Sprintf("%x", capture); err != nil || strings.Contains(all, keyStart) {
			t.Errorf("%q shows a key; %v", line, err)
		}
	}
}
