package paths_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func sortedBlocks(dump string) []string {
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(dump), "\n\n"))
}

func TestDumpEqualsThePlugIns(t *testing.T) {
	for name, args := range map[string]string{
		"torus-lash": "-R lash -Q", "torus-minhop": "", "torus-dor": "-R dor",
		"fattree": "", "fattree-lmc2": "-l 2", "irregular-lmc1": "-l 1",
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(testutil.Root(), "sa/testdata", name)
			if name != "torus-lash" {
				dir = testutil.Shared(t, "opensm/"+name)
			}
			want, err := os.ReadFile(filepath.Join(dir, "opensm-path-records.dump"))
			if err != nil {
				t.Fatal(err)
			}
			fabric := testutil.StartIBSimFile(t, filepath.Join(dir, "ibnetdiscover.txt"))
			topology, err := os.ReadFile(filepath.Join(dir, "ibnetdiscover.txt"))
			if err != nil {
				t.Fatal(err)
			}
			_, origin, _ := strings.Cut(string(topology), "Initiated from node ")
			fabric.Host = "H-" + origin[:16]
			fabric.StartOpenSM(t, strings.Fields(args)...)
			got := fabric.RunCommand(t, "paths", "--dump")
			if got.Exit != 0 || !slices.Equal(sortedBlocks(got.Stdout), sortedBlocks(string(want))) {
				t.Errorf("exit %d, %s; the first block is\n%.600s\nwant\n%.600s",
					got.Exit, got.Stderr, sortedBlocks(got.Stdout)[0], sortedBlocks(string(want))[0])
			}
		})
	}
}

func TestDumpToAFile(t *testing.T) {
	fabric := sim.New(sim.FatTree(8, 4))
	served, file := testutil.Serve(t, fabric), testutil.WriteFile(t, "paths.dump", "")
	for range 2 {
		if got := served.RunCommand(t, "paths", "--dump", file); got.Exit != 0 || got.Stdout != "" {
			t.Fatalf("%+v", got)
		}
	}
	for _, other := range []string{testutil.WriteTopology(t, fabric.Topology()), testutil.WriteFile(t, "notes", "no newline")} {
		if got := served.RunCommand(t, "paths", "--dump", other); got.Exit != 2 || !strings.Contains(got.Stderr, "not replaced") {
			t.Errorf("over %s: %+v", other, got)
		}
	}
	fabric.Kill(fabric.Node("host-008 mlx5_0"))
	if got := served.RunCommand(t, "paths", "--dump", "-t", "20", file); got.Exit != 2 ||
		!strings.Contains(got.Stderr, "wrote nothing") {
		t.Errorf("with a dead host: %+v", got)
	}
	got := testutil.RunCommand(t, "paths", file, "--port", fabric.Topology().Origin.GUID.String())
	if got.Exit != 0 || got.Stderr != "" || strings.Count(got.Stdout, "\n") != len(fabric.Topology().Nodes) {
		t.Errorf("%+v", got)
	}
}
