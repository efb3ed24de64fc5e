//go:build linux

package watch_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// running is a watch, and the lines that it prints.
type running struct {
	t              *testing.T
	stdout, stderr chan string
}

func start(t *testing.T, cmd *exec.Cmd) *running {
	t.Helper()
	lines := func(pipe io.ReadCloser, err error) chan string {
		if err != nil {
			t.Fatal(err)
		}
		c := make(chan string, 1000)
		go func() {
			defer close(c)
			for s := bufio.NewScanner(pipe); s.Scan(); {
				c <- s.Text()
			}
		}()
		return c
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	r := &running{t, lines(cmd.StdoutPipe()), lines(cmd.StderrPipe())}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 0 {
			t.Errorf("it ended with %v", cmd.ProcessState)
		}
	})
	return r
}

func (r *running) await(lines chan string, what string, match func(string) bool) {
	r.t.Helper()
	var seen []string
	for deadline := time.After(time.Minute); ; {
		select {
		case line, open := <-lines:
			if match(line) {
				return
			} else if !open {
				r.t.Fatalf("it ended before %s: %q", what, seen)
			}
			seen = append(seen, line)
		case <-deadline:
			r.t.Fatalf("no line for %s in %q", what, seen)
		}
	}
}

func (r *running) says(text string) {
	r.t.Helper()
	r.await(r.stderr, text, func(line string) bool { return strings.Contains(line, text) })
}

// reports waits for a change that names both ends of a port's cable.
func (r *running) reports(kind string, p *smp.Port) {
	r.t.Helper()
	r.await(r.stdout, fmt.Sprint(kind, " ", p), func(line string) bool {
		type end struct {
			Node string
			Port int
		}
		var change struct {
			Kind       string
			Port, Peer end
		}
		a, b := end{p.Node.Name(), int(p.Num)}, end{p.Peer.Node.Name(), int(p.Peer.Num)}
		return json.Unmarshal([]byte(line), &change) == nil && change.Kind == kind &&
			(change.Port == a && change.Peer == b || change.Port == b && change.Peer == a)
	})
}

func TestUnderOpenSM(t *testing.T) {
	type simulator struct {
		testutil.Fabric
		unlink, relink func(*smp.Port)
	}
	for name, simulate := range map[string]func(*testing.T, *smp.Subnet) simulator{
		"ibsim": func(t *testing.T, topology *smp.Subnet) simulator {
			t.Helper()
			s := testutil.StartIBSim(t, topology)
			command := func(verb string) func(*smp.Port) {
				return func(p *smp.Port) { s.Console(t, `%s "%s"[%d]`, verb, testutil.NodeID(p.Node), p.Num) }
			}
			return simulator{s.Fabric, command("Unlink"), command("ReLink")}
		},
		"sim": func(t *testing.T, topology *smp.Subnet) simulator {
			t.Helper()
			s := sim.New(topology)
			s.Unconfigure()
			return simulator{testutil.Serve(t, s), s.Disconnect, func(p *smp.Port) { s.Connect(p, p.Peer) }}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topology := sim.FatTree(8, 8)
			s := simulate(t, topology)
			sm := s.StartOpenSM(t)
			// With polls so far apart, only a notice can tell of a change in time.
			w := start(t, s.Command(t, "watch", "--json", "--poll-every", "1h"))
			w.says("notices")
			flap := func() {
				for _, label := range []string{"leaf-02[2]", "leaf-02[5]"} { // to a host, and to a spine
					p, err := topology.FindPort(label)
					if err != nil {
						t.Fatal(err)
					}
					sm.SweepAfter(t, func() { s.unlink(p) })
					w.reports("down", p)
					sm.SweepAfter(t, func() { s.relink(p) })
					w.reports("up", p)
				}
			}
			flap()

			sm.Stop(t)
			w.says("polling")
			meanwhile := topology.Nodes[3].Port(1).Peer
			s.unlink(meanwhile)
			sm = s.StartOpenSM(t)
			w.reports("down", meanwhile)
			w.says("notices")
			flap()
		})
	}
}

func TestPollsWithoutASubnetManager(t *testing.T) {
	s := sim.New(sim.FatTree(4, 8))
	s.Unconfigure()
	w := start(t, testutil.Serve(t, s).Command(t, "watch", "--poll-every", "50ms"))
	w.says("by polling")
	s.Disconnect(s.Node("leaf-01").Port(3))
	w.await(w.stdout, "the link", func(line string) bool {
		return strings.HasSuffix(line, " down: leaf-01[3] to host-003 mlx5_0[1]")
	})
}

func TestRefusals(t *testing.T) {
	for _, args := range [][]string{{"leaf-01"}, {"--poll-every", "-1s"}, {"--scan-rate", "0"}, {"-y", "open"}} {
		if result := testutil.RunCommand(t, "watch", append(args, "--demo")...); result.Exit != 2 || result.Stderr == "" {
			t.Errorf("%q: exit %d with %s", args, result.Exit, result.Stderr)
		}
	}
}

func TestEndsAtOnceOnAFrozenFabric(t *testing.T) {
	t.Parallel()
	s := testutil.StartIBSim(t, sim.FatTree(8, 4))
	s.StartOpenSM(t)
	cmd := s.Command(t, "watch")
	w := start(t, cmd)
	w.says("reading each cable every 1m0s")
	s.Freeze(t)
	w.says("no reply")
	began := time.Now()
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	for range w.stdout { // until it ends; had it to be cut short, its exit status would be 2
	}
	t.Log("it ended after", time.Since(began))
}
