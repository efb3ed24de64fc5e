package discover_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestCommandLines(t *testing.T) {
	demo := testutil.RunCommand(t, "discover", "--demo").Stdout
	saved := testutil.WriteFile(t, "saved", demo)
	faster := testutil.WriteFile(t, "faster", strings.ReplaceAll(demo, "2xHDR", "4xHDR"))
	cut := testutil.WriteFile(t, "cut", demo[:strings.LastIndex(demo, "vendid")])
	names := testutil.WriteFile(t, "names", "0x0002c90300200020 attic\n")
	unnamed := testutil.WriteFile(t, "unnamed", strings.ReplaceAll(demo, "host-002", "localhost"))
	swapped := testutil.WriteFile(t, "swapped", strings.NewReplacer("host-001", "host-002", "host-002", "host-001").Replace(demo))
	badKeys := testutil.WriteFile(t, "guid2mkey", "0x0002c90300200020 0xc0ffeez\n")
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string // a part of each, or "" for none at all
	}{
		{[]string{"--demo"}, 0, `# "leaf-03"`, ""},
		{[]string{"--demo", "--sa"}, 0, `# "leaf-03"`, ""},
		{[]string{"--demo", "--dot"}, 0, "port 6: 2xHDR to spine-01[6]", ""},
		{[]string{"--topology", "-", "--dot"}, 0, "port 6: 2xHDR to spine-01[6]", ""},
		{[]string{"--demo", "--diff", saved}, 0, "", ""},
		{[]string{"--demo", "--sa", "--diff", "-"}, 0, "", ""},
		{[]string{"--demo", "--diff", faster, "--node-name-map", names}, 1,
			"slowed: spine-01[6] to attic[6], from 4xHDR to 2xHDR\n", ""},
		{[]string{"--topology", saved, "--diff", faster, "--json"}, 1, `{"kind":"slowed",`, ""},
		{[]string{"--topology", cut}, 2, "# Incomplete:", "it has no record"},
		{[]string{"--demo", "--diff", cut}, 2, "", "it has no record"},
		{[]string{"--demo", "--diff", names}, 2, "", "it is a node name map, not a topology"},
		{[]string{"--demo", "--diff", saved + ".none"}, 2, "", "no such file"},
		{[]string{"--demo", "--mkey-file", badKeys}, 2, "", "guid2mkey:1: want a port GUID and a 64-bit key\n"},
		{[]string{"--demo", "--links"}, 0, `"leaf-03" (Could be 4X )`, ""},
		{[]string{"--demo", "--json"}, 0, `"link":"2xHDR","gbps":100,"best_link":"4xHDR"`, ""},
		{[]string{"--demo", "--slurm"}, 0, "SwitchName=spine-01 Switches=leaf-[01-04]\n", ""},
		{[]string{"--topology", unnamed, "--slurm"}, 2, "Nodes=host-[001,003",
			`"localhost mlx5_0": on leaf-01[2]: its name does not tell`},
		{[]string{"--demo", "--plan", saved}, 0, "", ""},
		{[]string{"--demo", "--plan", swapped}, 1, "swap the plugs in leaf-01[", ""},
		{[]string{"--demo", "--plan", swapped, "--json"}, 1, `{"kind":"swapped","port":{"node":"leaf-01"`, ""},
		{[]string{"--demo", "--plan", names}, 2, "", "not a cabling plan"},
		{[]string{"--demo", "--plan", saved, "--diff", saved}, 2, "", "give only one of"},
		{[]string{"--topology", "../../../../dump/testdata/topology/ibdiagnet2.db_csv"}, 0, `# lid 8 lmc 2 "elm-leaf" lid 1 4xNDR`, ""},
		{[]string{"--demo", "--dot", "--json"}, 2, "", "give only one of"},
		{[]string{"--topology", "-", "--diff", "-"}, 2, "", "standard input"},
		{[]string{"--demo", saved}, 2, "", "read with --topology"},
	} {
		cmd := testutil.Command(t, "discover", c.args...)
		cmd.Stdin = strings.NewReader(demo)
		has := func(text, part string) bool { return strings.Contains(text, part) && (part != "" || text == "") }
		if got := testutil.Run(t, cmd); got.Exit != c.exit || !has(got.Stdout, c.stdout) || !has(got.Stderr, c.stderr) {
			t.Errorf("%v: got %+v\nwant exit %d, %q and %q", c.args, got, c.exit, c.stdout, c.stderr)
		}
	}
}

func TestJSON(t *testing.T) {
	text := testutil.RunCommand(t, "discover", "--demo", "--json", "-y", "0xc0ffee").Stdout
	var got struct {
		Origin struct{ Node string }
		Nodes  []struct {
			Name, Type string
			Ports      []struct {
				Link smp.Link
				Peer struct{ Node string }
			}
		}
	}
	if err := json.Unmarshal([]byte(text), &got); err != nil || len(got.Nodes) != 21 {
		t.Fatalf("%v: %s", err, text)
	}
	if first := fmt.Sprint(got.Origin, got.Nodes[0]); first != "{host-001 mlx5_0} {host-001 mlx5_0 ca [{4xHDR {leaf-01}}]}" {
		t.Errorf("origin and first node: %s", first)
	}
	if strings.Contains(strings.ToLower(text), "key") || strings.Contains(text, "c0ffee") {
		t.Errorf("a key in %s", text)
	}
}

// The command cannot reach a sim in the test's process, so this makes the calls behind --mkey-file.
func TestKeyForEachPort(t *testing.T) {
	subnet := sim.Random(4, 6, 14)
	keys := smp.Keys{ByPort: map[ibmad.GUID]ibmad.Key{}}
	var keyFile, neighbors string
	for p := range subnet.Ports() {
		if p.IsEndPort() {
			keys.ByPort[p.GUID] = ibmad.Key(p.GUID * 7)
			keyFile += fmt.Sprintf("%v %v\n\n", p.GUID, p.GUID*7)
		}
		if p.Peer != nil {
			neighbors += fmt.Sprintf("%v:%d %v:%d\n\n", p.GUID, p.Num, p.Peer.GUID, p.Peer.Num)
		}
	}
	path := testutil.WriteFile(t, "guid2mkey", keyFile)
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "neighbors"), []byte(neighbors), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := dump.ReadKeyFiles(path)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(subnet)
		fabric.SetKeys(keys)
		client := ibmad.NewClient(fabric.Attach())
		defer client.Close()
		if _, err := smp.Discover(t.Context(), client); !errors.Is(err, ibmad.ErrTimeout) {
			t.Errorf("without keys: %v", err)
		}
		got, err := smp.Discover(t.Context(), client, smp.WithKeys(loaded))
		if err != nil || len(dump.Diff(subnet, got)) > 0 {
			t.Errorf("with keys: error %v, or another subnet", err)
		}
	})
}
