package testutil

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// LoadInSlurm starts a slurmctld of its own on the loopback interface, with these
// nodes and this topology.conf. It returns what that logged until it was running,
// which includes a line for each switch.
func LoadInSlurm(tb testing.TB, topology string, nodes []string) string {
	tb.Helper()
	program := Need(tb, "slurmctld", "slurmctld")
	me, err := user.Current()
	must(tb, err)
	// Keep listening on the nodes' port, so that slurmctld cannot reach another program there.
	controller, ofNodes := listenOnLoopback(tb), listenOnLoopback(tb)
	dir := filepath.Dir(WriteFile(tb, "topology.conf", topology))
	conf := fmt.Sprintf(`ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=%d
SlurmdPort=%d
SlurmUser=%s
AuthType=auth/none
CredType=cred/none
StateSaveLocation=%s
SlurmctldPidFile=%[4]s/pid
SlurmctldDebug=debug
TopologyPlugin=topology/tree
`, controller.Addr().(*net.TCPAddr).Port, ofNodes.Addr().(*net.TCPAddr).Port, me.Username, dir)
	conf += "NodeName=" + strings.Join(nodes, " NodeAddr=127.0.0.1\nNodeName=") +
		" NodeAddr=127.0.0.1\nPartitionName=all Nodes=ALL\n"
	path := filepath.Join(dir, "slurm.conf")
	must(tb, os.WriteFile(path, []byte(conf), 0o600))
	_ = controller.Close()

	cmd := exec.Command(program, "-D", "-f", path)
	cmd.Env = append(os.Environ(), "SLURM_CONF="+path)
	cmd.WaitDelay = time.Second // for its helper process, which ends a moment after it
	daemon := startDaemon(tb, cmd)
	defer daemon.stop()
	log, running := daemon.await(0, "Running as primary controller")
	if !running {
		tb.Fatalf("slurmctld did not start:\n%s", tail(log))
	}
	return log
}

func listenOnLoopback(tb testing.TB) net.Listener {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	return listener
}
