package qos_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// In the texts of the traps, | is a newline. The path is from the first host to the last.

func ulps(entries string) string { return "qos-ulps|" + entries + "|default : 0|end-qos-ulps|" }

// defaultLevel has its fields from line 4.
func defaultLevel(fields string) string {
	return "qos-levels|qos-level|name: default|" + fields + "|end-qos-level|end-qos-levels|"
}

// fromGroup gives SL 3 to what a group sends. The group's members start at line 4.
func fromGroup(members string) string {
	return "port-groups|port-group|name: g|" + members + "|end-port-group|end-port-groups|" + toSL3("source: g")
}

// toSL3 is a rule with its criteria from line 3.
func toSL3(criteria string) string {
	return "qos-match-rules|qos-match-rule|" + criteria + "|qos-level-name: three|end-qos-match-rule|end-qos-match-rules|" +
		"qos-levels|qos-level|name: three|sl: 3|end-qos-level|end-qos-levels|qos-ulps|default : 0|end-qos-ulps|"
}

func setup(scope string) string {
	return "qos-setup|sl2vl-tables|sl2vl-scope|" + scope + "|end-sl2vl-scope|end-sl2vl-tables|end-qos-setup|" + ulps("rds : 1")
}

const sixteenVLs = "sl2vl-table: 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"

// trapPartitions has one partition with a single full member.
const trapPartitions = "Default=0x7fff : ALL=full;|lonely=0x20 : ALL, FIRST=full;|"

