package query_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

var fieldLine = regexp.MustCompile(`(?m)^\s*([\w /]+?):?\.+(.*)$`)

// words has the tools' words for what we put otherwise.
var words = map[string]string{
	"false": "0", "true": "1", "channel adapter": "ca", "<not displayed>": "0", "master": "3", "1x or 4x": "1x,4x",
	"1x or 4x or 8x or 12x or 2x": "1x,2x,4x,8x,12x",
	"10.0 gbps":                   "4", "2.5 gbps or 5.0 gbps or 10.0 gbps": "7",
	"2.5 gbps": "1", "no extended speed": "0", "53.125 gbps": "4", "14.0625 gbps or 25.78125 gbps or 53.125 gbps": "7",
}

func normal(value string) string {
	value = strings.ToLower(strings.TrimSpace(value))
	if n, err := strconv.ParseUint(value, 0, 64); err == nil {
		return fmt.Sprint(n)
	}
	if word, ok := words[value]; ok {
		return word
	}
	return value
}

// fields returns the values of the lines whose names do not match skip.
func fields(skip string) func(string) []string {
	return func(output string) (values []string) {
		for _, line := range fieldLine.FindAllStringSubmatch(output, -1) {
			if skip == "" || !regexp.MustCompile(skip).MatchString(line[1]) {
				values = append(values, normal(line[2]))
			}
		}
		return values
	}
}

// numbers returns the numbers in the pattern's group, wherever it matches.
func numbers(pattern string) func(string) []string {
	return func(output string) (values []string) {
		for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(output, -1) {
			for _, number := range regexp.MustCompile(`0x[0-9a-fA-F]+|\d+`).FindAllString(match[1], -1) {
				values = append(values, normal(number))
			}
		}
		return values
	}
}

