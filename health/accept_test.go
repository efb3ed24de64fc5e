package health_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

func acceptedOf(tb testing.TB, report *health.Report) []health.AcceptedFinding {
	tb.Helper()
	text, err := json.Marshal(report)
	if err != nil {
		tb.Fatal(err)
	}
	accepted, err := health.ReadAccepted(bytes.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return accepted
}

// Whatever a run has found passes in the next, and in the one after that.
func TestEachFaultCanBeAccepted(t *testing.T) {
	for name, harm := range faults {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			harm(f, f.Node("leaf-02"))
			report := health.Judge(f.gather())
			for _, wait := range []time.Duration{time.Minute, 5 * time.Second} {
				accepted := acceptedOf(t, report)
				report = health.Judge(f.gather(health.WithWait(wait)))
				report.Accept(accepted)
				// Counters that no route leads to stay unread.
				stays := strings.Contains(name, "switch") && strings.Contains(name, "LIDs") || name == "forwarding loop"
				if report.Faulty() || !report.OK() && !stays || len(report.Gone) > 0 || !strings.Contains(report.String(), "(accepted ") {
					t.Errorf("%s:\n%v", name, report)
				}
			}
		})
	}
}

func TestAcceptedFaultsThatChange(t *testing.T) {
	type harm func(f *fabric, leaf *smp.Node)
	errorsAt := func(num ibmad.PortNum, counter pma.Counter, rate float64) harm {
		return func(f *fabric, leaf *smp.Node) { f.SetRate(leaf.Port(num), counter, rate) }
	}
	width := func(w smp.Width) harm {
		return func(f *fabric, leaf *smp.Node) { f.SetLink(leaf.Port(2), smp.Link{Width: w, Speed: smp.HDR}) }
	}
	heat := func(celsius float64) harm { return func(f *fabric, leaf *smp.Node) { f.SetTemperature(leaf, celsius) } }
	named := func(nums ...ibmad.PortNum) harm {
		return func(f *fabric, leaf *smp.Node) {
			for num := range ibmad.PortNum(8) {
				name := smp.Description(fmt.Sprint("n", num, " mlx5_0"))
				if slices.Contains(nums, num) {
					name = "twin mlx5_0"
				}
				f.SetDescription(leaf.Port(num+1).Peer.Node, name)
			}
		}
	}
	const symbols = pma.SymbolErrorCounter
	for name, c := range map[string]struct {
		first, then harm
		want        string // remarks, and what is gone
	}{
		"a few more errors":      {errorsAt(2, symbols, 50), errorsAt(2, symbols, 70), "accepted warning"},
		"many more errors":       {errorsAt(2, symbols, 50), errorsAt(2, symbols, 500), "worse than accepted"},
		"discards too":           {errorsAt(2, symbols, 50), errorsAt(2, pma.PortXmitDiscards, 40), "worse than accepted"},
		"link downs too":         {errorsAt(2, symbols, 50), errorsAt(2, pma.LinkDownedCounter, 1), "worse than accepted"},
		"errors at another port": {errorsAt(2, symbols, 50), errorsAt(3, symbols, 50), "new, accepted warning"},
		"no more errors":         {errorsAt(2, symbols, 50), errorsAt(2, symbols, 0), ""}, // the old counts are a note
		"no more errors, and cleared": {errorsAt(2, symbols, 50), func(f *fabric, leaf *smp.Node) {
			f.SetRate(leaf.Port(2), symbols, 0)
			f.SetCounter(leaf.Port(2), symbols, 0)
		}, "gone"},
		"slower":          {width(smp.Width2x), width(smp.Width1x), "worse than accepted"},
		"less slow":       {width(smp.Width1x), width(smp.Width2x), "accepted warning"},
		"a degree warmer": {heat(97), heat(98), "accepted warning"},
		"far warmer":      {heat(97), heat(103), "worse than accepted"},
		"a slow fan that stops": {
			func(f *fabric, leaf *smp.Node) { f.SetFanSpeed(leaf, 1, 2000) },
			func(f *fabric, leaf *smp.Node) { f.SetFanSpeed(leaf, 1, 0) },
			"worse than accepted",
		},
		"fewer of a group":   {named(1, 2, 3), named(2, 3), "accepted warning"},
		"another in a group": {named(1, 2, 3), named(1, 2, 4), "worse than accepted"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			c.first(f, f.Node("leaf-02"))
			accepted := acceptedOf(t, health.Judge(f.gather()))
			c.then(f, f.Node("leaf-02"))
			report := health.Judge(f.gather())
			report.Accept(accepted)
			var got []string
			for _, finding := range report.Findings {
				if finding.Severity > health.Note || finding.Remark() != "" {
					got = append(got, cmp.Or(finding.Remark(), "new"))
				}
			}
			if len(report.Gone) > 0 && strings.Contains(allForms(t, report), "accepted, and gone: warning counter: leaf-02[2]") {
				got = append(got, "gone")
			}
			if strings.Join(got, ", ") != c.want || report.OK() != (c.want == "" || c.want == "gone" || c.want == "accepted warning") {
				t.Errorf("%s: want %s, got\n%v", name, c.want, report)
			}
		})
	}
}

