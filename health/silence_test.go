package health_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestWhatWasNotReadIsNotOK(t *testing.T) {
	key, wrong := smp.Keys{Default: 7}, smp.Keys{Default: 8}
	dropAt := func(name string, which func(sim.Request) bool) func(*fabric) {
		return func(f *fabric) { f.drop(func(r sim.Request) bool { return r.Node.Name() == name && which(r) }) }
	}
	isVendor := func(r sim.Request) bool { return r.Class == mlx.Class }
	for _, c := range []struct {
		name   string
		harm   func(*fabric)
		option health.Option
		skip   health.Kind
		want   string
	}{
		{"sound", func(*fabric) {}, nil, "", "[]"},
		{"adaptive routing, and every other quirk", func(f *fabric) { f.SetQuirks(sim.AllQuirks) }, nil, "", "[]"},
		{"no M_Key", func(f *fabric) { f.SetKeys(key) }, nil, "", "[subnet tables multicast P_Keys]"},
		{"a wrong M_Key", func(f *fabric) { f.SetKeys(key) }, health.WithKeys(wrong), "", "[subnet tables multicast P_Keys]"},
		{"no PM_Key", func(f *fabric) { f.SetPMKeys(key) }, nil, "", "[counters]"},
		{"no PM_Key, and no check of the counters", func(f *fabric) { f.SetPMKeys(key) }, nil, health.Counter, "[]"},
		{"no vendor key", func(f *fabric) { f.SetVendorKeys(key) }, nil, "", "[]"},
		{"a wrong vendor key", func(f *fabric) { f.SetVendorKeys(key) }, health.WithVendorKeys(wrong), "", "[devices]"},
		{"a vendor key that one device refuses", dropAt("leaf-03", isVendor), health.WithVendorKeys(key), "", "[devices]"},
		{"one P_Key table", dropAt("leaf-03", func(r sim.Request) bool { return r.Attribute == new(smp.PKeyBlock).AttributeID() }),
			nil, "", "[P_Keys]"},
		{"a dead host that is not looked for", func(f *fabric) { f.Kill(f.Node("host-020 mlx5_0")) }, nil,
			health.Unanswered, "[subnet]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, tree())
				c.harm(f)
				checks := slices.DeleteFunc(health.Checks(), func(check health.Check) bool { return check.Kind == c.skip })
				report := health.Judge(restored(t, f.gather(c.option)), checks...)
				if got := fmt.Sprint(report.Unread); got != c.want || report.Faulty() || report.OK() != (c.want == "[]") {
					t.Errorf("unread %s, want %s and no fault:\n%v", got, c.want, report)
				}
			})
		})
	}
}

func TestOurOwnLinkIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, tree())
		f.Disconnect(f.Node("leaf-01").Port(1))
		facts := f.gather()
		if report := health.Judge(facts); !slices.Equal(culprits(report), []string{"error subnet-manager host-001 mlx5_0[1]"}) {
			t.Error(report)
		}
		findsNothing := health.Check{Run: func(*health.Facts) ([]health.Finding, error) { return nil, nil }}
		if report := health.Judge(facts, findsNothing); report.OK() {
			t.Error(report)
		}
	})
}

func TestAFileToCompareWithMustBeCompared(t *testing.T) {
	conf, _, err := dump.ReadPartitions(strings.NewReader("Default=0x7fff: ALL=full;"))
	if err != nil {
		t.Fatal(err)
	}
	facts, err := health.Load(strings.NewReader(written(t, dump.WriteTopology, tree())), health.WithPartitions(conf))
	if report := health.Judge(facts); err != nil || fmt.Sprint(report.Unread) != "[partition]" {
		t.Error(err, report)
	}
}

// severities counts the findings of a kind, as in "2 warning".
func severities(report *health.Report, kind health.Kind) string {
	var counts [health.Error + 1]int
	for _, f := range report.Findings {
		if f.Kind == kind {
			counts[f.Severity]++
		}
	}
	var parts []string
	for severity, n := range slices.Backward(counts[:]) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", health.Severity(severity)))
		}
	}
	return strings.Join(parts, ", ")
}