func TestAsTheToolsGiveIt(t *testing.T) {
	subnet := sim.FatTree(4, 8)
	fabric := testutil.StartIBSim(t, subnet)
	fabric.StartOpenSM(t, "-Q")
	subnet = fabric.Discover(t)
	leaf := subnet.Origin.Peer.Node
	host := leaf.Port(2).Peer
	for counter, n := range map[string]int{"PortCounters.SymbolErrorCounter": 7, "PortCounters.PortXmitWait": 70000,
		"PortRcvErrorDetails.PortLoopingErrors": 9, "PortXmitDiscardDetails.PortInactiveDiscards": 11} {
		fabric.Console(t, `PerformanceSet "%s"[3] %s=%d`, testutil.NodeID(leaf), counter, n)
	}
	names := strings.NewReplacer("LEAF", leaf.Port(0).LID().String(), "HOST", host.LID().String(), "GUID", host.GUID.String(),
		"SELF", subnet.Origin.LID().String())

	all := fields("")
	for _, test := range []struct {
		ours, theirs         string
		readOurs, readTheirs func(string) []string
	}{
		{"ni HOST", "smpquery ni HOST", all, all},
		{"-G NodeInfo GUID", "smpquery -G NodeInfo GUID", all, all},
		{"-D nd 0,1", "smpquery -D nd 0,1", all, all},
		{"si leaf-01", "smpquery si LEAF", all, all},
		{"pi HOST", "smpquery pi HOST", fields("Ext2"), all},
		{"pi LEAF 2", "smpquery pi LEAF 2", fields("Ext2"), all},
		{"mepi LEAF 2", "smpquery mepi LEAF 2", all, all},
		{"pkeys HOST", "smpquery pkeys HOST", numbers(`^PKeys:(.*)`), numbers(`^ +\d+:(.*)`)},
		{"pkeys LEAF 2", "smpquery pkeys LEAF 2", numbers(`^PKeys:(.*)`), numbers(`^ +\d+:(.*)`)},
		{"sl2vl LEAF 2", "smpquery sl2vl LEAF 2", numbers(`^(?:InPort|OutPort|VLs):(.*)`), numbers(`^ports:(.*)`)},
		{"vlarb HOST", "smpquery vlarb HOST", weights, numbers(`^WEIGHT:(.*)`)},
		{"gi HOST", "smpquery gi HOST", numbers(`^GUIDs:(.*)`), numbers(`^ +\d+:(.*)`)},

		{"nr HOST", "saquery NR HOST", all, fields("reserved")},
		{"pir LEAF/0", "saquery PIR LEAF/0", fields("Ext2"), all},
		{"lr LEAF", "saquery LR LEAF", all, all},
		{"swir LEAF", "saquery SWIR LEAF", fields("Life|State|SL2VL|bound|Enhanced"), fields("Life|flags")},
		{"smir", "saquery SMIR", fields("Count"), fields("Count")},
		{"pr SELF/HOST", "saquery PR --slid SELF --dlid HOST",
			fields("^(Raw|Flow|Hop|Rev|Num|MTU|Rate|Packet)"), fields("hop|num|mtu|rate|life|resv")},
		{"mcmr", "saquery MCMR", fields("MTU|Rate|Packet"), fields("mtu|rate|life")},
		{"lftr LEAF/0", "saquery LFTR LEAF/0", numbers(`^Ports:(.*)`), numbers(`^\t+\d+\t(.*)`)},
		{"slvlr LEAF/0/2", "saquery SL2VL LEAF/0/2",
			numbers(`^(?:InPort|OutPort|VLs):(.*)`), numbers(`^\t+(?:InPort|OutPort|VL:)(.*)`)},
		{"pktr HOST//0 --smkey 1", "saquery PKTR HOST//0 --smkey 1", numbers(`^PKeys:(.*)`), numbers(`^\t+(0x.*)`)},
		{"gir HOST/0", "saquery GIR HOST/0", numbers(`^GUIDs:(.*)`), numbers(`GUID \d\.+(.*)`)},

		// Traffic counters move with each MAD, and perfquery gives VL15Dropped as QP1Dropped.
		{"pc LEAF 3", "perfquery LEAF 3", fields("Data|Pkts|QP1"), fields("Data|Pkts|QP1")},
		{"pc HOST", "perfquery HOST 1", fields("Data|Pkts|QP1"), fields("Data|Pkts|QP1")},
		{"rcverr LEAF 3", "perfquery -E LEAF 3", all, all},
		{"xmtdisc LEAF 3", "perfquery -D LEAF 3", all, all},
		{"extended LEAF 7", "perfquery -x LEAF 7", numbers(`^Port(?:Select|\w*(?:Data|Pkts)):(.*)`), numbers(`^Port\w+:(.*)`)},
		{"vlxmitcounters LEAF 3", "perfquery --vlxmitcounters LEAF 3", numbers(`^\w+:(.*)`), all},
	} {
		t.Run(test.ours, func(t *testing.T) {
			tool := strings.Fields(names.Replace(test.theirs))
			ours := fabric.RunCommand(t, "query", strings.Fields(names.Replace(test.ours))...)
			theirs := fabric.RunTool(t, tool[0], tool[1:]...)
			got, want := test.readOurs(ours.Stdout), test.readTheirs(theirs.Stdout)
			if ours.Exit != 0 || len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("exit %d %s\n got %q\nwant %q", ours.Exit, ours.Stderr, got, want)
			}
		})
	}
	t.Run("a cut table", func(t *testing.T) {
		result := fabric.RunCommand(t, "query", "nr")
		if result.Exit != 2 || !strings.Contains(result.Stderr, "cut short") || strings.Count(result.Stdout, "# NodeRecord") != 1 {
			t.Errorf("%+v", result)
		}
	})
}

// weights returns the first eight of each block: as many as ibsim's ports have.
func weights(output string) (values []string) {
	for block := range slices.Chunk(numbers(`^Entries:(.*)`)(output), 64) {
		for i := range 8 {
			values = append(values, block[2*i+1])
		}
	}
	return values
}

func demo(t *testing.T, args ...string) testutil.Result {
	t.Helper()
	return testutil.RunCommand(t, "query", append([]string{"--demo"}, args...)...)
}

func TestEveryQueryAnswersInTextAndJSON(t *testing.T) {
	names, _, _ := strings.Cut(demo(t, "--help").Stdout, "Examples:")
	listed := regexp.MustCompile(`(?m)^  (\w+)(?:, (\w+))* *(ADDRESS)?( \[PORT)?`).FindAllStringSubmatch(names, -1)
	if len(listed) < 40 {
		t.Fatalf("the help lists %d queries", len(listed))
	}
	for _, query := range listed {
		args := []string{"--smkey", "1"}
		switch {
		case query[1] == "SMInfo":
			args = append(args, "1")
		case query[4] != "":
			args = append(args, "leaf-01", "1")
		case query[3] != "":
			args = append(args, "leaf-01")
		}
		text := demo(t, append([]string{query[1]}, args...)...)
		lines := demo(t, append([]string{cmp.Or(query[2], query[1]), "--json"}, args...)...)
		records := strings.Count(text.Stdout, "# ")
		mayBeEmpty := query[1] == "MFTRecord" || query[1] == "ServiceRecord" || query[1] == "InformInfoRecord"
		if text.Exit != 0 || lines.Exit != 0 || records != strings.Count(lines.Stdout, "\n") || records == 0 && !mayBeEmpty {
			t.Errorf("%s: %d records; %s%s", query[1], records, text.Stderr, lines.Stderr)
		}
		for line := range strings.Lines(lines.Stdout) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%s: %s", query[1], line)
			}
		}
	}
}

