package endtoend_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Every way in which sim can be as awkward as a real subnet, at once.
func TestEverythingAtOnce(t *testing.T) {
	for name, topology := range map[string]*smp.Subnet{
		"worn":   sim.Worn(sim.FatTree(128, 8, sim.WithAggregationNodes()), 1, 0.02),
		"planes": sim.FatTree(16, 16, sim.WithAggregationNodes(), sim.WithPlanes(4)),
	} {
		for _, saKey := range []ibmad.Key{0, 5} {
			synctest.Test(t, func(t *testing.T) { everythingAtOnce(t, name, topology, saKey) })
		}
	}
}

func everythingAtOnce(t *testing.T, name string, topology *smp.Subnet, saKey ibmad.Key) {
	t.Helper()
	mKeys, pmKeys := smp.Keys{Default: 3}, smp.Keys{Default: 4}
	fabric := newJob(t, topology).fabric
	fabric.SetQuirks(sim.AllQuirks)
	fabric.SetKeys(mKeys)
	fabric.SetPMKeys(pmKeys)
	fabric.SetSAKey(5)
	fabric.SetTableTime(3500 * time.Millisecond)
	slow := topology.Nodes[len(topology.Nodes)-1]
	fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
		if r.Node.GUID == slow.GUID {
			fault.Delay = 1200 * time.Millisecond
		}
		return fault
	})
	client := ibmad.NewClient(fabric.Attach(), ibmad.WithSAKey(saKey))
	defer client.Close()

	paths := sa.NewCache(client)
	subnet, err := paths.Discover(t.Context(), smp.WithKeys(mKeys))
	if err != nil || len(subnet.Nodes) != len(topology.Nodes) {
		t.Fatalf("%s: %v", name, err)
	}
	unread := map[*smp.Port]bool{}
	for p := range subnet.Ports() {
		unread[p] = true
	}
	for r, err := range pma.Sweep(t.Context(), client, subnet, pma.Keyed(paths, pmKeys), pma.WithVerify(true)) {
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := pma.Value{Count: countOf(r.Port)}
		if most := pma.SymbolErrorCounter.NarrowMax(); r.Port.Node.Type != smp.Switch && want.Count >= most {
			want = pma.Value{Count: most, Stuck: true} // an adapter counts only in the narrow form
		}
		if got, _ := r.Counters.Get(pma.SymbolErrorCounter); got == want {
			delete(unread, r.Port)
		}
	}
	tables, err := lft.Read(t.Context(), client, subnet)
	if err != nil || len(unread) > 0 || len(tables.Adaptive()) == 0 {
		t.Fatalf("%s: %d ports were not read right: %v", name, len(unread), err)
	}
	if result, err := tables.Check(); err != nil || !result.OK() {
		t.Errorf("%s: %v\n%v", name, err, result)
	}
}

// The commands, on a published Quantum-2 fabric that OpenSM has set up.
func TestAPublishedFabric(t *testing.T) {
	file, err := os.Open(testutil.Shared(t, "public/topology/topograph-example.topo"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	published, err := dump.ReadTopology(file)
	if err != nil && !smp.IsPartial(err) {
		t.Fatal(err)
	}
	ibsim := testutil.StartIBSimFile(t, file.Name())
	ibsim.StartOpenSM(t)
	bad := published.Nodes[0]
	ibsim.Console(t, "PerformanceSet %q[1] PortCounters.SymbolErrorCounter=7", testutil.NodeID(bad))

	dir := t.TempDir()
	topology, tables := filepath.Join(dir, "topology"), filepath.Join(dir, "tables")
	for _, c := range []struct {
		args       []string
		exit       int
		want, into string
	}{
		{[]string{"discover"}, 0, "Aggregation Node", topology},
		{[]string{"queryerrors"}, 1, "[SymbolErrorCounter == 7]", ""},
		{[]string{"route", "read"}, 0, "Unicast lids", tables},
		{[]string{"route", "check", topology, tables}, 0, "credit loops: 0", ""},
	} {
		result := ibsim.RunCommand(t, c.args[0], c.args[1:]...)
		if result.Exit != c.exit || !strings.Contains(result.Stdout, c.want) {
			t.Fatalf("%q: exit %d\n%.2000s\n%.2000s", c.args, result.Exit, result.Stdout, result.Stderr)
		}
		if c.into != "" {
			if err := os.WriteFile(c.into, []byte(result.Stdout), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
