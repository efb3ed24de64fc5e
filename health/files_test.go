package health_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func load(tb testing.TB, text string) *health.Report {
	tb.Helper()
	facts, err := health.Load(strings.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return judgeTwice(tb, facts)
}

func written(tb testing.TB, write func(io.Writer, *smp.Subnet) error, subnet *smp.Subnet) string {
	tb.Helper()
	var text strings.Builder
	if err := write(&text, subnet); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

func database(tb testing.TB) string {
	tb.Helper()
	text, err := os.ReadFile("../dump/testdata/topology/ibdiagnet2.db_csv")
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestDatabase(t *testing.T) {
	const (
		slow     = "warning slow-link ash mlx5_0[2]"
		grows    = "warning counter oak mlx5_0[1]; " + slow
		inactive = "error inactive-link ash mlx5_0[2]; "
		noTables = "unreachable forwarding-loop credit-loop balance multicast cabling down-link bit-errors light fan qos"
	)
	for _, c := range []struct{ name, old, new, want, notRun string }{
		{"as it is, with a warning of its own", "", "", inactive + grows, noTables},
		{"a hot switch", "a00,62", "a00,107", inactive + "error temperature elm-leaf; " + grows, noTables},
		{"a hot module", "45C", "85C", inactive + grows + "; warning temperature elm-leaf[1]", noTables},
		{"no growth", ",1,0,12", ",1,0,0", inactive + slow, noTables},
		{"no master", "4711,3", "4711,2", "error subnet-manager oak mlx5_0[1]; " + grows, "inactive-link " + noTables},
		{"no list of managers", "_SM_INFO", "_OTHER", inactive + grows, "subnet-manager " + noTables},
		{
			"older firmware", "10,N/A,N/A,N/A,N/A,N/A,N/A,N/A,N/A", "10,0x1003,0x04,0x2a,0x02,MT_0000000002,0,0,0",
			inactive + "warning counter oak mlx5_0[1]; warning firmware oak mlx5_0; " + slow, noTables,
		},
	} {
		report := load(t, strings.ReplaceAll(database(t), c.old, c.new))
		if strings.Join(culprits(report), "; ") != c.want || notRun(report) != c.notRun {
			t.Errorf("%s: want %q, and not run %q; got\n%v", c.name, c.want, c.notRun, report)
		}
	}
	if report := load(t, written(t, testutil.WriteDatabase, tree())); !report.OK() {
		t.Errorf("a sound subnet:\n%v", report)
	}
}

func TestKeysAreNeverShown(t *testing.T) {
	report := load(t, database(t))
	asJSON, err := json.Marshal(report)
	all := bytes.NewBuffer(append(asJSON, report.String()...))
	if err := errors.Join(err, report.WriteHTML(all)); err != nil {
		t.Fatal(err)
	}
	if text := strings.ToLower(all.String()); strings.Contains(text, "c0ffee") || strings.Contains(text, "12648430") {
		t.Error(text)
	}
}

func TestTopologyFile(t *testing.T) {
	subnet := tree()
	leaf, _ := subnet.FindNode("leaf-03")
	for _, end := range []*smp.Port{leaf.Port(9), leaf.Port(9).Peer} {
		end.SetLink(smp.Link{Width: smp.Width1x, Speed: smp.SDR})
	}
	report := load(t, written(t, dump.WriteTopology, subnet))
	if got := culprits(report); len(got) != 1 ||
		!strings.Contains(report.Findings[0].String(), "leaf-03[9] to spine-01[5]: it runs at 1xSDR") ||
		!strings.Contains(notRun(report), "counter") {
		t.Error(report)
	}
}

func TestPlan(t *testing.T) {
	for _, c := range []struct {
		name string
		harm func(*fabric)
		want string
	}{
		{"as planned", func(*fabric) {}, ""},
		{"two swapped cables", func(f *fabric) {
			a, b := f.Node("leaf-02").Port(2), f.Node("leaf-03").Port(2)
			first, second := a.Peer, b.Peer
			f.Connect(a, second)
			f.Connect(b, first)
		}, "error cabling"},
		{"a dead switch is not missing cables", func(f *fabric) { f.Kill(f.Node("leaf-02")) }, "error unanswered"},
	} {
		synctest.Test(t, func(t *testing.T) {
			plan, err := dump.ReadCablingPlan(strings.NewReader(written(t, dump.WriteTopology, tree())))
			if err != nil {
				t.Fatal(err)
			}
			f := start(t, tree())
			c.harm(f)
			report := f.judge(health.WithPlan(plan))
			if got := culprits(report); len(got) != min(len(c.want), 1) || !strings.HasPrefix(strings.Join(got, ""), c.want) ||
				strings.Contains(notRun(report), "cabling") {
				t.Errorf("%s:\n%v", c.name, report)
			}
		})
	}
}

func TestNothingToJudge(t *testing.T) {
	for name, facts := range map[string]*health.Facts{
		"nil": nil, "zero": {}, "empty": {Subnet: new(smp.Subnet)}, "only a subnet": {Subnet: tree()},
	} {
		report := health.Judge(facts, append(health.Checks(), health.Check{})...)
		if err := report.WriteHTML(io.Discard); err != nil ||
			!strings.Contains(notRun(report), "unreachable forwarding-loop credit-loop") {
			t.Errorf("%s: %v\n%v", name, err, report)
		}
	}
	if err := new(health.Report).WriteHTML(io.Discard); err != nil {
		t.Error(err)
	}
}

func TestGatherEnds(t *testing.T) {
	for _, class := range []ibmad.Class{ibmad.ClassDirectedSMP, ibmad.ClassSA, ibmad.ClassPMA} {
		for _, want := range []error{context.Canceled, ibmad.ErrClosed} {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, tree())
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				f.Intercept(func(r sim.Request) sim.Fault {
					if r.Class == class && errors.Is(want, context.Canceled) {
						cancel()
					} else if r.Class == class {
						go f.client.Close()
					}
					return sim.Fault{Drop: r.Class == class}
				})
				if facts, err := health.Gather(ctx, f.client); facts != nil || !errors.Is(err, want) {
					t.Errorf("at a %v request: got %v, want %v", class, err, want)
				}
			})
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(database(f))
	f.Add(written(f, dump.WriteTopology, sim.Torus([]int{3}, 1)))
	f.Fuzz(func(t *testing.T, text string) {
		facts, err := health.Load(strings.NewReader(text))
		if err != nil {
			return
		}
		report := judgeTwice(t, facts)
		if _, err := json.Marshal(report); err != nil || report.WriteHTML(io.Discard) != nil ||
			strings.ContainsAny(report.String(), "\x1b\r") {
			t.Errorf("%v\n%q", err, report)
		}
	})
}

func TestFileThatWasCut(t *testing.T) {
	text := written(t, dump.WriteTopology, tree())
	half := len(text)/2 + strings.Index(text[len(text)/2:], "\n\n") + 1
	if report := load(t, text[:half]); !slices.Equal(culprits(report), []string{"warning unanswered subnet"}) {
		t.Error(report)
	}
}

func TestFileFromAPortWithNoLink(t *testing.T) {
	report := load(t, "Ca\t1 \"H-0002c90000010010\"\t\t# \"oak mlx5_0\"\n")
	if !slices.Equal(culprits(report), []string{"error unanswered oak mlx5_0"}) {
		t.Error(report)
	}
}

func TestNoClient(t *testing.T) {
	if facts, err := health.Gather(t.Context(), nil, nil); facts != nil || err == nil {
		t.Errorf("got %v, %v", facts, err)
	}
}