func TestSlowLinks(t *testing.T) {
	for _, c := range []struct {
		link         string
		hosts        int
		limited      bool // by what the ports have enabled
		live, inFile string
	}{
		{"4xHDR", 1, false, "1 warning", "1 warning"},
		{"4xHDR", 20, false, "20 warning", "1 warning"},
		{"4xHDR", 56, false, "1 note", ""},
		{"4xEDR", 56, false, "1 warning", ""},
		{"2xNDR", 56, false, "1 warning", ""},
		{"1xSDR", 20, false, "20 warning", "20 warning"},
		{"1xSDR", 56, false, "1 warning", "1 warning"},
		{"1xSDR", 64, false, "1 warning", "1 warning"},
		{"4xEDR", 64, true, "", ""},
		{"4xEDR", 20, true, "1 warning", "1 warning"},
		{"4xEDR", 56, true, "1 warning", ""},
		{"4xHDR", 56, true, "1 note", ""},
		{"2xNDR", 1, true, "1 warning", "1 warning"},
		{"2xNDR", 6, true, "6 warning", "6 warning"},
		{"2xNDR", 7, true, "1 warning", "1 warning"},
		{"2xNDR", 32, true, "1 warning", "1 warning"},
		{"2xNDR", 63, true, "1 warning", ""},
		{"4xEDR", 1, true, "1 warning", "1 warning"},
		{"1xSDR", 56, true, "1 warning", "1 warning"},
	} {
		link, _ := smp.ParseLink(c.link)
		subnet := sim.FatTree(64, 16, sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.NDR}))
		for _, host := range slices.Collect(subnet.Adapters())[:c.hosts] {
			for _, end := range []*smp.Port{host.Port(1), host.Port(1).Peer} {
				if info := &end.Info; c.limited {
					info.LinkWidthEnabled, info.LinkSpeedEnabled, info.LinkSpeedExtEnabled = 0, 0, 0
				}
				end.SetLink(link)
			}
		}
		live := severities(health.Judge(&health.Facts{Subnet: subnet}), health.SlowLink)
		inFile := severities(load(t, written(t, dump.WriteTopology, subnet)), health.SlowLink)
		if live != c.live || inFile != c.inFile {
			t.Errorf("%+v: got %q, and in a file %q", c, live, inFile)
		}
	}
}

// In a small subnet two links are already more than one in 20.
func TestMoreSlowLinksStayAWarning(t *testing.T) {
	for slow, want := range map[int]string{1: "1 warning", 2: "2 warning", 4: "4 warning", 5: "1 warning", 8: "1 warning"} {
		subnet := sim.FatTree(16, 8)
		for _, host := range slices.Collect(subnet.Adapters())[:slow] {
			for _, end := range []*smp.Port{host.Port(1), host.Port(1).Peer} {
				end.SetLink(smp.Link{Width: smp.Width2x, Speed: smp.HDR})
			}
		}
		if got := severities(load(t, written(t, dump.WriteTopology, subnet)), health.SlowLink); got != want {
			t.Errorf("%d slow links: got %q, want %q", slow, got, want)
		}
	}
}

func TestCountersAreJudgedByRate(t *testing.T) {
	subnet := tree()
	leaf, _ := subnet.FindNode("leaf-02")
	facts := &health.Facts{Subnet: subnet}
	for i, c := range []struct {
		counter pma.Counter
		count   uint64
	}{{pma.SymbolErrorCounter, 1}, {pma.SymbolErrorCounter, 50000}, {pma.PortXmitDiscards, 60000}, {pma.PortXmitDiscards, 5}} {
		var grown pma.Counters
		grown.Put(c.counter, pma.Value{Count: c.count})
		facts.Counters = append(facts.Counters,
			health.PortCounters{Port: leaf.Port(ibmad.PortNum(i + 1)), Total: &grown, Growth: &grown})
	}
	for interval, want := range map[time.Duration]string{
		time.Millisecond: "[warning 3 warning 2 warning 1 note 4]",
		time.Second:      "[warning 3 warning 2 warning 1 note 4]",
		time.Hour:        "[warning 3 warning 2 note 1 note 4]",
		24 * time.Hour:   "[warning 2 note 1 note 3]",
	} {
		facts.Interval = interval
		var got []any
		for _, f := range health.Judge(facts).Findings {
			got = append(got, f.Severity, f.Port.Num)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("in %v: got %v, want %s", interval, got, want)
		}
	}
}

