package testutil

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/smp"
)

// Fabric is a way into a simulated subnet: ibsim's own socket, a relay's, or that
// of a subnet of package sim.
type Fabric struct {
	// Socket is the value for IBSIM_SOCKNAME.
	Socket string
	// Host is the node at which clients attach, by ID or description. Empty means
	// the first in the topology file.
	Host string

	ibsim *IBSim // nil if the simulator is ours
}

func newSocketName() string { return fmt.Sprintf("ibkit-%d-%08x", os.Getpid(), rand.Uint32()) }

// Serve serves a *sim.Subnet until the test ends. For [Fabric.StartOpenSM], call its
// Unconfigure first.
func Serve[Server io.Closer](tb testing.TB, subnet interface{ Serve(string) (Server, error) }) Fabric {
	tb.Helper()
	f := Fabric{Socket: newSocketName()}
	server, err := subnet.Serve(f.Socket)
	if errors.Is(err, errors.ErrUnsupported) {
		tb.Skip(err)
	}
	must(tb, err)
	tb.Cleanup(func() {
		if err := server.Close(); err != nil {
			tb.Error(err)
		}
	})
	return f
}

func (f Fabric) env() []string {
	env := append(os.Environ(), "IBSIM_SOCKNAME="+f.Socket)
	if f.Host != "" {
		env = append(env, "SIM_HOST="+f.Host)
	}
	return env
}

