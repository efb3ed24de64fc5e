package route_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// following is a running "route follow".
type following struct {
	t     *testing.T
	lines chan string // of both its outputs
	stop  func()
}

func startFollow(t *testing.T, fabric testutil.Fabric, file, command string, flags ...string) following {
	t.Helper()
	cmd := fabric.Example(t, "route", append([]string{"follow", file, "--exec", command, "-t", "100"}, flags...)...)
	output, w := io.Pipe()
	cmd.Stdout, cmd.Stderr = w, w
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	f := following{t: t, lines: make(chan string, 1000)}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			f.lines <- lines.Text()
		}
	}()
	f.stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			t.Error("follow ended with", err)
		}
		w.Close()
	}
	return f
}

func (f following) await(text string) {
	f.t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case line := <-f.lines:
			if f.t.Log(line); strings.Contains(line, text) {
				return
			}
		case <-timeout:
			f.t.Fatalf("follow did not print %q", text)
		}
	}
}

// awaitSound waits until the switches' tables join a number of hosts, each to all others.
func awaitSound(t *testing.T, fabric testutil.Fabric, hosts int64) {
	t.Helper()
	client := fabric.Client(t)
	defer client.Close()
	var result *lft.Result
	for tick, end := time.Tick(20*time.Millisecond), time.Now().Add(time.Minute); (<-tick).Before(end); {
		subnet, _ := smp.Discover(t.Context(), client)
		if tables, err := lft.Read(t.Context(), client, subnet); err == nil {
			if result, err = tables.Check(); err == nil && result.OK() && result.Paths == hosts*(hosts-1) {
				return
			}
		}
	}
	t.Fatal(result)
}

func TestFollowUnderOpenSMsFileEngine(t *testing.T) {
	model := sim.FatTree(16, 8)
	id := func(name string) string {
		node, err := model.FindNode(name)
		if err != nil {
			t.Fatal(err)
		}
		return testutil.NodeID(node)
	}
	ibsim, file := testutil.StartIBSim(t, model), filepath.Join(t.TempDir(), "routes")
	ibsim.Console(t, `Unlink "%s"`, id("host-016"))
	sm := ibsim.StartOpenSM(t, "-R", "file", "-U", file)
	f := startFollow(t, ibsim.Fabric, file, sm.ReloadCommand())
	defer f.stop()
	sm.SweepAfter(t, func() { f.await("published") })
	for _, change := range []struct {
		command string
		hosts   int64
	}{
		{`Unlink "` + id("leaf-02") + `"[6]`, 15},
		{`Unlink "` + id("spine-01") + `"`, 15},
		{`ReLink "` + id("host-016") + `"`, 16},
	} {
		t.Log(change.command)
		ibsim.Console(t, "%s", change.command)
		f.await("published")
		awaitSound(t, ibsim.Fabric, change.hosts)
	}
	log := sm.Log()
	if last := log[:strings.LastIndex(log, " tables configured")]; !strings.HasSuffix(last, "file") {
		t.Errorf("OpenSM did not use the file:\n%s", log)
	}
}

func TestFollowPublishesNothingFromALookWithHoles(t *testing.T) {
	fabric := sim.New(sim.FatTree(8, 4))
	hung, file := fabric.Node("leaf-04"), filepath.Join(t.TempDir(), "routes")
	fabric.Kill(hung)
	f := startFollow(t, testutil.Serve(t, fabric), file, "test -e "+file+".ran || { touch "+file+".ran; false; }")
	defer f.stop()
	f.await("stays as it is")
	if _, err := os.Stat(file); err == nil {
		t.Fatal("the file was written")
	}
	fabric.Revive(hung)
	fabric.Disconnect(hung.Port(3))
	f.await("--exec: exit status 1")
	f.await("published") // with no further change
}

func TestFollowOutlastsTheLossOfItsOwnLink(t *testing.T) {
	fabric := sim.New(sim.FatTree(8, 4))
	own, file := fabric.Node("host-001 mlx5_0").Port(1), filepath.Join(t.TempDir(), "routes")
	f := startFollow(t, testutil.Serve(t, fabric), file, "true")
	defer f.stop()
	f.await("published")
	before, _ := os.ReadFile(file)
	fabric.Disconnect(own)
	f.await("until a switch with a LID is within reach")
	if after, _ := os.ReadFile(file); len(after) == 0 || string(after) != string(before) {
		t.Error("the file was replaced")
	}
	fabric.Disconnect(fabric.Node("leaf-04").Port(3))
	fabric.Connect(own, own.Peer)
	f.await("published")
}

func TestFollowReplacesNoOtherFile(t *testing.T) {
	file := testutil.WriteFile(t, "notes", "my notes\n")
	got := testutil.RunExample(t, "route", "follow", file, "--demo", "--exec", "true")
	if text, _ := os.ReadFile(file); got.Exit != 2 || string(text) != "my notes\n" || !strings.Contains(got.Stderr, "wrong kind") {
		t.Errorf("%+v", got)
	}
}

func TestFollowPublishesNothingWhileCutOffFromTheManager(t *testing.T) {
	fabric, file := sim.New(sim.FatTree(8, 4)), filepath.Join(t.TempDir(), "routes")
	fabric.MoveSM(fabric.Node("host-008 mlx5_0").Port(1))
	for port := range fabric.Node("leaf-01").Ports() {
		if port.Peer != nil && port.Peer.Node.Type == smp.Switch {
			fabric.Disconnect(port)
		}
	}
	f := startFollow(t, testutil.Serve(t, fabric), file, "true")
	defer f.stop()
	f.await("until the subnet manager is within reach")
	if _, err := os.Stat(file); err == nil {
		t.Error("it wrote tables for its own leaf")
	}
}

func TestFollowRunsAHungCommandAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "routes")
	hangsOnce := "test -e " + file + ".ran || { touch " + file + ".ran; exec tail -f " + file + ".ran; }"
	f := startFollow(t, testutil.Serve(t, sim.New(sim.FatTree(8, 4))), file, hangsOnce, "--exec-timeout", "500ms")
	defer f.stop()
	f.await("not done after 500ms")
	f.await("published")
}