func TestArguments(t *testing.T) {
	nameMap := testutil.WriteFile(t, "names", fmt.Sprintf("%v \"rack 7\"\n", sim.Demo().Node("leaf-02").GUID))
	for _, test := range []struct {
		args []string
		exit int
		want string
	}{
		{[]string{"nd", "rack 7", "--node-name-map", nameMap}, 0, "leaf-02"},
		{[]string{"pir", "17", "port=0", "--json"}, 0, `{"EndPortLID":17,"Port":0,`},
		{[]string{"pir", "state=DOWN", "--json"}, 0, `"State":"Down"`},
		{[]string{"pr", "/3", "mtuselector=greater", "mtu=1024", "--json"}, 0, `"DLID":3,"SLID":1,`},
		{[]string{"smir", "--smkey", "1"}, 0, "SMKey:...........................hidden"},
		{[]string{"smir", "--smkey", "1", "--json"}, 0, `"SMKey":"hidden"`},
		{[]string{"lftblock", "leaf-01", "0"}, 0, "Ports:...........................255 1 2 "},
		{[]string{"lftblock", "leaf-01", "0x100000000"}, 2, "not a modifier"},
		{[]string{"device", "leaf-03", "6"}, 0,
			"Port 6\n  Status:........................bad signal\n  BitErrorRate:..................raw 4e-04, effective 2e-09,"},
		{[]string{"device", "leaf-03"}, 0, "received light on lane 2 is -11.5 dBm"},
		{[]string{"device", "11", "--json"}, 0, `"Firmware":{"Version":"20.31.1014"`},
		{[]string{"device", "leaf-03", "9"}, 2, "not the address of a port 9"},
		{[]string{"pkeys", "7", "2"}, 2, "not the address of a port 2"},
		{[]string{"device", "1", "--vs-key", "s3cret"}, 2, "--vs-key: a key is"},
		{[]string{"pc", "1", "--pm-key", "s3cret"}, 2, "--pm-key: a key is"},
		{nil, 2, "name what to ask for"},
		{[]string{"frob"}, 2, `no query "frob"`},
		{[]string{"ni"}, 2, "takes ADDRESS"},
		{[]string{"ni", "0"}, 2, "no port can have LID 0"},
		{[]string{"ni", "nobody"}, 2, `"nobody" is not the LID, GUID or name of a port`},
		{[]string{"counters", "leaf-03"}, 2, "name a port of the switch"},
		{[]string{"nd", "host-007.example.org"}, 0, "host-007 mlx5_0"},
		{[]string{"nd", "leaf-01.example.org"}, 2, "is not the LID"},
		{[]string{"nd", "host-007"}, 0, "host-007 mlx5_0"},
		{[]string{"nd", "HOST-007[1]"}, 0, "host-007 mlx5_0"},
		{[]string{"nd", "leaf-02[3]"}, 0, "leaf-02"},
		{[]string{"nd", sim.Demo().Node("host-007 mlx5_0").GUID.String()}, 0, "host-007 mlx5_0"},
		{[]string{"counters", "leaf-03[6]"}, 0, "1274"},
		{[]string{"counters", "leaf-03[6]", "6"}, 2, "not both"},
		{[]string{"pr", "1/999"}, 1, "no such path"},
		{[]string{"nr", "999"}, 1, "no such record"},
		{[]string{"ni", "-G", "0"}, 2, "no such record"},
		{[]string{"pi", "1", "256"}, 2, "not a port number"},
		{[]string{"pc", "-D", "0"}, 2, "for SMPs only"},
		{[]string{"pc", "999", "1"}, 2, "no path to LID 999"},
		{[]string{"nr", "colour=red"}, 2, `no field "colour"`},
		{[]string{"nr", "lid=70000"}, 2, "lid: not a value"},
		{[]string{"swir", "enhancedport0=true"}, 2, "cannot select by enhancedport0"},
		{[]string{"nr", "--smkey", "s3cret"}, 2, "a key is a 64-bit number"},
		{[]string{"pir", "mkey=s3cret"}, 2, "mkey: not a value"},
	} {
		result := demo(t, test.args...)
		if output := result.Stdout + result.Stderr; result.Exit != test.exit ||
			!strings.Contains(output, test.want) || strings.Contains(output, "s3cret") {
			t.Errorf("%q: %+v", test.args, result)
		}
	}
}
