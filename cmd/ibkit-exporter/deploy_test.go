package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const deploy = "../../deploy/"

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEachAlertFiresAndStaysQuiet(t *testing.T) {
	const tests = "testdata/alerts_test.yml"
	promtool(t, "", "check", "config", deploy+"prometheus.yml")
	promtool(t, "", "test", "rules", tests)
	for _, m := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(readFile(t, deploy+"alerts.yml"), -1) {
		for what, pattern := range map[string]string{
			"fires":       `alertname: %s\s+eval_time: \w+\s+exp_alerts:\s+- exp_labels`,
			"stays quiet": `alertname: %s, eval_time: \w+, exp_alerts: \[\]`,
		} {
			if !regexp.MustCompile(fmt.Sprintf(pattern, m[1])).MatchString(readFile(t, tests)) {
				t.Errorf("there is no test in which %s %s", m[1], what)
			}
		}
	}
}

// plantFaults gives a tree of 4 leaves and 2 spines one fault of each kind.
func plantFaults(fabric *sim.Subnet) {
	leaf1, leaf2, leaf3, spine := fabric.Node("leaf-01"), fabric.Node("leaf-02"), fabric.Node("leaf-03"), fabric.Node("spine-01")
	for port := range fabric.Node("leaf-04").Ports() {
		if port.Peer != nil {
			fabric.Disconnect(port)
		}
	}
	fabric.Disconnect(leaf3.Port(5))
	fabric.Kill(leaf3.Port(1).Peer.Node)
	fabric.SetLink(leaf3.Port(6), smp.Link{Width: smp.Width1x, Speed: smp.HDR})
	fabric.SetState(leaf3.Port(2), smp.StateArmed)
	fabric.SetCounter(leaf3.Port(3).Peer, pma.VL15Dropped, 1e6)

	fabric.SetRate(leaf2.Port(1), pma.SymbolErrorCounter, 2)
	fabric.SetRate(leaf2.Port(1), pma.PortRcvErrors, 1)
	fabric.SetRate(leaf2.Port(2), pma.LinkDownedCounter, 1.0/60)
	fabric.SetRate(leaf2.Port(3), pma.PortXmitDiscards, 5)
	fabric.SetStalled(leaf2.Port(3), 0.4)
	fabric.SetRate(leaf2.Port(4), pma.PortRcvData, 1.5e9/4)
	fabric.SetRate(leaf2.Port(4).Peer, pma.PortXmitData, 1.5e9/4)
	fabric.SetRate(leaf2.Port(5), pma.PortXmitData, 2e9/4)
	fabric.SetRate(spine.Port(1), pma.PortXmitData, 3e9/4)

	fabric.SetBitErrors(leaf1.Port(5), mlx.BitErrors{Raw: 6e-6})
	fabric.SetBitErrors(leaf1.Port(6), mlx.BitErrors{Symbol: 3e-12})
	fabric.SetModule(leaf1.Port(7), &mlx.Module{
		Cable: mlx.Transceiver, Temperature: &mlx.Level{Value: 77, High: 80},
		Lanes: []mlx.Lane{{Rx: mlx.Level{Value: -12, Low: -10, High: 4}, Tx: mlx.Level{Low: -10, High: 4}}},
	})
	fabric.SetTemperature(spine, 110)
	fabric.SetFanSpeed(spine, 3, 0)
}

// recordFaults scrapes a subnet that is sound for some minutes, and then has faults. In
// the end the sweeps stop. It returns the time of the last scrape without faults, and of
// the last while the sweeps go on.
func recordFaults(t *testing.T) (r *recording, sound, faulty time.Time) {
	t.Helper()
	r = new(recording)
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(15, 8))
		fabric.SetQuirks(sim.UncountedWideErrors)
		h, sweep := exportingDevices(t, fabric)
		start := time.Now()
		for minute := range time.Duration(18) {
			if minute == 4 {
				sound = r.last
				plantFaults(fabric)
			}
			sweep()
			time.Sleep(time.Until(start.Add(minute*time.Minute + 45*time.Second)))
			r.scrape(h)
			time.Sleep(15 * time.Second)
		}
		faulty = r.last
		time.Sleep(5 * time.Minute)
		r.scrape(h)
	})
	return r, sound, faulty
}

