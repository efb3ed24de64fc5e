package dump_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// withHosts puts the port GUIDs of a subnet's hosts in place of H1, H2 and so on.
func withHosts(subnet *smp.Subnet, text string) string {
	for i, host := range slices.Collect(subnet.Hosts()) {
		guid := host.Port(1).GUID
		text = strings.NewReplacer(fmt.Sprint("H", i+1), guid.String(), fmt.Sprint("D", i+1), fmt.Sprint(uint64(guid))).Replace(text)
	}
	return text
}

func readPartitions(tb testing.TB, text string) *dump.PartitionConf {
	tb.Helper()
	conf, _, err := dump.ReadPartitions(strings.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return conf
}

func partitionDifferences(t *testing.T, conf *dump.PartitionConf, subnet *smp.Subnet, tables smp.PKeyTables) (texts []string) {
	t.Helper()
	differences, err := conf.Compare(subnet, tables)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range differences {
		texts = append(texts, d.String())
	}
	return texts
}

const everyPartitionForm = `# all that the grammar has
Default , ipoib, rate=6, mtu=5, scope=2, scope=5 :
	mgid=ff12:401b::707,sl=1 # a group
	mgid=ff12::1,sl=1,Q_Key=0xDEADBEEF,rate=3,mtu=2
	ALL_SWITCHES=full, H2=both;
auto : H2, H3=f ;  second:H4=limi;auto:H5=full;
0x30,def=full : H2,D3,
	H4=limited,   # not this one
	H5=FULL, H6=
	H7 , NONE ;
again = 0x8030 : H2 ;
first=0x40,indx0,defmember=both: H3, H4, SELF;
first=0x40: H4=full;
=0100, i: ALL_C=full, ALL_ROUTERS, A, ALL_S=b, S=full;
empty=0x50:;
wide=0x10060: H8=full
`

func randomPartitions(seed uint64) string {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var text strings.Builder
	for range 12 {
		text.WriteString(pick("a=0x11", "b=0x8012", "a", "0x13", "c = 20", "Default", "d=0x7fff") + pick("", "", ",indx0") +
			pick("", ",defmember=full", ", defmember = both") + ":")
		for range r.IntN(6) {
			text.WriteString(pick("H2", "H3", "H4", "H5", "H6", "ALL", "ALL_CAS", "ALL_SWITCHES") +
				pick("", "=full", "=limited", "=both") + pick(",", ",\n", "\n"))
		}
		text.WriteString("SELF=full;\n")
	}
	return "a=0x11: H8;\n" + text.String()
}

func TestPartitionsAreWhatOpenSMPrograms(t *testing.T) {
	files := []string{everyPartitionForm, "one=1: H2=full, H3;\n", randomPartitions(1), randomPartitions(2), randomPartitions(3)}
	for i, text := range files {
		for _, options := range []string{"", "allow_both_pkeys TRUE\n"} {
			t.Run(fmt.Sprint(i, options), func(t *testing.T) {
				topology := sim.FatTree(8, 4)
				text := withHosts(topology, text)
				var fabric testutil.Fabric
				args := []string{"-P", testutil.WriteFile(t, "partitions.conf", text)}
				if i%2 == 0 {
					ibsim := testutil.StartIBSim(t, topology)
					ibsim.StartOpenSMIn(t, t.TempDir(), options, args...)
					fabric = ibsim.Fabric
				} else {
					ours := sim.New(topology)
					ours.Unconfigure()
					fabric = testutil.Serve(t, ours)
					fabric.StartOpenSMIn(t, t.TempDir(), options, args...)
				}
				subnet, client := fabric.Discover(t), fabric.Client(t)
				tables, err := smp.ReadPKeyTables(t.Context(), client, subnet)
				if err != nil {
					t.Fatal(err)
				}
				if got := partitionDifferences(t, readPartitions(t, text), subnet, tables); got != nil {
					t.Errorf("%s\n%s", text, strings.Join(got, "\n"))
				}
				// Each host differs from another file, and so does the switch port of its cable.
				if got := partitionDifferences(t, readPartitions(t, "x=0x777: ALL_CAS;\n"+text), subnet, tables); len(got) != 2*8 {
					t.Errorf("with one more partition:\n%s", strings.Join(got, "\n"))
				}
				if i < 2 {
					checkSharedAgainstPaths(t, client, subnet, tables)
				}
			})
		}
	}
}

// The files that are warned about do lose their partitions in OpenSM.
func TestOpenSMMisreadsWhatIsWarnedAbout(t *testing.T) {
	for _, text := range []string{
		"a=1: ALL;\r\n", "\ufeff# ours\na=1: ALL;\n", "a=1:\nH2, H3\n;\n",
		"a=1: H2\nmgid=ff12::1;\n", "a=1:" + strings.Repeat(" ", 4080) + "H3;\n",
	} {
		topology := sim.FatTree(8, 4)
		text = withHosts(topology, text)
		fabric := testutil.StartIBSim(t, topology)
		fabric.StartOpenSM(t, "-P", testutil.WriteFile(t, "partitions.conf", text))
		subnet := fabric.Discover(t)
		tables, _ := smp.ReadPKeyTables(t.Context(), fabric.Client(t), subnet)
		conf, warnings, err := dump.ReadPartitions(strings.NewReader(text))
		if err != nil || warnings == nil || partitionDifferences(t, conf, subnet, tables) == nil {
			t.Errorf("%.60q: %v, %v, %d partitions", text, warnings, err, len(tables.Partitions()))
		}
	}
}

// Two hosts can talk exactly if the SA has a path between them.
func checkSharedAgainstPaths(t *testing.T, client *ibmad.Client, subnet *smp.Subnet, tables smp.PKeyTables) {
	t.Helper()
	for a := range subnet.Hosts() {
		for b := range subnet.Hosts() {
			if a == b {
				continue
			}
			shared, err := tables.Shared(a.Port(1), b.Port(1))
			path, pathErr := sa.Get(t.Context(), client, &sa.PathRecord{SLID: a.Port(1).LID(), DLID: b.Port(1).LID()})
			if err != nil || pathErr == nil && !slices.Contains(shared, path.PKey.Partition()) ||
				pathErr != nil && (shared != nil || !errors.Is(pathErr, sa.StatusNoRecords)) {
				t.Errorf("%v and %v share %v, %v; the SA says %v, %v", a, b, shared, err, path.PKey, pathErr)
			}
		}
	}
}

func TestPartitionSettings(t *testing.T) {
	got := readPartitions(t,
		"Default,ipoib,rate=6,m=5,scope=2,s=5,sl=3,Q_Key=7,TClass=8,FlowLabel=9:\nmgid=ff12::1,sl=1\nSELF;").Definitions
	settings := dump.GroupSettings{MTU: 5, Rate: 6, SL: 3, QKey: 7, TrafficClass: 8, FlowLabel: 9, Scopes: 1<<2 | 1<<5}
	group := dump.PartitionGroup{MGID: ibmad.NewGID(0xff12<<48, 1), GroupSettings: settings}
	group.SL, group.TrafficClass = 1, 0
	want := []dump.PartitionDefinition{{
		Name: "Default", PKey: 0x7fff, IPoIB: true, GroupSettings: settings, Line: 1, Groups: []dump.PartitionGroup{group},
		Members: []dump.PartitionMember{{Set: dump.ManagerPort, Membership: smp.LimitedMember, Line: 3}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestBadPartitions(t *testing.T) {
	for _, test := range []struct{ file, warning, err string }{
		{file: "# nothing\n", err: "partitions.conf"},
		{file: "a=1\n: ALL;", err: "line 1: want a definition"},
		{file: "a=1: ALL;;", err: "line 1: want a definition"},
		{file: "a=one: ALL;", err: `line 1: the P_Key "one" is not a number`},
		{file: "a=1: ALL\nb=2: ALL;", err: "line 2: \"b\" is not a port GUID: does the definition before it lack its semicolon"},
		{file: "a=1: all;", err: "upper case"},
		{file: "a=1: 0x1 0x2;", err: "commas between"},
		{file: "a=1: 0002c90300000011;", err: "want 0x"},
		{file: "a=1: 0;", err: "not a port GUID"},
		{file: strings.Repeat("a=1: ALL;\n", 513), err: "line 513: more than"},
		{file: strings.Repeat(":;\n", 0x7fff), err: "line 32767: no P_Key is left"},
		{file: "a=1: ALL=Full;", warning: `line 1: OpenSM takes "Full" for limited`},
		{file: "a=1,IPoIB: ALL;", warning: `ignores the flag "IPoIB"`},
		{file: "a=1,mtu=4096: ALL;", warning: "mtu is out of range"},
		{file: "a=1: mgid=ff12::1, ALL;", warning: "a line of their own"},
		{file: "a=1: mgid=fe80::1\nALL;", warning: "not a multicast GID"},
		{file: "a: ALL;", warning: "gives it 0x0001"},
		{file: "a=1: 0x12", warning: "cut short"},
		{file: "a=1: ALL;\r\nb=2: ALL;\r\n", warning: "line 1: lines end in CRLF"},
		{file: "a=1:\nALL\n;", warning: "line 3: OpenSM reads past a semicolon"},
		{file: "a=1:" + strings.Repeat("0x1,", 1100) + ";", warning: "breaks a line"},
	} {
		conf, warnings, err := dump.ReadPartitions(strings.NewReader(test.file))
		if (err != nil) != (test.err != "") || (conf == nil) != (err != nil) || !strings.Contains(fmt.Sprint(err), test.err) ||
			err == nil && (len(warnings) != 1 || !strings.Contains(warnings[0].Error(), test.warning)) {
			t.Errorf("%.60q gave %v, %v", test.file, warnings, err)
		}
	}
}

func TestPartitionDifferences(t *testing.T) {
	subnet := sim.FatTree(8, 4)
	for port := range subnet.EndPorts() {
		port.Info.SMLID = 0
	}
	host := subnet.Nodes[1].Port(1)
	conf := readPartitions(t, fmt.Sprintf("Default: ALL=full;\nblue=0x10, indx0: %v=full;\nred=0x20: 0x99, %v;",
		host.GUID, host.Node.GUID))
	if _, err := conf.Compare(subnet, nil); err == nil {
		t.Error("guessed the manager's port")
	}
	conf.Manager = subnet.Origin.GUID
	host.Peer.Node.Switch.InboundEnforcementCap = true
	var uplink *smp.Port
	for port := range host.Peer.Node.Ports() {
		if port.Peer != nil && port.Peer.Node.Type == smp.Switch {
			uplink = port
		}
	}
	unknown := partitionDifferences(t, conf, subnet, nil)
	if len(unknown) != 2 || !strings.HasSuffix(unknown[0], `99 of partition 0x0020 "red" is not a port of the subnet (line 3)`) ||
		!strings.Contains(unknown[1], "has the port GUID "+host.GUID.String()) {
		t.Errorf("got %q", unknown)
	}
	keys := func(keys ...ibmad.PKey) []ibmad.PKey { return keys }
	for _, test := range []struct {
		port  *smp.Port
		table smp.PKeyTable
		want  string
	}{
		{host, smp.PKeyTable{Keys: keys(0x8010, 0, 0x8000, 0xffff)}, ""},
		{host, smp.PKeyTable{Keys: keys(0xffff, 0x8010)}, `its P_Key table should start with partition 0x0010 "blue" (line 2)`},
		{host, smp.PKeyTable{Keys: keys(0x0010, 0xffff)},
			`its membership of partition 0x0010 "blue" is limited, and should be full (line 2)`},
		{host, smp.PKeyTable{Keys: keys(0x8010, 0xffff, 0x8077)}, "its membership of partition 0x0077 is full, and should be none"},
		{host.Peer, smp.PKeyTable{Keys: keys(0xffff, 0x8010), Inbound: true}, ""},
		{host.Peer, smp.PKeyTable{Keys: keys(0xffff), Outbound: true},
			`its membership of partition 0x0010 "blue" is none, and should be full (line 2)`},
		{host.Peer, smp.PKeyTable{Keys: keys(0xffff)}, "it does not enforce partitions"},
		{host.Peer, smp.PKeyTable{}, ""},
		{uplink, smp.PKeyTable{Keys: keys(0xffff)}, ""},
		{uplink, smp.PKeyTable{Keys: keys(0xffff), Inbound: true}, "it enforces partitions on a link between switches"},
	} {
		got := strings.Join(partitionDifferences(t, conf, subnet, smp.PKeyTables{test.port: test.table})[2:], "\n")
		if strings.TrimPrefix(got, test.port.String()+": ") != test.want {
			t.Errorf("%v with %+v: %s", test.port, test.table, got)
		}
	}
}

func FuzzReadPartitions(f *testing.F) {
	subnet := sim.FatTree(8, 4)
	f.Add(withHosts(subnet, everyPartitionForm))
	f.Add(withHosts(subnet, randomPartitions(1)))
	tables := smp.PKeyTables{subnet.Origin: {Keys: []ibmad.PKey{0xffff}}}
	f.Fuzz(func(t *testing.T, text string) {
		conf, _, err := dump.ReadPartitions(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, d := range conf.Definitions {
			if d.PKey == 0 || d.PKey.IsFullMember() {
				t.Fatalf("the key %v", d.PKey)
			}
		}
		conf.Manager = subnet.Origin.GUID
		partitionDifferences(t, conf, subnet, tables)
	})
}
