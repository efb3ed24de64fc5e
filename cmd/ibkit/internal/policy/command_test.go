package policy_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

var (
	storagePolicy = filepath.Join(testutil.Root(), "deploy", "storage-policy.conf")
	storageConf   = filepath.Join(testutil.Root(), "deploy", "storage.conf")
)

func TestCommand(t *testing.T) {
	crlf := testutil.WriteFile(t, "crlf.conf", "qos-ulps\r\ndefault : 1\r\nend-qos-ulps\r\n")
	partitions := testutil.WriteFile(t, "partitions.conf", "Default=0x7fff, sl=4 : ALL=full;\n")
	naming := func(path string) string {
		return testutil.WriteFile(t, "opensm.conf", "qos TRUE\npartition_config_file "+path+"\n")
	}
	topology := testutil.WriteTopology(t, sim.FatTree(8, 8))
	for _, c := range []struct {
		args           []string
		exit           int
		stdout, stderr string
	}{
		{[]string{storagePolicy, "--demo", "--config", storageConf}, 0, "(Lustre)  1   1   75%", ""},
		{[]string{storagePolicy, "--files-only", "--config", storageConf}, 0, "(Lustre)  1   1   75%", ""},
		{[]string{storagePolicy, "--demo", "host-001", "host-009", "--engine", "ftree", "--pkey", "0xffff"},
			0, "SL 2, P_Key 0xffff, MTU 4096, 200 Gb/s (line 6)", ""},
		{[]string{storagePolicy, "--demo", "host-001", "host-009"}, 0, "SL unknown", ""},
		{[]string{storagePolicy, "--demo", "host-001", "host-009", "--pkey", "0x10"}, 1, "do not share the partition 0x0010", ""},
		{[]string{storagePolicy, "--topology", topology, "host-001", "host-008", "--service-id", "0x10603db"},
			0, "SL 1, P_Key 0xffff, MTU unknown, 200 Gb/s", ""},
		{[]string{storagePolicy, "--topology", topology, "host-001", "host-008", "--pkey", "0x10"},
			2, "not known", "depends on the partitions"},
		{[]string{crlf, "--files-only"}, 1, "crlf.conf:1: OpenSM discards", ""},
		{[]string{crlf, "--topology", "missing.topo"}, 1, "CRLF", "missing.topo"},
		{[]string{storagePolicy, "--topology", "missing.topo"}, 2, "not checked", "missing.topo"},
		{[]string{storagePolicy, "--demo", "--config", naming(partitions)}, 1, "overrides its sl=4", ""},
		{[]string{storagePolicy, "--demo", "--config", naming("missing.conf")}, 0, "accepts", "left out"},
		{[]string{storagePolicy, "--demo", "--partitions", "missing.conf"}, 2, "", "missing.conf"},
		{[]string{storageConf, "--demo"}, 2, "", "it is an opensm.conf"},
		{[]string{storagePolicy, "--demo", "host-001", "nobody"}, 2, "", "nobody"},
		{[]string{storagePolicy, "--demo", "--qos-class", "1"}, 2, "", "name its source"},
		{[]string{storagePolicy, "--demo", "1", "2", "--qos-class", "4096"}, 2, "", "up to 0xfff"},
		{[]string{storagePolicy, "host-001"}, 2, "", "name one policy"},
	} {
		got := testutil.RunCommand(t, "policy", c.args...)
		if got.Exit != c.exit || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("%q: %+v", c.args, got)
		}
	}
}

// A policy puts Lustre on an SL that the switches drop. Both commands see that, live and on a snapshot.
func TestStorageOnADroppedSL(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(8, 8))
	options := "qos TRUE\nqos_swe_sl2vl 0,15,2,3,4,5,6,7,0,1,2,3,4,5,6,7\nqos_policy_file " + storagePolicy + "\n"
	fabric.StartOpenSMIn(t, t.TempDir(), options)
	conf, snapshot := testutil.WriteFile(t, "opensm.conf", options), filepath.Join(t.TempDir(), "snapshot")
	fabric.RunCommand(t, "health", "--wait", "0", "--save", snapshot)

	both := func(command string, args ...string) testutil.Result {
		live := fabric.RunCommand(t, command, args...)
		offline := testutil.RunCommand(t, command, append(args, "--topology", snapshot)...)
		if live != offline {
			t.Errorf("%q\nlive: %+v\non the snapshot: %+v", args, live, offline)
		}
		return live
	}
	if got := both("qos", conf, "--sls", "0"); got.Exit != 1 || !strings.Contains(got.Stdout, "drops SL 1 (in use)") {
		t.Errorf("%+v", got)
	}
	both("qos", conf)

	var out struct {
		Findings []struct {
			Kind, Severity, GUID, Message, Advice string
			Figures                               map[string]float64
		}
		Path *struct{ SL, PKey, MTU, Gbps float64 }
	}
	got := both("policy", storagePolicy, "host-001", "host-008", "--service-id", "0x10603db", "--json")
	if err := json.Unmarshal([]byte(got.Stdout), &out); err != nil || got.Exit != 1 || out.Path != nil || len(out.Findings) < 2 {
		t.Fatalf("%v: %+v", err, got)
	}
	if f := out.Findings[0]; f.Kind != "qos" || f.Severity != "error" || len(f.GUID) != 18 || f.Advice == "" ||
		f.Figures["sl"] != 1 || f.Figures["line"] != 5 {
		t.Errorf("%+v", f)
	}
	got = both("policy", storagePolicy, "host-001", "host-008", "--pkey", "0xffff", "--json")
	if err := json.Unmarshal([]byte(got.Stdout), &out); err != nil ||
		out.Path == nil || out.Path.SL != 2 || out.Path.PKey != 0xffff || out.Path.MTU != 2048 {
		t.Errorf("%v: %+v", err, got)
	}
}
