package endtoend_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// faultsOf returns the kind and the place of each error and warning.
func faultsOf(report *health.Report) (faults []string) {
	for _, f := range report.Findings {
		if f.Severity > health.Note {
			faults = append(faults, fmt.Sprint(f.Kind, ": ", f.Where()))
		}
	}
	slices.Sort(faults)
	return faults
}

// With every quirk and every key, health finds the faults that were made, and no other.
func TestHealthWithEverythingAtOnce(t *testing.T) {
	for name, topology := range map[string]*smp.Subnet{
		"three levels": sim.FatTree(128, 8, sim.WithAggregationNodes()),
		"planes":       sim.FatTree(32, 16, sim.WithAggregationNodes(), sim.WithPlanes(4)),
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { healthWithEverything(t, topology) }) })
	}
}

func healthWithEverything(t *testing.T, topology *smp.Subnet) {
	t.Helper()
	mKeys, pmKeys, vendorKeys := smp.Keys{Default: 3}, smp.Keys{Default: 4}, smp.Keys{Default: 6}
	fabric := sim.New(topology)
	fabric.SetQuirks(sim.AllQuirks)
	fabric.SetKeys(mKeys)
	fabric.SetPMKeys(pmKeys)
	fabric.SetVendorKeys(vendorKeys)
	fabric.SetSAKey(5)
	fabric.SetTableTime(3500 * time.Millisecond)
	for p := range topology.EndPorts() {
		fabric.SetSL(p.LID(), ibmad.SL(1+p.LID()%15))
	}
	fabric.Intercept(func(r sim.Request) sim.Fault {
		if r.WrongSL || r.Method == ibmad.MethodSet {
			t.Errorf("%v got a %v %v on SL %d", r.Port, r.Class, r.Method, r.To.SL)
		}
		return sim.Fault{}
	})
	client := ibmad.NewClient(fabric.Attach(), ibmad.WithSAKey(5))
	defer client.Close()
	gather := func(earlier *health.Facts) *health.Facts {
		facts, err := health.Gather(t.Context(), client, health.WithKeys(mKeys), health.WithPMKeys(pmKeys),
			health.WithVendorKeys(vendorKeys), health.WithEarlier(earlier))
		if err != nil {
			t.Fatal(err)
		}
		return facts
	}
	sound := gather(nil)
	if report := health.Judge(sound); !report.OK() {
		t.Fatalf("a sound subnet:\n%v", report)
	}

	hosts := slices.Collect(fabric.Topology().Adapters())
	stuck, noisy, slow, hung, lost := hosts[5].Port(1), hosts[9].Port(1).Peer, hosts[14].Port(1), hosts[19], hosts[23]
	fabric.SetCounter(stuck, pma.SymbolErrorCounter, 1<<20) // which only the 16-bit form shows
	fabric.SetRate(noisy, pma.PortRcvErrors, 40)
	fabric.SetLink(slow, smp.Link{Width: smp.Width1x, Speed: smp.SDR})
	fabric.Kill(hung)
	want := []string{
		fmt.Sprint("counter: ", stuck, " to ", stuck.Peer), fmt.Sprint("counter: ", noisy, " to ", noisy.Peer),
		fmt.Sprint("missing-adapter: ", lost), fmt.Sprint("slow-link: ", slow, " to ", slow.Peer), fmt.Sprint("unanswered: ", hung),
	}
	for p := range lost.Ports() {
		fabric.Disconnect(p)
	}
	slices.Sort(want)
	if report := health.Judge(gather(sound)); !slices.Equal(faultsOf(report), want) {
		t.Errorf("want %q, got\n%v", want, report)
	}
}

// Under OpenSM a published fabric has the faults of its file, the one that was made, and no other.
func TestHealthOfAPublishedFabric(t *testing.T) {
	t.Parallel()
	file := testutil.Shared(t, "public/topology/topograph-example.topo")
	ibsim := testutil.StartIBSimFile(t, file)
	ibsim.StartOpenSM(t, "-R", "updn")
	snapshot := filepath.Join(t.TempDir(), "snapshot")
	faults := func(args ...string) (faults []string) {
		var report struct {
			Findings []struct{ Kind, Severity, Node, Message string }
			Unread   []string
		}
		result := ibsim.RunCommand(t, "health", append(args, "--json", "--wait", "0")...)
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Exit != 1 || len(report.Unread) > 0 {
			t.Fatalf("%q: %v, unread %q: %.2000v", args, err, report.Unread, result)
		}
		for _, f := range report.Findings {
			if f.Severity != "note" {
				faults = append(faults, fmt.Sprint(f.Kind, ": ", f.Node, ": ", f.Message))
			}
		}
		slices.Sort(faults)
		return faults
	}
	want := faults("--topology", file)
	if got := faults("--save", snapshot, "--qos-switches", "0"); !slices.Equal(got, want) {
		t.Errorf("live:\n%s\nin the file:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	text, err := os.ReadFile(snapshot)
	facts, loadErr := health.Load(bytes.NewReader(text))
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	ibsim.Console(t, "PerformanceSet %q[1] PortCounters.SymbolErrorCounter=7", testutil.NodeID(facts.Subnet.Nodes[0]))
	more := slices.DeleteFunc(faults("--since", snapshot), func(fault string) bool { return slices.Contains(want, fault) })
	if len(more) != 1 || !strings.Contains(more[0], "SymbolErrorCounter +7") {
		t.Errorf("since the snapshot: %q", more)
	}
}