var traps = []struct {
	name, policy, partitions string
	findings                 string // the kind and line of each that is no note
	says                     string
	sl                       string // as OpenSM gives it
}{
	{name: "clean", policy: fromGroup(`port-name: "NAME/P1"`), sl: "3"},
	{name: "on one line", policy: "qos-levels qos-level sl: 2 name: default end-qos-level end-qos-levels", sl: "2"},
	{name: "a list over two lines", policy: fromGroup("port-guid: LAST,|FIRST"), sl: "3"},
	{name: "a keyword in quotes and in use",
		policy: strings.ReplaceAll(toSL3("use: a qos-level, sl: 1"), "three", `"my-qos-level1"`),
		sl:     "3"},
	{name: "a CR that OpenSM trims", policy: "# from Windows\r|" + defaultLevel("use:\rall\r|sl: 2"), sl: "2"},

	{name: "CRLF", policy: strings.ReplaceAll(defaultLevel("sl: 2"), "|", "\r|"), findings: "discarded 1", says: "CRLF"},
	{name: "byte order mark", policy: "\ufeff" + defaultLevel("sl: 2"), findings: "discarded 1", says: "byte order mark"},
	{name: "last comment", policy: defaultLevel("sl: 2") + "# end", findings: "discarded 7", says: "no newline"},
	{name: "empty", policy: "# nothing yet|", findings: "discarded 0", says: "no default level", sl: "0"},
	{name: "no default", policy: "qos-ulps|any, source-port-guid FIRST : 3|end-qos-ulps|",
		findings: "discarded 0", says: "no default level", sl: "0"},
	{name: "MTU in bytes", policy: defaultLevel("sl: 2|mtu-limit: 2048"), findings: "discarded 5", says: "4 for 2048", sl: "0"},
	{name: "rate in Gb/s", policy: defaultLevel("sl: 2|rate-limit: 100"), findings: "discarded 5", says: "write 16", sl: "0"},
	{name: "keyword in a name", policy: strings.ReplaceAll(toSL3("qos-class: 1"), "three", "my-qos-level1"),
		findings: "discarded 4, discarded 9", says: `keyword "qos-level"`, sl: "0"},
	{name: "empty use", policy: defaultLevel("use:|sl: 2"), findings: "discarded 4", says: "lacks its value", sl: "0"},
	{name: "first field with no colon", policy: toSL3("qos-class 1"), findings: "discarded 3", says: "no colon", sl: "0"},
	{name: "no colon after a name", policy: defaultLevel("sl 2"), findings: "discarded 4", says: "no colon", sl: "0"},
	{name: "capitals", policy: defaultLevel("SL: 2"), findings: "discarded 4", says: "capitals", sl: "0"},
	{name: "no such port", policy: fromGroup(`port-name: "NAME/P2"`), findings: "discarded 4", says: "no port 2", sl: "0"},
	{name: "not a port name", policy: fromGroup("port-name: oak"), findings: "discarded 4", says: "not a port name", sl: "0"},
	{name: "GUID with no 0x", policy: fromGroup("port-guid: 0002c90300001234"), findings: "discarded 4", says: "with 0x", sl: "0"},
	{name: "ipoib on no partition", policy: ulps("ipoib, pkey 0x30 : 1"), findings: "discarded 2", says: "does not exist", sl: "0"},
	{name: "ipoib with one full member", policy: ulps("ipoib, pkey 0x20 : 1"),
		findings: "discarded 2", says: "two full members", sl: "0"},
	{name: "ULP with SL 16", policy: ulps("rds : 16"), findings: "discarded 2", says: "no SL 16", sl: "0"},
	{name: "ULP with a service ID for a port", policy: ulps("iser, port-num 0x10603db : 1"),
		findings: "discarded 2", says: "no port", sl: "0"},
	{name: "two errors", policy: ulps("lustre : 1|rds 2"), findings: "discarded 2, discarded 3", sl: "0"},
	{name: "empty section", policy: "port-groups|end-port-groups|" + defaultLevel("sl: 2"),
		findings: "discarded 1", says: "is empty", sl: "0"},
	{name: "not closed", policy: "qos-ulps|default : 2|qos-levels|end-qos-levels|",
		findings: "discarded 1", says: "end-qos-ulps", sl: "0"},
	{name: "no section", policy: "qos-level|name: default|sl: 2|end-qos-level|",
		findings: "discarded 1", says: "inside qos-levels", sl: "0"},
	{name: "no SL", policy: defaultLevel("mtu-limit: 4"), findings: "discarded 2", says: `no "sl:"`, sl: "0"},
	{name: "two SLs", policy: defaultLevel("sl: 1|sl: 2"), findings: "discarded 5", says: "line 4", sl: "0"},
	{name: "no such group", policy: toSL3("source: nobody"), findings: "discarded 3", says: "no port-group", sl: "0"},
	{name: "a prompt", policy: "$ cat qos-policy.conf|" + defaultLevel("sl: 2"),
		findings: "discarded 1", says: "Put # before", sl: "0"},
	{name: "no-break space", policy: ulps("\u00a0\u00a0rds : 1"), findings: "discarded 2", says: "U+00A0", sl: "0"},
	{name: "a short table in qos-setup", policy: setup("group: g|sl2vl-table: 0,1"),
		findings: "discarded 5, misread 3", says: "16 VLs", sl: "0"},

	{name: "spaces in a port name", policy: fromGroup("port-name: NAME/P1"), findings: "misread 4", says: "drops spaces", sl: "0"},
	{
		name: "a line joins use", policy: "port-groups|port-group|name: g|port-guid: LAST|end-port-group|end-port-groups|" +
			toSL3("use: storage|source g"),
		findings: "misread 10", says: `adds it to the text of "use:"`, sl: "3",
	},
	{name: "an open quote", policy: toSL3(`use: 19" racks|qos-class: 1|# 42" racks`), findings: "misread 3", says: "quote", sl: "3"},
	{name: "unknown port name", policy: fromGroup(`port-name: "oak mlx5_0/P1"`),
		findings: "unmatched 4", says: "no node has", sl: "0"},
	{name: "unknown partition", policy: fromGroup("partition: Lonely"),
		findings: "unmatched 4", says: "no partition called", sl: "0"},
	{name: "limited members count", policy: fromGroup("partition: lonely"),
		partitions: "Default=0x7fff : ALL=full;|lonely=0x20 : ALL;|", sl: "3"},
	{name: "node GUID", policy: fromGroup("port-guid: NODE"), findings: "unmatched 4", says: "GUID of the node", sl: "0"},
	{name: "either end", policy: ulps("any, source-target-port-guid FIRST : 3"), findings: "misread 2", says: "both ends", sl: "0"},
	{name: "default overrides a partition", policy: ulps("rds : 1"), partitions: "Default=0x7fff, sl=4 : ALL=full;|",
		findings: "misread 3", says: "sl=4", sl: "0"},
	{name: "a partition's SL with no policy", policy: "|", partitions: "Default=0x7fff, sl=4 : ALL=full;|",
		findings: "discarded 0", sl: "4"},
	{name: "octal", policy: defaultLevel("sl: 010"), findings: "misread 4", says: "for 8", sl: "8"},
	{name: "not even octal", policy: defaultLevel("sl: 09"), findings: "misread 4", says: "for 0", sl: "0"},
	{name: "SL 258", policy: defaultLevel("sl: 258"), findings: "misread 4", says: "for 2", sl: "2"},
	{name: "SL 16", policy: defaultLevel("sl: 16"), findings: "no-path 4", says: "no SL 16", sl: "none"},
	{name: "a level's missing partition", policy: defaultLevel("sl: 1|pkey: 0x30"),
		findings: "no-path 5", says: "0x0030", sl: "none"},
	{name: "two levels of one name", policy: defaultLevel("sl: 1") + defaultLevel("sl: 2"),
		findings: "misread 9", says: "earlier one", sl: "1"},
	{name: "a level before a ULP default", policy: defaultLevel("sl: 1") + ulps("rds : 2"),
		findings: "misread 9", says: "ignores this default", sl: "1"},
	{name: "a hidden rule", policy: ulps("any, source-port-guid FIRST,LAST : 1|any, source-port-guid FIRST : 2"),
		findings: "unmatched 3", says: "line 2", sl: "1"},
	{name: "path-bits", policy: defaultLevel("sl: 1|path-bits: 2,4"), findings: "misread 5", says: "ignores path-bits", sl: "1"},
	{name: "qos-setup", policy: setup("group: g|from: *|to: 1-3|" + sixteenVLs),
		findings: "misread 3", says: "ignores all of qos-setup", sl: "0"},
}