func TestDeployShowsPlantedFaults(t *testing.T) {
	r, sound, faulty := recordFaults(t)
	rules, err := filepath.Abs(deploy + "alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	prometheus := r.serve(t, fmt.Sprintf("rule_files: [%q]", rules))
	shows := func(t *testing.T, expr, want string) {
		t.Helper()
		matches := func(line string) bool { return strings.Contains(line+"$", want) }
		at := faulty
		if strings.Contains(expr, "sweep_age") {
			at = r.last
		}
		if got := prometheus.query(t, expr, at); want == "" || !slices.ContainsFunc(got, matches) {
			t.Errorf("want %q in\n%s", want, strings.Join(got, "\n"))
		}
		if got := prometheus.query(t, expr, sound); slices.ContainsFunc(got, matches) {
			t.Errorf("%q shows before the fault", want)
		}
	}

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(readFile(t, deploy+"dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	variables := strings.NewReplacer("$instance", ".*", "$node", "leaf-02", "$__range", "10m", "$__rate_interval", "4m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			t.Run(panel.Title, func(t *testing.T) { shows(t, variables.Replace(target.Expr), inPanels[panel.Title]) })
		}
	}

	var loaded struct {
		Groups []struct {
			Rules []struct{ Name, Query string }
		}
	}
	prometheus.call(t, "rules", &loaded)
	for _, rule := range loaded.Groups[0].Rules {
		t.Run(rule.Name, func(t *testing.T) {
			if got := prometheus.query(t, rule.Query, sound); got != nil {
				t.Errorf("on a sound subnet: %v", got)
			}
			if want, planted := inAlerts[strings.TrimPrefix(rule.Name, "Infiniband")]; planted {
				shows(t, rule.Query, want)
			}
			if got := prometheus.query(t, rule.Query, faulty); rule.Name == "InfinibandLinkDown" && len(got) != 2 {
				t.Errorf("want the two ends of one link, and none of the lost leaf's: %v", got)
			}
		})
	}
}

// inPanels and inAlerts have a part of a line that each query must give once the faults
// are there, and not before. A $ is the end of the line.
var inPanels = map[string]string{
	"Age of the counters":       "e+02$",
	"Nodes lost":                "-> 4$",
	"Nodes not answering":       "-> 2$",
	"Ports not active":          "-> 19$",
	"Slow ports":                "-> 2$",
	"Ports with new errors":     "-> 1$",
	"Lost or silent nodes":      "node=leaf-04 -> 1$",
	"Links that are not active": "node=leaf-03 peer=spine-01 port=5 -> 1$",
	"Slow links":                "node=leaf-03 peer=spine-01 port=6 -> 6.2e+09$",
	"Most errors":               "node=leaf-02 peer=host-005 mlx5_0 port=1 -> 1.8e+03$",
	"Most flaps":                "node=leaf-02 peer=host-006 mlx5_0 port=2 -> 10$",
	"Most time stalled":         "node=leaf-02 peer=host-007 mlx5_0 port=3 -> 0.4$",
	"Most discards":             "node=leaf-02 peer=host-007 mlx5_0 port=3 -> 3e+03$",
	"Highest bit error rates":   "node=leaf-01 peer=spine-01 port=6 -> 3e-12$",
	"Sent by each level":        "level=1 type=switch -> 3e+09$",
	"Sent by each rail":         "rail=0 -> 1.5e+09$",
	"Sent":                      "node=leaf-02 peer=spine-01 port=5 -> 2e+09$",
	"Received":                  "node=leaf-02 peer=host-008 mlx5_0 port=4 -> 1.5e+09$",
	"Errors":                    "port=1 -> 3$",
	"Time stalled":              "port=3 -> 0.4$",
	"Hottest devices":           "name=asic node=spine-01 sensor=0 -> 1.1e+02$",
	"Hottest modules":           "node=leaf-01 peer=spine-02 port=7 -> 77$",
	"Weakest light":             "node=leaf-01 peer=spine-02 port=7 -> -12$",
	"Slowest fans":              "fan=3 node=spine-01 -> 0$",
}

var inAlerts = map[string]string{
	"NotSwept":            "e+02$",
	"DiscoveryIncomplete": "-> 0",
	"DevicesNotRead":      "->",
	"SwitchLost":          "node=leaf-04 ->",
	"NodeLost":            "host=host-013 node=host-013 mlx5_0 ->",
	"LinkDown":            "node=leaf-03 peer=spine-01 port=5 ->",
	"LinkNotActive":       "node=leaf-03 peer=host-010 mlx5_0 port=2 ->",
	"NodeUnanswered":      "node=host-009 mlx5_0 ->",
	"SymbolErrors":        "node=leaf-02 peer=host-005 mlx5_0 port=1 ->",
	"ReceiveErrors":       "node=leaf-02 peer=host-005 mlx5_0 port=1 ->",
	"Discards":            "node=leaf-02 peer=host-007 mlx5_0 port=3 ->",
	"BitErrors":           "node=leaf-01 peer=spine-01 port=5 ->",
	"BitErrorsHigh":       "node=leaf-01 peer=spine-01 port=6 ->",
	"LinkFlapping":        "node=leaf-02 peer=host-006 mlx5_0 port=2 ->",
	"LinkDegraded":        "link=1xHDR node=leaf-03 peer=spine-01 port=6 ->",
	"CounterStuck":        "counter=vl15_dropped node=host-011 mlx5_0 port=1 ->",
	"Warm":                "node=spine-01",
	"Hot":                 "node=spine-01",
	"FanSlow":             "fan=3 node=spine-01",
	"ModuleAlarm":         "node=leaf-01 peer=spine-02 port=7 ->",
}