func TestGoneMeansNothingOfThatKindIsThere(t *testing.T) {
	subnet := tree()
	leaf, _ := subnet.FindNode("leaf-02")
	other, _ := subnet.FindNode("leaf-03")
	judge := func(findings ...health.Finding) *health.Report {
		run := func(*health.Facts) ([]health.Finding, error) { return findings, nil }
		return health.Judge(&health.Facts{Subnet: subnet}, health.Check{Kind: health.MissingLink, Run: run})
	}
	out := leaf.Port(9)
	out.Peer.Peer, out.Peer = nil, nil
	atPort := health.Finding{Severity: health.Warning, Port: out, Figures: health.Figures{"missing_cables": 1}}
	atNode := health.Finding{Severity: health.Warning, Node: leaf}
	type now = []health.Finding
	for name, c := range map[string]struct {
		was  health.Finding
		now  now
		gone int
	}{
		"nothing":                {atPort, nil, 1},
		"a note":                 {atPort, now{{Port: out}}, 0},
		"a note on more ports":   {atPort, now{{Port: leaf.Port(10), Others: []*smp.Port{out}}}, 0},
		"a note on the switch":   {atPort, now{{Node: leaf}}, 0},
		"a note that has a port": {atNode, now{{Port: out}}, 0},
		"a note at another port": {atPort, now{{Port: leaf.Port(10)}}, 1},
		"a note elsewhere":       {atNode, now{{Node: other}}, 1},
		"a note of another kind": {atPort, now{{Kind: health.DownLink, Port: out}}, 1},
		"told by another kind":   {atPort, now{atPort, {Kind: health.Unreachable, Severity: health.Error, Port: out}}, 0},
	} {
		report := judge(c.now...)
		if report.Accept(acceptedOf(t, judge(c.was))); len(report.Gone) != c.gone {
			t.Errorf("%s: want %d gone, got\n%v", name, c.gone, report)
		}
	}
}

const acceptedReport = `{"checks":[],"findings":[
{"kind":"slow-link","severity":"warning","guid":"0x0002c90300100000","node":"oak","port":1,"message":"m","figures":{"gbps":50}},
{"kind":"counter","severity":"note","message":"m"}]}
`

func TestReadAccepted(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(acceptedReport)
	for text, want := range map[string]string{
		acceptedReport: "", utf16: "", "\ufeff" + strings.ReplaceAll(acceptedReport, "\n", "\r\n"): "",
		"$ ibkit health --json\n" + acceptedReport + "$ ": "",
		"":                                     "not a report of ibkit health --json",
		"warning  slow-link: x":                "not a report of ibkit health --json",
		`{"nodes":[]}`:                         `no "findings"`,
		`{"findings":3}`:                       "no list",
		`{"findings":[{}]}`:                    `no "kind"`,
		acceptedReport[:60]:                    "cut short",
		acceptedReport[:len(acceptedReport)-3]: "cut short",
		strings.Replace(acceptedReport, "note", "grave", 1): `line 3: "grave" is not a severity`,
	} {
		accepted, err := health.ReadAccepted(strings.NewReader(text))
		if want == "" && (err != nil || fmt.Sprint(accepted) != "[warning slow-link: oak[1]: m]") ||
			want != "" && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, %v; want %q", text, accepted, err, want)
		}
	}
}

func FuzzReadAccepted(f *testing.F) {
	report := load(f, database(f))
	text, _ := json.Marshal(report)
	f.Add(string(text))
	f.Add(acceptedReport)
	facts, _ := health.Load(strings.NewReader(database(f)))
	f.Fuzz(func(t *testing.T, text string) {
		accepted, _ := health.ReadAccepted(strings.NewReader(text))
		report := health.Judge(facts)
		if report.Accept(accepted); strings.ContainsAny(allForms(t, report), "\x1b\r") {
			t.Errorf("%q", report)
		}
	})
}

func TestSelect(t *testing.T) {
	type kinds = []health.Kind
	all := len(health.Checks())
	for _, c := range []struct {
		only, skip kinds
		want       int
	}{
		{nil, nil, all}, {nil, kinds{health.Light}, all - 1}, {kinds{health.Light, health.Fan}, kinds{health.Fan}, 1},
		{kinds{"slow"}, nil, 0}, {nil, kinds{"slow"}, 0}, {kinds{health.Fan}, kinds{health.Fan}, 0},
	} {
		if checks, err := health.Select(c.only, c.skip); len(checks) != c.want || (err == nil) != (c.want > 0) {
			t.Errorf("%+v: %d checks, %v", c, len(checks), err)
		}
	}
}

// Each number in a message is also in a figure, but for those in names.
func TestEveryNumberIsAFigure(t *testing.T) {
	number := regexp.MustCompile(`(?:^|[ +=])(-?\d+(?:\.\d+)?(?:e-\d+)?)(?:$|[ ,;:s])`)
	for name, harm := range faults {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			harm(f, f.Node("leaf-02"))
			for _, finding := range health.Judge(f.gather()).Findings {
				message := regexp.MustCompile(`and \d+ more|(port|lane) \d+`).ReplaceAllString(finding.Message, "")
				for _, match := range number.FindAllStringSubmatch(message, -1) {
					shown, _ := strconv.ParseFloat(match[1], 64)
					isShown := func(x float64) bool { return math.Abs(x-shown) <= math.Abs(x)/20 }
					if !slices.ContainsFunc(slices.Collect(maps.Values(finding.Figures)), isShown) {
						t.Errorf("%s: %v is not among %v: %v", name, shown, finding.Figures, finding)
					}
				}
			}
		})
	}
}