func trapSubnet() (subnet *smp.Subnet, query qos.Query, fill *strings.Replacer) {
	subnet = sim.FatTree(2, 4)
	hosts := slices.Collect(subnet.Hosts())
	first, last := hosts[0].Port(1), hosts[1].Port(1)
	return subnet, qos.Query{Source: first, Destination: last}, strings.NewReplacer("|", "\n",
		"FIRST", first.GUID.String(), "LAST", last.GUID.String(),
		"NODE", first.Node.GUID.String(), "NAME", string(first.Node.Description))
}

func faults(findings []qos.PolicyFinding) string {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f qos.PolicyFinding) bool { return f.Severity == qos.Note })
	return strings.Join(lists.Map(findings, func(f qos.PolicyFinding) string { return fmt.Sprint(f.Kind, " ", f.Line) }), ", ")
}

func slOf(path string) string {
	sl, _, _ := strings.Cut(strings.TrimPrefix(path, "SL "), ",")
	return sl
}

func TestTraps(t *testing.T) {
	for _, c := range traps {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			topology, query, fill := trapSubnet()
			policy, partitions := fill.Replace(c.policy), fill.Replace(c.partitions)
			if partitions == "" {
				partitions = fill.Replace(trapPartitions)
			}
			f := must(qos.CheckPolicy(readPolicy(policy), topology, qos.WithPartitions(readPartitions(partitions))))
			if faults(f.Findings) != c.findings || !strings.Contains(f.String(), c.says) || f.OK() != (c.findings == "") {
				t.Errorf("want %q and %q:\n%v\n%s", c.findings, c.says, f, policy)
			}
			// A file that only has to be saved otherwise is forecast as the clean one, with its SL 2.
			ours, theirs := c.sl, c.sl
			if c.sl == "" {
				ours, theirs = "2", "0"
			}
			if got := slOf(predicted(f, query)); got != ours {
				t.Errorf("predicted SL %s, want %s", got, ours)
			}

			m := managed{Fabric: testutil.StartIBSim(t, topology).Fabric}
			m.sm = m.StartOpenSM(t, "-Q", "-Y", testutil.WriteFile(t, "policy", policy),
				"-P", testutil.WriteFile(t, "partitions", partitions))
			subnet := m.Discover(t)
			query = qos.Query{Source: must(subnet.Own(query.Source)), Destination: must(subnet.Own(query.Destination))}
			if got := slOf(m.saquery(t, query)); got != theirs || m.discarded() != f.Discarded {
				t.Errorf("OpenSM gives SL %s, want %s; it discards the file: %v\n%s", got, theirs, m.discarded(), m.sm.Log())
			}
		})
	}
}