// Client returns a client on the fabric, which is closed when the test ends.
func (f Fabric) Client(tb testing.TB, options ...ibmad.Option) *ibmad.Client {
	tb.Helper()
	port, err := ibsim.Dial(f.Socket, f.Host)
	must(tb, err)
	client := ibmad.NewClient(port, options...)
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

// Discover returns the whole subnet as it is now.
func (f Fabric) Discover(tb testing.TB) *smp.Subnet {
	tb.Helper()
	client := f.Client(tb)
	defer client.Close()
	subnet, err := smp.Discover(tb.Context(), client)
	must(tb, err)
	return subnet
}

// Command returns a command that runs on the fabric. The name is as for the function [Command].
func (f Fabric) Command(tb testing.TB, name string, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := Command(tb, name, args...)
	cmd.Env = f.env()
	return cmd
}

// RunCommand runs the command that [Fabric.Command] returns.
func (f Fabric) RunCommand(tb testing.TB, name string, args ...string) Result {
	tb.Helper()
	return Run(tb, f.Command(tb, name, args...))
}

// RunTool runs a program of infiniband-diags on the fabric. Such programs crash
// now and then under ibsim's library, so a crash is tried again.
func (f Fabric) RunTool(tb testing.TB, program string, args ...string) Result {
	tb.Helper()
	return f.runPreloaded(tb, Need(tb, program, "infiniband-diags"), args)
}

// RunNewTool is [Fabric.RunTool] with the program of rdma-core 65, which knows XDR.
func (f Fabric) RunNewTool(tb testing.TB, program string, args ...string) Result {
	tb.Helper()
	cache, _ := os.UserCacheDir()
	path := filepath.Join(cache, "ibkit-ci", "rdma-core-65", "sbin", program)
	if _, err := os.Stat(path); err != nil {
		lacking(tb, "%s of rdma-core 65 is missing: run .ci/rdma-core", program)
	}
	return f.runPreloaded(tb, path, args)
}

func (f Fabric) runPreloaded(tb testing.TB, path string, args []string) (result Result) {
	tb.Helper()
	for range 3 {
		if result = Run(tb, f.preloaded(tb, tb.TempDir(), path, args...)); result.Exit >= 0 {
			break
		}
	}
	return result
}

// preloaded returns a command whose libibumad talks to the fabric. The
// preloaded library leaves files in dir.
func (f Fabric) preloaded(tb testing.TB, dir, path string, args ...string) *exec.Cmd {
	tb.Helper()
	library, _ := filepath.Glob("/usr/lib/*/umad2sim/libumad2sim.so")
	if len(library) == 0 {
		Missing(tb, "libumad2sim.so", "libumad2sim0")
	}
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = dir, append(f.env(), "LD_PRELOAD="+library[0])
	dieWithParent(cmd)
	return cmd
}

// IBSim is a running ibsim, which is stopped when the test ends.
type IBSim struct {
	Fabric
	daemon  *daemon
	console io.Writer
	read    int // how much of the console's output was taken
}

// StartIBSim simulates a subnet. It has no subnet manager until [Fabric.StartOpenSM].
func StartIBSim(tb testing.TB, subnet *smp.Subnet) *IBSim {
	tb.Helper()
	return StartIBSimFile(tb, WriteTopology(tb, subnet))
}

// WriteTopology puts a subnet into a temporary file, and returns its path.
func WriteTopology(tb testing.TB, subnet *smp.Subnet) string {
	tb.Helper()
	var topology strings.Builder
	must(tb, dump.WriteTopology(&topology, subnet))
	return WriteFile(tb, "topology.txt", topology.String())
}

// StartSimulate runs "ibkit simulate" in ibsim's place, with a topology file and
// flags such as "--sm". Its console has only the commands that the two share.
func StartSimulate(tb testing.TB, args ...string) *IBSim {
	tb.Helper()
	if runtime.GOOS != "linux" {
		tb.Skip("ibsim's sockets exist only on Linux")
	}
	return startSimulator(tb, Command(tb, "simulate", args...))
}

func startSimulator(tb testing.TB, cmd *exec.Cmd) *IBSim {
	tb.Helper()
	s := &IBSim{Fabric: Fabric{Socket: newSocketName()}}
	console, err := cmd.StdinPipe()
	must(tb, err)
	cmd.Env = s.env()
	s.console, s.daemon = console, startDaemon(tb, cmd)
	s.prompt(tb)
	return s
}

// StartIBSimFile simulates the subnet in a topology file.
func StartIBSimFile(tb testing.TB, topology string) *IBSim {
	tb.Helper()
	path := Need(tb, "ibsim", "ibsim-utils")
	text, err := os.ReadFile(topology)
	must(tb, err)
	// ibsim needs to be told how much room to make.
	switches, lines := strings.Count(string(text), "Switch")+1, strings.Count(string(text), "\n")+1
	cmd := exec.Command(path, "-s", "-N", strconv.Itoa(lines), "-S", strconv.Itoa(switches),
		"-P", strconv.Itoa(4*lines+256*switches), topology)
	s := startSimulator(tb, cmd)
	s.ibsim = s
	s.Console(tb, "Verbose") // answered only once the sockets are there
	return s
}

// Stop ends the simulator before the test does.
func (s *IBSim) Stop() { s.daemon.stop() }

// Console runs a command on ibsim's console, and returns what it printed:
//
//	PerformanceSet "H-0002c90000000010"[1] PortCounters.SymbolErrorCounter=7
//	Error "S-0002c90000000a00" 100
func (s *IBSim) Console(tb testing.TB, format string, args ...any) string {
	tb.Helper()
	if _, err := fmt.Fprintf(s.console, format+"\n", args...); err != nil {
		tb.Fatal(err)
	}
	return s.prompt(tb)
}

func (s *IBSim) prompt(tb testing.TB) string {
	tb.Helper()
	const prompt = "sim> "
	text, ok := s.daemon.await(s.read, prompt)
	if !ok {
		tb.Fatalf("ibsim ended:\n%s", tail(text))
	}
	s.read += len(text)
	return strings.TrimSuffix(text, prompt)
}

// NodeID returns the name by which ibsim knows a node of a subnet that was given
// to [StartIBSim], such as S-0002c90000000a00.
func NodeID(n *smp.Node) string {
	letter := map[smp.NodeType]string{smp.CA: "H", smp.Switch: "S", smp.Router: "R"}[n.Type]
	return fmt.Sprintf("%s-%016x", letter, uint64(n.GUID))
}
