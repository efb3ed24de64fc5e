package route_test

import (
	"bufio"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// following is a running "route follow".
type following struct {
	t     *testing.T
	lines chan string // of both its outputs
}

// startFollow runs the command until the test ends.
func startFollow(t *testing.T, fabric testutil.Fabric, file, command string, flags ...string) following {
	t.Helper()
	cmd := fabric.Command(t, "route", append([]string{"follow", file, "--exec", command}, flags...)...)
	output, w := io.Pipe()
	cmd.Stdout, cmd.Stderr = w, w
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	f := following{t: t, lines: make(chan string, 10000)}
	go func() {
		defer close(f.lines)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			f.lines <- lines.Text()
		}
	}()
	t.Cleanup(func() {
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 0 {
			t.Error("follow ended with", cmd.ProcessState)
		}
		w.Close()
		for line := range f.lines {
			t.Log(line)
		}
	})
	return f
}

// await returns the lines up to the next that has a text.
func (f following) await(text string) (printed string) {
	f.t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case line := <-f.lines:
			printed += line + "\n"
			if f.t.Log(line); strings.Contains(line, text) {
				return printed
			}
		case <-timeout:
			f.t.Fatalf("follow did not print %q", text)
		}
	}
}

// managed is a subnet on ibsim, under OpenSM's file engine.
type managed struct {
	*testing.T
	*testutil.IBSim
	model *smp.Subnet
	sm    *testutil.OpenSM
	file  string
}

// newManaged has 32 hosts. The first four ports of a leaf lead to hosts, and the other four to spines.
func newManaged(t *testing.T) *managed {
	t.Helper()
	return newManagedOf(t, sim.FatTree(32, 8))
}

func newManagedOf(t *testing.T, model *smp.Subnet) *managed {
	t.Helper()
	t.Parallel()
	return &managed{T: t, IBSim: testutil.StartIBSim(t, model), model: model, file: filepath.Join(t.TempDir(), "routes")}
}

// startOpenSM starts it with its default of a light sweep every 10 s.
func (m *managed) startOpenSM(conf string) {
	m.sm = m.StartOpenSMIn(m, m.TempDir(), conf, "-R", "file", "-U", m.file, "-s", "10")
}

func (m *managed) follow(flags ...string) following {
	f := startFollow(m.T, m.Fabric, m.file, m.sm.ReloadCommand(), flags...)
	f.await("published")
	return f
}

func (m *managed) node(name string) *smp.Node {
	node, err := m.model.FindNode(name)
	if err != nil {
		m.Fatal(err)
	}
	return node
}

func (m *managed) setCable(p *smp.Port, up bool) {
	verb := map[bool]string{true: "ReLink", false: "Unlink"}[up]
	m.Console(m, `%s "%s"[%d]`, verb, testutil.NodeID(p.Node), p.Num)
}

// awaitSound waits until the switches' tables join a number of hosts, each to all others, by
// links that are active. It gives up after 15 s, counted in ticks: a starved machine drops some.
func (m *managed) awaitSound(hosts int64) {
	m.Helper()
	began := time.Now()
	client := m.Client(m, ibmad.WithTimeout(50*time.Millisecond), ibmad.WithRetries(1)) // some requests get no reply
	defer client.Close()
	var plan *lft.Plan
	tick := time.Tick(time.Second / 4)
	for range 15 * 4 {
		<-tick
		subnet, _ := smp.Discover(m.Context(), client)
		tables, err := lft.Read(m.Context(), client, subnet)
		if err != nil {
			continue
		}
		if plan, err = lft.NewPlan(tables, tables); err != nil {
			m.Fatal(err)
		}
		inactive := slices.ContainsFunc(plan.Hazards, func(h smp.Hazard) bool { return h.Kind == lft.HazardInactiveLink })
		if plan.Check.OK() && !inactive && plan.Check.Paths == hosts*(hosts-1) {
			m.Logf("sound after %v", time.Since(began))
			return
		}
	}
	m.Fatal(plan)
}

func TestFollowUnderOpenSMsFileEngine(t *testing.T) {
	m := newManaged(t)
	m.setCable(m.node("host-016").Port(1), false)
	m.startOpenSM("")
	f := m.follow()
	for _, change := range []struct {
		verb, node, port string
		hosts            int64
	}{{"Unlink", "leaf-02", "[6]", 31}, {"Unlink", "spine-02", "", 31}, {"ReLink", "host-016", "", 32}} {
		m.Console(t, `%s "%s"%s`, change.verb, testutil.NodeID(m.node(change.node)), change.port)
		f.await("published")
		m.awaitSound(change.hosts)
	}
	log := m.sm.Log()
	if last := log[:strings.LastIndex(log, " tables configured")]; !strings.HasSuffix(last, "file") {
		t.Error("OpenSM did not use the file")
	}
}

// After about ten traps from a switch, OpenSM reports no more of them.
func TestFollowAfterAFlappingCableDies(t *testing.T) {
	m := newManaged(t)
	m.startOpenSM("log_flags 0x07")
	f := m.follow()
	leaf, tick := m.node("leaf-03"), time.Tick(time.Second)
	for change := range 15 {
		<-tick
		m.setCable(leaf.Port(5), change%2 == 1)
		m.setCable(m.node("leaf-04").Port(6), change%2 == 1)
	}
	m.awaitSound(32)
	if !strings.Contains(m.sm.Log(), "Ignoring noisy traps") {
		t.Error("OpenSM has dropped no trap, so the test shows nothing")
	}
	f.await("flaps")
	for len(f.lines) > 0 {
		t.Log(<-f.lines)
	}

	// By now both ends of this cable are such switches, and it has carried paths all along.
	m.setCable(leaf.Port(6), false)
	m.awaitSound(32)
	f.await("published")
}

