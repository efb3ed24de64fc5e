package health_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func unplugSwitch(f *fabric, name string) {
	for p := range f.Node(name).Ports() {
		if p.Peer != nil && p.Peer.Node.Type == smp.Switch {
			f.Disconnect(p)
		}
	}
}

// Each fault gives one warning or error, of the kind that knows most about it.
func TestMissingLinksAreToldOnce(t *testing.T) {
	unplug := func(f *fabric) { f.Disconnect(f.Node("leaf-02").Port(6)) }
	for name, c := range map[string]struct {
		fault   func(*fabric)
		plan    bool
		kind    health.Kind
		message string
	}{
		"an uplink": {unplug, false, health.MissingLink,
			"the switch lacks 1 of 4 uplinks, or 25% of that bandwidth: port 6 to spine-02[2]"},
		"a leaf":  {func(f *fabric) { unplugSwitch(f, "leaf-03") }, false, health.MissingLink, "a leaf is missing, probably leaf-03"},
		"a spine": {func(f *fabric) { unplugSwitch(f, "spine-03") }, false, health.MissingLink, "lost 25% of their bandwidth"},
		"all uplinks of our leaf": {
			func(f *fabric) { unplugSwitch(f, "leaf-01") }, false, health.MissingLink, "has lost all its uplinks",
		},
		"a hung spine":    {func(f *fabric) { f.Kill(f.Node("spine-03")) }, false, health.Unanswered, ""},
		"a planned cable": {unplug, true, health.Cabling, ""},
		"a cable that cannot train": {func(f *fabric) {
			unplug(f)
			f.SetLinkStatus(f.Node("leaf-02").Port(6), mlx.LinkStatus{Code: 15})
		}, false, health.DownLink, ""},
		"a cable that is still routed to": {func(f *fabric) {
			unplug(f)
			f.edits = append(f.edits, func(tables *lft.Tables) {
				leaf := tables.Subnet().NodeByGUID(f.Node("leaf-02").GUID)
				if err := tables.Set(leaf, f.Node("host-020 mlx5_0").Port(1).LID(), 6); err != nil {
					f.t.Error(err)
				}
			})
		}, false, health.Unreachable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var options []health.Option
				if c.plan {
					options = append(options, health.WithPlan(dump.NewCablingPlan(sim.FatTree(32, 8))))
				}
				f := start(t, sim.FatTree(32, 8))
				c.fault(f)
				report := f.judge(options...)
				if len(culprits(report)) != 1 || report.Findings[0].Kind != c.kind ||
					!strings.Contains(report.Findings[0].Message, c.message) {
					t.Error(report)
				}
			})
		})
	}
}

func TestAFileWithNoSpinesDoesNotPass(t *testing.T) {
	whole := sim.FatTree(8, 4)
	for gone, want := range map[string]string{
		"spine-01 spine-02":                         "error missing-link: leaf-02: the subnet has fallen apart",
		"spine-01 spine-02 leaf-02 leaf-03 leaf-04": "warning missing-link: leaf-01: no other switch can be reached",
	} {
		var ports []*smp.Port
		for sw := range whole.Switches() {
			if strings.Contains(gone, sw.Name()) {
				ports = append(ports, sw.Port(0))
			}
		}
		subnet, err := whole.Without(ports...)
		if err != nil {
			t.Fatal(err)
		}
		if report := judgeTopology(t, testutil.WriteTopology(t, subnet)); !report.Faulty() ||
			!strings.HasPrefix(report.Findings[0].String(), want) {
			t.Errorf("without %s: %v", gone, report)
		}
	}
}

func judgeTopology(t *testing.T, path string) *health.Report {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	facts, err := health.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return health.Judge(facts)
}

func TestMissingLinksOfAPublishedCluster(t *testing.T) {
	report := judgeTopology(t, testutil.Shared(t, "public/topology/topograph-example.topo"))
	uplinks, text := 0.0, report.String()
	for _, f := range report.Findings {
		if f.Kind == health.MissingLink && f.Severity == health.Warning && f.Figures["missing_switches"] == 0 {
			uplinks += f.Figures["missing_cables"]
		}
	}
	if uplinks != 26 || !strings.Contains(text, "a leaf is missing, probably A09-P1-IBLEAF-03-01") ||
		strings.Count(text, "\n") > 60 {
		t.Errorf("%v uplinks in\n%s", uplinks, text)
	}
}

func TestPictureBendsCablesWithinALevel(t *testing.T) {
	for _, kind := range []shapes.Kind{shapes.DragonflyPlus, shapes.FatTree} {
		var page strings.Builder
		facts := &health.Facts{Subnet: shapes.New(shapes.Spec{Kind: kind, Hosts: 60}).Subnet}
		if err := health.Judge(facts).WriteHTML(&page); err != nil {
			t.Fatal(err)
		}
		isCurve := func(word string) bool { return strings.Contains(word, "0Q") }
		if slices.ContainsFunc(strings.Fields(page.String()), isCurve) != (kind == shapes.DragonflyPlus) {
			t.Errorf("%s has the wrong cables bent", kind)
		}
	}
}
