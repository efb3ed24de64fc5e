//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var onAnyPort = []string{"--listen", "127.0.0.1:0"}

// start runs the exporter until the test ends, when it must shut down cleanly. It
// returns the URL of the metrics.
func start(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	lines := bufio.NewReader(stderr)
	first, _ := lines.ReadString('\n')
	rest := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(lines)
		rest <- text
	}()
	tb.Cleanup(func() {
		text := <-rest
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 0 {
			tb.Errorf("it ended with %v: %s", cmd.ProcessState, text)
		}
	})
	_, address, ok := strings.Cut(strings.TrimSpace(first), "serving ")
	if !ok {
		tb.Fatal(first)
	}
	return address
}

func isUp(text string) bool { return strings.Contains(text, "\ninfiniband_up 1\n") }

func TestPrometheusSeesAnInjectedError(t *testing.T) {
	topology := sim.FatTree(8, 4)
	fabric := testutil.StartIBSim(t, topology)
	fabric.StartOpenSM(t)
	metrics := start(t, fabric.Command(t, "exporter", append(onAnyPort, "--interval", "300ms")...))
	promtool(t, await(t, metrics, isUp), "check", "metrics")

	target, _ := url.Parse(metrics)
	config := fmt.Sprintf("scrape_configs: [{job_name: infiniband, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]",
		target.Host)
	prometheus := startPrometheus(t, config, t.TempDir())

	host := topology.Nodes[4].Port(1)
	fabric.Console(t, `PerformanceSet "%s"[1] PortCounters.SymbolErrorCounter=7`, testutil.NodeID(host.Node))
	query := "(infiniband_port_symbol_errors_total > 0) * on (guid, port) group_left (node, peer) infiniband_port_info"
	await(t, string(prometheus)+"/api/v1/query?query="+url.QueryEscape(query),
		func(text string) bool { return strings.Contains(text, `"value"`) })
	want := fmt.Sprintf("node=%s peer=%s port=1 -> 7", host.Node.Name(), host.Peer.Node.Name())
	if got := prometheus.query(t, query, time.Now().Add(time.Second)); len(got) != 1 || got[0] != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDemoServesWhatDeployAndTheDocsName(t *testing.T) {
	address := start(t, testutil.Command(t, "exporter", append(onAnyPort, "--demo")...))
	text := await(t, address, func(text string) bool { return strings.Contains(text, "infiniband_devices_timestamp_seconds") })
	for file, pattern := range map[string]string{
		deploy + "alerts.yml": "\n%s[{ ]", deploy + "dashboard.json": "\n%s[{ ]", // with a sample
		"../../docs/exporter.md": "# TYPE %s ", "../../docs/devices.md": "# TYPE %s ",
	} {
		for _, name := range regexp.MustCompile(`infiniband_[a-z0-9_]+`).FindAllString(readFile(t, file), -1) {
			if served, _ := regexp.MatchString(fmt.Sprintf(pattern, name), text); !served && name != "infiniband_port_" {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}

func TestExporterFollowsALinkOnIBSim(t *testing.T) {
	topology := sim.FatTree(8, 4)
	fabric := testutil.StartIBSim(t, topology)
	fabric.StartOpenSM(t)
	metrics := start(t, fabric.Command(t, "exporter", append(onAnyPort, "--interval", "100ms")...))
	before := parse(t, await(t, metrics, isUp))

	host := topology.Nodes[4].Port(1)
	fabric.Console(t, `Unlink "%s"[1]`, testutil.NodeID(host.Node))
	after := await(t, metrics, func(text string) bool { return strings.Contains(text, at("state", host.Peer)+" 1\n") })
	parse(t, after).want(t, samples{
		at("state", host): 1, at("symbol_errors_total", host): 0, at("read", host.Peer): 1,
		"sweep_ports": before["sweep_ports"], "up": 1,
	})
}

func TestFlags(t *testing.T) {
	demo := sim.Demo()
	bad := demo.Node("leaf-03").Port(6)
	names := testutil.WriteFile(t, "names", bad.Node.GUID.String()+` "Gang \ Süd"`)
	for _, flag := range []string{"--look-every=0", "--sa", "--clear-stuck"} {
		t.Run(flag, func(t *testing.T) {
			cmd := testutil.Command(t, "exporter", append(onAnyPort, "--demo", "--interval", "50ms", "--node-name-map", names, flag)...)
			text := await(t, start(t, cmd), func(text string) bool { return strings.Contains(text, "transmit_bytes_per_second{") })
			parse(t, text).want(t, samples{at("symbol_errors_total", bad): 1274, "sweep_unread_ports": 0})
			if !strings.Contains(text, `node="Gang \\ Süd"`) {
				t.Error("the name map was not used")
			}
			if stuck := strings.Contains(text, "_stuck{"); stuck == (flag == "--clear-stuck") {
				t.Errorf("a counter is stuck: %v", stuck)
			}
		})
	}
}

func TestJSONTellsOfEachSweep(t *testing.T) {
	cmd := testutil.Command(t, "exporter", append(onAnyPort, "--demo", "--json")...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	start(t, cmd)
	var line struct{ Ports, MADs int }
	if err := json.NewDecoder(stdout).Decode(&line); err != nil || line.Ports != 62 || line.MADs < 62 {
		t.Errorf("got %+v, %v", line, err)
	}
}

func TestRefusals(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for want, args := range map[string][]string{
		"--interval":          {"--demo", "--interval", "0"},
		"--scan-rate":         {"--demo", "--scan-rate", "0"},
		"unexpected argument": {"--demo", "15s"},
		"already in use":      {"--demo", "--listen", taken.Addr().String()},
		"no such file":        {"--demo", "--node-name-map", t.TempDir() + "/none"},
		"takes no -C":         {"--demo", "-C", "mlx5_0"},
	} {
		result := testutil.RunCommand(t, "exporter", append(onAnyPort, args...)...)
		if result.Exit != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%q: exit %d: %s", args, result.Exit, result.Stderr)
		}
	}
	if help := testutil.RunCommand(t, "exporter", "--help").Stdout; !strings.Contains(help, `(default "127.0.0.1:9315")`) {
		t.Errorf("the default is not loopback:\n%s", help)
	}
}

func TestUnit(t *testing.T) {
	const name = "ibkit-exporter.service"
	analyze := testutil.Need(t, "systemd-analyze", "systemd")
	unit, err := os.ReadFile("../../deploy/" + name)
	if err != nil {
		t.Fatal(err)
	}
	installed := strings.Replace(string(unit), "ExecStart=ibkit-exporter", "ExecStart="+testutil.Command(t, "exporter").Path, 1)
	path := testutil.WriteFile(t, name, installed)
	// A setting that is not known is only a warning.
	if result := testutil.Run(t, exec.Command(analyze, "verify", path)); result.Exit != 0 || strings.Contains(result.Stderr, name) {
		t.Error(result.Stderr)
	}
	// An exposure of at most 2.0 out of 10.
	if result := testutil.Run(t, exec.Command(analyze, "security", "--offline=true", "--threshold=20", path)); result.Exit != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}

func TestPMKeyAndNamesOfANodeThatComesLater(t *testing.T) {
	topology := sim.FatTree(4, 4)
	host, fabric := topology.Nodes[2].Port(1), sim.New(topology)
	fabric.SetPMKeys(smp.Keys{Default: 0x5ec2e7})
	fabric.Disconnect(host)
	names := testutil.WriteFile(t, "names", host.Node.GUID.String()+` "login"`+"\n")
	metrics := start(t, testutil.Serve(t, fabric).Command(t, "exporter",
		append(onAnyPort, "--interval", "200ms", "--devices-every", "0", "--pm-key", "0x5ec2e7", "--node-name-map", names)...))
	await(t, metrics, isUp)
	fabric.Connect(host, host.Peer)
	text := await(t, metrics, func(text string) bool { return strings.Contains(text, at("read", host)+" 1") })
	if !strings.Contains(text, `node="login"`) {
		t.Error("the new node lacks its name")
	}
}
