package realfabric_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestRealFabric(t *testing.T) {
	name := os.Getenv("IBKIT_REAL_PORT")
	if name == "" {
		t.Skip("set IBKIT_REAL_PORT=mlx5_0:1 to compare with the C tools on a real subnet")
	}
	device, number, _ := strings.Cut(name, ":")
	num, err := strconv.ParseUint(number, 10, 8)
	if err != nil || device == "" {
		t.Fatalf("IBKIT_REAL_PORT is %q: want a device and a port, as in mlx5_0:1", name)
	}
	key, err := ibmad.ParseKey(cmp.Or(os.Getenv("IBKIT_REAL_MKEY"), "0"))
	if err != nil {
		t.Fatalf("IBKIT_REAL_MKEY: %v", err)
	}
	port, err := umad.Open(device, ibmad.PortNum(num))
	if err != nil {
		t.Fatal(err)
	}
	programs := map[string]string{}
	c := newComparison(t, port, func(program string, args ...string) testutil.Result {
		args = append([]string{"-C", device, "-P", number}, args...)
		return testutil.Run(t, exec.CommandContext(t.Context(), programs[program], args...))
	})
	for _, program := range []string{"ibnetdiscover", "saquery", "perfquery"} {
		programs[program] = testutil.Need(t, program, "infiniband-diags")
	}
	if err := c.run(t, key); err != nil {
		t.Error(err)
	}
}

func newComparison(t *testing.T, port ibmad.Transport, run func(string, ...string) testutil.Result) *comparison {
	t.Helper()
	client := ibmad.NewClient(readOnly{port})
	t.Cleanup(func() { _ = client.Close() })
	return &comparison{client: client, tool: func(program string, args ...string) (string, error) {
		result := run(program, args...)
		if result.Exit != 0 {
			return "", fmt.Errorf("%s %s: exit status %d: %s", program, strings.Join(args, " "), result.Exit, result.Stderr)
		}
		return result.Stdout, nil
	}}
}

// run returns every difference.
func (c *comparison) run(t *testing.T, key ibmad.Key) error {
	t.Helper()
	err := c.discover(t.Context(), key)
	if c.subnet == nil {
		return err
	}
	ports := c.sample()
	if len(ports) == 0 {
		return errors.Join(err, errors.New("no port is active: is a subnet manager running?"))
	}
	for _, p := range ports {
		if differs := errors.Join(c.path(t.Context(), p), c.counters(t.Context(), p)); differs != nil {
			err = errors.Join(err, fmt.Errorf("%v: %w", p, differs))
		}
	}
	t.Logf("compared %d nodes, and the paths and counters of %d ports; %+v", len(c.subnet.Nodes), len(ports), c.client.Stats())
	return err
}

// On ibsim the comparison finds nothing, and finds each fault that is put into
// the tools' output.
func TestComparisonOnIBSim(t *testing.T) {
	topology := sim.Torus([]int{5, 5}, 1)
	fabric := testutil.StartIBSim(t, topology)
	fabric.StartOpenSM(t, "-R", "lash", "-Q")
	for p := range topology.Ports() {
		if p.Num > 0 {
			fabric.Console(t, `PerformanceSet "%s"[%d] PortCounters.SymbolErrorCounter=7`, testutil.NodeID(p.Node), p.Num)
		}
	}
	port, err := ibsim.Dial(fabric.Socket, "")
	if err != nil {
		t.Fatal(err)
	}
	var tamper func(string) string
	c := newComparison(t, port, func(program string, args ...string) testutil.Result {
		result := fabric.RunTool(t, program, append([]string{"-C", "ibsim0", "-P", "1"}, args...)...)
		if tamper != nil {
			result.Stdout = tamper(result.Stdout)
		}
		return result
	})
	if err := c.run(t, 0); err != nil {
		t.Fatal(err)
	}
	if got := len(c.sample()); got != sampleSize {
		t.Errorf("compared %d ports", got)
	}

	ctx, p := t.Context(), c.sample()[1]
	discover := func() error { return c.discover(ctx, 0) }
	path := func() error { return c.path(ctx, p) }
	counters := func() error { return c.counters(ctx, p) }
	for _, test := range []struct {
		compare         func() error
		from, to, found string
	}{
		{discover, `switch-2-2`, "switch-x", "only ibnetdiscover"},
		{discover, `(?m)^\[5\].*\n`, "", "only ibkit"},
		{path, `\bsl\.+\w+`, "sl....0xF", `saquery "0xF"`},
		{path, `(?s).*`, "", "no fields"},
		{counters, `(SymbolErrorCounter:\.+)7`, "${1}8", "SymbolErrorCounter: ibkit read 7 and then 7"},
		{counters, `(PortRcvPkts:\.+)\d+`, "${1}0", "PortRcvPkts"},
		{counters, `(?m)^\w`, "X", "none of our counters"},
	} {
		tamper = func(text string) string { return regexp.MustCompile(test.from).ReplaceAllString(text, test.to) }
		if err := test.compare(); err == nil || !strings.Contains(err.Error(), test.found) {
			t.Errorf("with %s as %q: got %v", test.from, test.to, err)
		}
	}
}

func TestOnlyReads(t *testing.T) {
	fabric := sim.Demo()
	log := fabric.Record()
	c := newComparison(t, fabric.Attach(), nil)
	_, err := c.client.Do(t.Context(), &ibmad.Request{
		To: ibmad.Endpoint{LID: 1}, Class: ibmad.ClassPMA, ClassVersion: 1, Method: ibmad.MethodSet, Attribute: 0x12,
	})
	if err == nil || len(log.Requests()) > 0 {
		t.Errorf("a Set got through: %v", err)
	}
}