func loadFile(t *testing.T, name string) *health.Report {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return load(t, string(text))
}

func TestStuckAndInvalidCounters(t *testing.T) {
	report := loadFile(t, "testdata/narrow-wide.db_csv")
	for _, want := range []string{"SymbolErrorCounter >=65535, LinkDownedCounter 55", "which is not a count", "2 warnings"} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("no %q in\n%v", want, report)
		}
	}
}

func TestNoLIDInAFile(t *testing.T) {
	want := []string{
		"error inactive-link gpu02 mlx5_0[1]", "error inactive-link gpu02 mlx5_1[1]", "error inactive-link gpu05 mlx5_1[1]",
	}
	if report := loadFile(t, "testdata/no-lid.topo"); !slices.Equal(culprits(report), want) {
		t.Error(report)
	}
	text := written(t, dump.WriteTopology, tree())
	for lid, want := range map[string]string{"0": "", "65535": "1 error"} {
		report := load(t, regexp.MustCompile(`lid \d+`).ReplaceAllString(text, "lid "+lid))
		if severities(report, health.InactiveLink) != want {
			t.Errorf("every LID is %s:\n%v", lid, report)
		}
	}
}

func TestDisabledPortsShareANote(t *testing.T) {
	subnet := sim.FatTree(12, 8)
	for p := range subnet.Ports() {
		if p.Num != 0 && p.Peer == nil {
			p.Info.State, p.Info.PhysState = smp.StateDown, smp.PhysDisabled
		}
	}
	if report := health.Judge(&health.Facts{Subnet: subnet}); severities(report, health.DownLink) != "1 note" ||
		!strings.Contains(report.String(), "ports are disabled") {
		t.Error(report)
	}
}

func TestLimitedMembers(t *testing.T) {
	for _, c := range []struct {
		name           string
		manager, hosts []ibmad.PKey
		want           string
	}{
		{"all are full", []ibmad.PKey{0xffff}, []ibmad.PKey{0xffff}, ""},
		{"only the manager is full", []ibmad.PKey{0xffff}, []ibmad.PKey{0x7fff}, "1 error"},
		{"none is full", []ibmad.PKey{0x7fff}, []ibmad.PKey{0x7fff, 0x8001}, "1 error"},
		{"tenants", []ibmad.PKey{0xffff}, []ibmad.PKey{0x7fff, 0x8001}, ""},
		{"the manager is the tenants' server", []ibmad.PKey{0xffff, 0x8001}, []ibmad.PKey{0x7fff, 1}, ""},
		{"limited tenants", []ibmad.PKey{0xffff}, []ibmad.PKey{0x7fff, 1}, "1 error, 1 note"},
	} {
		subnet := tree()
		facts := &health.Facts{
			Subnet: subnet, PKeys: smp.PKeyTables{}, Managers: []dump.SubnetManager{{Port: subnet.Origin, State: smp.SMMaster}},
		}
		for host := range subnet.Adapters() {
			facts.PKeys[host.Port(1)] = smp.PKeyTable{Keys: c.hosts}
		}
		facts.PKeys[subnet.Origin] = smp.PKeyTable{Keys: c.manager}
		if report := health.Judge(facts); severities(report, health.Partition) != c.want {
			t.Errorf("%s: want %q, got\n%v", c.name, c.want, report)
		}
	}
}

func TestUnpluggedDuringTheWait(t *testing.T) {
	for _, name := range []string{"host-020 mlx5_0", "leaf-04"} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			time.AfterFunc(30*time.Second, func() {
				for p := range f.Node(name).Ports() {
					if p.Peer != nil && (p.IsEndPort() || !p.Peer.IsEndPort()) {
						f.Disconnect(p)
					}
				}
			})
			report := f.judge(health.WithWait(time.Minute))
			if !slices.Equal(culprits(report), []string{"error unanswered " + name}) ||
				!strings.Contains(report.Findings[0].Advice, "unplugged") {
				t.Error(report)
			}
		})
	}
}