func TestFollowWhileAHostHangs(t *testing.T) {
	m := newManaged(t)
	m.startOpenSM("")
	f := m.follow()
	m.Console(t, `Error "%s" 100`, testutil.NodeID(m.node("host-032")))
	m.setCable(m.node("leaf-03").Port(5), false)
	m.awaitSound(31)
	f.await("routing round")
	m.setCable(m.node("leaf-08").Port(6), false) // of the hung host's own leaf
	m.awaitSound(31)
	f.await("published")
}

func TestFollowAfterAStorm(t *testing.T) {
	m := newManaged(t)
	m.startOpenSM("")
	m.follow()
	random, tick := rand.New(rand.NewPCG(1, 0)), time.Tick(25*time.Millisecond)
	leaves := slices.DeleteFunc(slices.Collect(m.model.Switches()), func(sw *smp.Node) bool {
		return sw.Port(1).Peer.Node.Type != smp.CA
	})
	var down []*smp.Port
	for changes := 0; changes < 200; {
		cable := leaves[random.IntN(len(leaves))].Port(ibmad.PortNum(1 + random.IntN(8)))
		if cable.Peer == m.model.Origin || slices.Contains(down, cable) {
			continue
		}
		<-tick
		if changes++; len(down) < 7 {
			m.setCable(cable, false)
			down = append(down, cable)
		} else {
			m.setCable(down[0], true)
			down = down[1:]
		}
	}
	m.awaitSound(int64(len(slices.Collect(m.Discover(t).Hosts()))))
}

func TestFollowAfterAStandbyTakesOver(t *testing.T) {
	m := newManaged(t)
	// On ibsim, a standby that takes over can hang in its first discovery.
	m.Stop()
	m.IBSim = testutil.StartSimulate(t, testutil.WriteTopology(t, m.model))
	m.startOpenSM("sm_priority 5")
	elsewhere := m.Fabric
	elsewhere.Host = testutil.NodeID(m.node("host-020"))
	standby := elsewhere.StartStandbyOpenSM(t, "-R", "file", "-U", m.file, "-s", "10")
	startFollow(t, m.Fabric, m.file, m.sm.ReloadCommand()+"; "+standby.ReloadCommand()).await("published")
	standby.SweepAfter(t, func() { m.sm.Stop(t) })
	m.setCable(m.node("leaf-03").Port(5), false)
	m.awaitSound(32)
}

func TestFollowWithOpenSMsRoutingCache(t *testing.T) {
	m := newManaged(t)
	m.setCable(m.node("leaf-02").Port(5), false) // so that OpenSM's own tables are not ours
	m.startOpenSM("use_ucast_cache TRUE")
	got := m.RunCommand(t, "route", "follow", m.file, "--exec", m.sm.ReloadCommand(), "--exec-timeout", "2s")
	if got.Exit != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, "use_ucast_cache") {
		t.Fatalf("%+v", got)
	}

	// An OpenSM that starts with the file has its tables, but will load no other.
	m.sm.Stop(t)
	m.startOpenSM("use_ucast_cache TRUE")
	f := m.follow("--exec-timeout", "2s")
	m.setCable(m.node("host-016").Port(1), false)
	if printed := f.await("use_ucast_cache") + f.await("use_ucast_cache"); strings.Contains(printed, "published") {
		t.Error(printed)
	}
}

func TestFollowReplacesNoOtherFile(t *testing.T) {
	file := testutil.WriteFile(t, "notes", "my notes\n")
	got := testutil.RunCommand(t, "route", "follow", file, "--demo", "--exec", "true")
	if text, _ := os.ReadFile(file); got.Exit != 2 || string(text) != "my notes\n" || !strings.Contains(got.Stderr, "wrong kind") {
		t.Errorf("%+v", got)
	}
}

func TestFollowRunsACommandAgainThatHangsOrFails(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "routes")
	command := strings.ReplaceAll("test -e F.1 || { touch F.1; exec tail -f F.1; }; test -e F.2 || { touch F.2; exit 3; }",
		"F.", file+".")
	// One switch has only one routing, so the simulator's tables are those of the file.
	f := startFollow(t, testutil.Serve(t, sim.New(sim.FatTree(3, 6))), file, command, "--exec-timeout", "1s")
	f.await("not done after 1s")
	f.await("--exec: exit status 3")
	f.await("published")
}

func TestFollowWarnsOfOpenSMsMulticastTrees(t *testing.T) {
	m := newManagedOf(t, sim.Torus([]int{4, 4}, 1))
	m.startOpenSM("")
	testutil.JoinGroups(t, m.IBSim, m.sm, m.Discover(t))
	m.follow().await("multicast closes a credit loop")
	trees := testutil.WriteFile(t, "trees", m.RunCommand(t, "route", "read", "--multicast").Stdout)
	got := testutil.RunCommand(t, "route", "check", testutil.WriteTopology(t, m.Discover(t)), m.file, "--multicast", trees)
	if got.Exit != 1 || !strings.Contains(got.Stdout, "\ncredit loops: 0\n") {
		t.Errorf("%+v", got)
	}
}
