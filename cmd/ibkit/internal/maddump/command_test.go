package maddump_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func record(t *testing.T, fabric *sim.Subnet, job func(*ibmad.Client) error) string {
	t.Helper()
	var file bytes.Buffer
	client := ibmad.NewClient(capture.Record(fabric.Attach(), &file))
	if err := errors.Join(job(client), client.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func session(t *testing.T) string {
	t.Helper()
	const key = 0x1badc0de1badc0de
	fabric := sim.New(sim.FatTree(4, 8))
	host := fabric.Node("host-002 mlx5_0")
	fabric.SetKeys(smp.Keys{Default: key})
	fabric.SetDescription(host, "evil\x1b[2J\n\"name\"")
	fabric.SetCounter(host.Port(1), pma.SymbolErrorCounter, 17)
	return record(t, fabric, func(client *ibmad.Client) error {
		ctx := t.Context()
		_, discover := smp.Discover(ctx, client, smp.WithKeys(smp.Keys{Default: key}))
		_, table := sa.GetTable(ctx, client, &sa.NodeRecord{})
		_, read := pma.Read(ctx, client, pma.FixedSL(3), 2, 1, pma.ErrorCounters)
		_, _ = sa.Get(ctx, client, &sa.NodeRecord{LID: 99})
		_, _ = client.Do(ctx, &ibmad.Request{
			To: ibmad.Endpoint{LID: 2}, Class: ibmad.ClassPMA, ClassVersion: 1, Method: ibmad.MethodGet,
			Attribute: 0xff01, Data: []byte{0xca, 0xfe},
		})
		_, vendor := mlx.Get[mlx.GeneralInfo](ctx, client, pma.FixedSL(0), 2, key)
		return errors.Join(discover, table, read, vendor)
	})
}

func TestText(t *testing.T) {
	result := testutil.RunCommand(t, "maddump", testutil.WriteFile(t, "x.pcap", session(t)))
	if result.Exit != 0 || result.Stderr != "" {
		t.Fatalf("exit status %d: %s", result.Exit, result.Stderr)
	}
	for _, want := range []string{
		`^1 +0\.000000  route 0 +DR-SMP Get NodeInfo mod=0x0 tid=[0-9a-f]{8}\n2 `,
		`route 0,1,2 +DR-SMP GetResp PortInfo .*\n +MKey=hidden .* LID=2 .* State=Active `,
		`SA GetTableResp NodeRecord .* packets=3\n( +LID=\d .*\n){5}\d`,
		`Description="evil\\x1b\[2J\\n\\"name\\""\n`,
		`1 > 2 sl 3 +PMA Get PortCounters\w* .*\n +PortSelect=1\n`,
		`2 > 1 sl 3 +PMA GetResp PortCounters\w* .*\n .* SymbolErrorCounter=17 `,
		`SA Get NodeRecord .* mask=0x1\n +LID=99\n.* SA GetResp NodeRecord .*: .*record`,
		`Get GeneralInfo .*\n\d.*GetResp GeneralInfo .*\n .* ExtendedMajor=20 `,
		`PMA Get 0xff01 .*\n +cafe\n.*: attribute not supported`,
	} {
		if !regexp.MustCompile(want).MatchString(result.Stdout) {
			t.Errorf("nothing matches %s", want)
		}
	}
	if strings.ContainsAny(result.Stdout, "\x1b\r") || t.Failed() {
		t.Errorf("got\n%s", result.Stdout)
	}
}

func TestJSONFromStandardInput(t *testing.T) {
	cmd := testutil.Command(t, "maddump", "--json", "-")
	cmd.Stdin = strings.NewReader(session(t))
	result := testutil.Run(t, cmd)
	balance, nodes := map[uint32]int{}, 0
	for _, line := range result.Lines() {
		var mad struct {
			Method, Attribute string
			TID               uint32
			Values            []map[string]any
		}
		if err := json.Unmarshal([]byte(line), &mad); err != nil {
			t.Fatalf("%v: %s%s", err, line, result.Stderr)
		}
		balance[mad.TID]++
		if mad.Method == "GetTableResp" && mad.Attribute == "NodeRecord" {
			nodes = len(mad.Values)
		}
		for _, value := range mad.Values {
			if key, ok := value["MKey"]; ok && key != "0" {
				t.Errorf("MKey is %v", key)
			}
		}
	}
	for tid, n := range balance {
		if n != 2 {
			t.Errorf("%d MADs have TID %x", n, tid)
		}
	}
	if result.Exit != 0 || nodes != 5 {
		t.Errorf("exit status %d, %d nodes", result.Exit, nodes)
	}
}

func TestTrouble(t *testing.T) {
	whole := session(t)
	fabric := sim.New(sim.FatTree(4, 8))
	table := record(t, fabric, func(client *ibmad.Client) error {
		_, err := sa.GetTable(t.Context(), client, &sa.NodeRecord{})
		return err
	})
	const frame = 322
	for name, test := range map[string]struct{ file, stdout, stderr string }{
		"cut file":      {whole[:1000], "GetResp NodeInfo", "x.pcap: packet 4: the file is cut short"},
		"no capture":    {"Switch 8 \"S-0002c90300200000\" # a topology\n", "", "x.pcap: no pcap"},
		"half a table":  {table[:len(table)-frame], "packets=2: part of it is missing\n      LID=1 ", "not shown in full: 1"},
		"empty capture": {"", "", "has 0 bytes"},
	} {
		result := testutil.RunCommand(t, "maddump", testutil.WriteFile(t, "x.pcap", test.file))
		if result.Exit != 2 || !strings.Contains(result.Stdout, test.stdout) || !strings.Contains(result.Stderr, test.stderr) {
			t.Errorf("%s: got %+v", name, result)
		}
	}
	if result := testutil.RunCommand(t, "maddump"); result.Exit != 2 || !strings.Contains(result.Stderr, "--help") {
		t.Errorf("no file: got %+v", result)
	}
}

func TestCaptureFlag(t *testing.T) {
	file := filepath.Join(t.TempDir(), "x.pcap")
	if result := testutil.RunCommand(t, "discover", "--demo", "--capture", file); result.Exit != 0 {
		t.Fatal(result.Stderr)
	}
	result := testutil.RunCommand(t, "maddump", "--brief", file)
	if got := strings.Count(result.Stdout, "GetResp NodeDescription"); result.Exit != 0 || got != 21 ||
		strings.Contains(result.Stdout, "host-") {
		t.Errorf("exit status %d, %d nodes: %s", result.Exit, got, result.Stderr)
	}
}

func TestAFilterShowsWhatCounts(t *testing.T) {
	asked := testutil.WriteFile(t, "x.pcap", record(t, sim.New(sim.FatTree(2, 4)), func(client *ibmad.Client) error {
		port := &sa.PortInfoRecord{}
		_, _ = sa.Get(t.Context(), client, port, sa.WithZero(&port.Port))
		_, err := sa.Get(t.Context(), client, &sa.PathRecord{SLID: 1, DLID: 2, MTUSelector: sa.GreaterThan, MTU: ibmad.MTU256})
		return err
	}))
	given := filepath.Join("testdata", "path-get.pcap")
	for _, tc := range []struct {
		args []string
		want string
	}{
		{[]string{given}, "\n      DLID=2 SLID=1\n"},
		{[]string{given, "--json"}, `"MTUSelector":"none"`},
		{[]string{asked}, "\n      Port=0\n"},
		{[]string{asked}, "\n      DLID=2 SLID=1 MTUSelector=greater MTU=256\n"},
	} {
		if got := testutil.RunCommand(t, "maddump", tc.args...); !strings.Contains(got.Stdout, tc.want) {
			t.Errorf("%v lacks %q: %+v", tc.args, tc.want, got)
		}
	}
}
