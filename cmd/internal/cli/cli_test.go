//go:build linux

package cli_test

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func attached(t *testing.T, fabric *testutil.IBSim) bool {
	t.Helper()
	return strings.Contains(fabric.Console(t, "Attached"), "Client")
}

// startStalled starts a discovery that gets no replies, and waits until it has its slot.
func startStalled(t *testing.T, fabric *testutil.IBSim, cmd *exec.Cmd) *strings.Builder {
	t.Helper()
	stderr := new(strings.Builder)
	cmd.Stderr = stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !attached(t, fabric); {
		if time.Now().After(deadline) {
			t.Fatal("it never attached")
		}
	}
	return stderr
}

func TestNohup(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(4, 4))
	cmd := fabric.Relay(t, time.Hour).Command(t, "discover", "-t", "50")
	cmd.Path, cmd.Args = testutil.Need(t, "nohup", "coreutils"), append([]string{"nohup"}, cmd.Args...)
	stderr := startStalled(t, fabric, cmd)
	_ = cmd.Process.Signal(syscall.SIGHUP)
	if _ = cmd.Wait(); !strings.Contains(stderr.String(), "no reply") {
		t.Errorf("it did not go on to its timeout: %q", stderr)
	}
}

func TestASignalGivesTheSlotBack(t *testing.T) {
	// A child inherits the signals that we ignore, but not those that we handle.
	_, stop := signal.NotifyContext(t.Context(), syscall.SIGHUP)
	defer stop()
	fabric := testutil.StartIBSim(t, sim.FatTree(4, 4))
	stalled := fabric.Relay(t, time.Hour)
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		cmd := stalled.Command(t, "discover", "-t", "60000")
		stderr := startStalled(t, fabric, cmd)
		_ = cmd.Process.Signal(sent)
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 2 || stderr.String() != "ibkit discover: interrupted\n" || attached(t, fabric) {
			t.Errorf("%v: %v, %q, attached: %v", sent, cmd.ProcessState, stderr, attached(t, fabric))
		}
	}
}

func TestAClosedPipeGivesTheSlotBack(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(4, 4))
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd := fabric.Command(t, "discover")
	var stderr strings.Builder
	cmd.Stdout, cmd.Stderr = writer, &stderr
	_ = cmd.Run()
	if cmd.ProcessState.ExitCode() != 2 || stderr.Len() > 0 || attached(t, fabric) {
		t.Errorf("%v, %q, attached: %v", cmd.ProcessState, &stderr, attached(t, fabric))
	}
}

func TestAFullDiskIsReportedOnce(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	cmd := testutil.Command(t, "queryerrors", "--demo", "-k")
	var stderr strings.Builder
	cmd.Stdout, cmd.Stderr = full, &stderr
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 2 || strings.Count(stderr.String(), "no space left") != 1 {
		t.Errorf("%v, %q", cmd.ProcessState, &stderr)
	}
}

func TestCommandLine(t *testing.T) {
	for _, tc := range []struct {
		args           string
		exit           int
		stdout, stderr string
	}{
		{"--help", 0, "--mkey-file FILE", ""},
		{"--nonsense", 2, "", "unknown flag: --nonsense (see ibkit discover --help)"},
		{"--demo -C mlx5_0", 2, "", "no -C or -P"},
		{"--demo -y 12x", 2, "", "-y: a key is a 64-bit number"},
		{"--demo --sa --topology x", 2, "", "not both"},
		{"--demo --node-name-map missing", 2, "", "missing: no such file"},
		{"--demo --capture /dev/full", 2, "Switch", "no space left"},
		{"--demo --capture -", 2, "", "needs a file"},
		{"--topology - --diff -", 2, "", "discover:"},
	} {
		got := testutil.RunCommand(t, "discover", strings.Fields(tc.args)...)
		if got.Exit != tc.exit || !strings.Contains(got.Stdout, tc.stdout) || !strings.Contains(got.Stderr, tc.stderr) ||
			strings.Count(got.Stderr, "\n") != min(tc.exit, 1) {
			t.Errorf("discover %s: %+v", tc.args, got)
		}
	}
}

func TestLiveExamples(t *testing.T) {
	conf := testutil.WriteFile(t, "opensm.conf", "qos TRUE\n")
	ports, _ := umad.Ports()
	commands := [][]string{{"discover"}, {"queryerrors"}, {"qos", conf}, {"route", "read"}, {"query", "nodeinfo", "-D", "0"}}
	for _, line := range commands {
		t.Run(line[0], func(t *testing.T) {
			pcap := filepath.Join(t.TempDir(), "mads.pcap")
			got := testutil.RunCommand(t, line[0], append(line[1:], "--demo", "--json", "--capture", pcap)...)
			if got.Exit > 1 || !strings.HasPrefix(got.Stdout, "{") && !strings.HasPrefix(got.Stdout, "[") {
				t.Errorf("%+v", got)
			}
			if listed := testutil.RunCommand(t, "maddump", pcap); listed.Exit != 0 || !strings.Contains(listed.Stdout, "NodeInfo") {
				t.Errorf("its capture: %+v", listed)
			}
			if len(ports) > 0 {
				return // a real fabric is not ours to test on
			}
			got = testutil.RunCommand(t, line[0], line[1:]...)
			if got.Exit != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, "no InfiniBand port") {
				t.Errorf("with no port: %+v", got)
			}
		})
	}
}
