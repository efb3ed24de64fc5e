package qos_test

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func withNewlines(text string) string { return strings.ReplaceAll(text, "|", "\n") }

func TestUsedSLs(t *testing.T) {
	policy := readPolicy(withNewlines(defaultLevel("sl: 258") + defaultLevel("sl: 16") + "qos-ulps|rds : 7|end-qos-ulps|"))
	partitions := readPartitions("a=0x1, sl=4 : ALL;\nb=0x2, sl=5 :\n mgid=ff12::1, sl=9\n ALL;\n")
	for want, got := range map[string]qos.SLSet{
		"": qos.UsedSLs(nil, nil), "2,7": qos.UsedSLs(policy, nil),
		"4,5,9": qos.UsedSLs(nil, partitions), "2,4,5,7,9": qos.UsedSLs(policy, partitions),
	} {
		if got.String() != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestHowAPolicyIsSavedChangesOnlyAFinding(t *testing.T) {
	subnet := sim.FatTree(8, 8)
	for seed := range uint64(20) {
		clean := world{rand.New(rand.NewPCG(seed, 1)), slices.Collect(subnet.EndPorts())}.policy()
		want := must(qos.CheckPolicy(readPolicy(clean), subnet))
		for _, saved := range []string{strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, clean + "# end"} {
			got := must(qos.CheckPolicy(readPolicy(saved), subnet))
			if !got.Discarded || !reflect.DeepEqual(got.Traffic, want.Traffic) || len(got.Findings) != len(want.Findings)+1 {
				t.Fatalf("got\n%v\nwant\n%v", got, want)
			}
		}
	}
}

func TestReadPolicyRefuses(t *testing.T) {
	for _, c := range []struct{ start, repeated, want string }{
		{"qos-ulps\n", "# a comment\n", "more than 16 MB"},
		{"qos-ulps\n" + strings.Repeat("rds : 1\n", 20_001), "", "more than 20000 blocks"},
		{"qos-ulps\nany, pkey " + strings.Repeat("1,", 1_000_001), "", "1000000 names and numbers"},
		{"# old\rqos-ulps\rdefault : 0\rend-qos-ulps\r", "", "CR alone"},
		{"qos TRUE\n", "", "it is an opensm.conf"},
		{"Default=0x7fff : ALL=full;\n", "", "it is a partitions.conf"},
		{"Dear all,\n", "", "nothing in it looks like a QoS policy"},
	} {
		var r io.Reader = strings.NewReader(c.start)
		if c.repeated != "" {
			r = io.MultiReader(r, &endless{text: c.repeated})
		}
		_, err := qos.ReadPolicy(r)
		if _, inFile := errors.AsType[*dump.Error](err); !inFile || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.start, err, c.want)
		}
	}
}

func TestALongListAndManyFindings(t *testing.T) {
	long := readPolicy(withNewlines(fromGroup("port-guid: " + strings.Repeat("0x0002c90300001234, ", 10_000) + "1")))
	if found := long.Findings(); len(found) > 0 {
		t.Error(found)
	}
	found := readPolicy(withNewlines(ulps(strings.Repeat("rds : 010|", 150)))).Findings()
	if len(found) != 101 || found[100].Figures["findings"] != 50 {
		t.Errorf("%d findings, the last: %v", len(found), found[len(found)-1])
	}
}

// These show in no one path, so OpenSM cannot judge them in [TestTraps].
func TestOtherFindings(t *testing.T) {
	for policy, want := range map[string]string{
		fromGroup("port-guid: 0x1-0xffffffffffff"):             "error: line 4: OpenSM tries each GUID",
		fromGroup("use: nobody"):                               `warning: line 2: the group "g" lists no ports`,
		fromGroup("pkey: 0x7000-0x8001"):                       "takes 0x7000-0x8001 for 0x0001-0x7000",
		toSL3("qos-class: 4096"):                               "no query has the QoS class 4096",
		toSL3("service-id: 0x10000000000000000"):               "more than 64 bits",
		toSL3("use: " + strings.Repeat("x", 11_000)):           "overruns OpenSM's buffer",
		defaultLevel("sl: 1|rate-limit: 10"):                   "note: line 5: rate-limit is a code, and 10 stands for 120 Gb/s",
		defaultLevel("sl: 1|rate-limit: 23"):                   "before 3.3.24",
		defaultLevel("sl: 1|packet-life: 64"):                  "6 bits",
		ulps("default : 1"):                                    "warning: line 2: OpenSM ignores this default",
		ulps("sdp : 1|sdp, port-num 80 : 2"):                   "warning: line 3: this rule never applies",
		ulps("ipoib : 1|any, service-id 0x10603db : 2"):        "note: line 3: RDMA CM names a P_Key",
		ulps("any, service-id 0x10603db : 2|ipoib : 1|\x1b[m"): `"\x1b[m" may not stand`,
	} {
		if found := readPolicy(withNewlines(policy)).Findings(); len(found) != 1 || !strings.Contains(found[0].String(), want) {
			t.Errorf("%.200s: got %v, want %q", policy, found, want)
		}
	}
}

func TestTraffic(t *testing.T) {
	policy := readPolicy(withNewlines(ulps("iser : 1|rds : 2|any, pkey 0x10 : 3")))
	config := readConfig(t, "qos TRUE\nqos_vlarb_high 0:0\nqos_vlarb_low 0:64,1:192\n"+
		"qos_ca_vlarb_low 0:64,1:64\nqos_swe_sl2vl 0,1,15,3\nqos_ca_sl2vl 0,1,0,3")
	partitions := readPartitions("Default=0x7fff : ALL=full;\nfast=0x10, ipoib : ALL=full;\n")
	const want = `LINE  SERVICE                               SL  VL    SHARE       LEVEL
2     iser                                  1   1     50% to 75%  -
3     rds                                   2   0,15  dropped     -
4     P_Key 0x0010                          3   3     starved     -
5     default                               0   0     25% to 50%  -
4     partition fast (0x0010)               3   3     starved     -
-     multicast in partition fast (0x0010)  0   0     25% to 50%  -
5     partition Default (0x7fff)            0   0     25% to 50%  -
`
	for _, subnet := range []*smp.Subnet{nil, sim.FatTree(4, 4)} {
		f := must(qos.CheckPolicy(policy, subnet, qos.WithConfig(config), qos.WithPartitions(partitions)))
		if !strings.HasSuffix(f.String(), want) || faults(f.Findings) != "dropped 3, starved 4" {
			t.Error(f)
		}
	}
}

func TestNoGuess(t *testing.T) {
	subnet, query, _ := trapSubnet()
	for port := range subnet.Ports() {
		port.Info.SMLID = 0
	}
	inPartition := query
	inPartition.PKey = 0x8010
	keys := readPartitions("Default=0x7fff : ALL=full; a=0x10 : ALL=full;").Tables(subnet)
	for _, c := range []struct {
		policy string
		query  qos.Query
		option qos.PolicyOption
		want   string
	}{
		{fromGroup("pkey: 0x10"), query, qos.WithEngine("ftree"), "ports that line 4 stands for are not known"},
		{fromGroup("pkey: 0x10"), query, qos.WithPKeys(keys), "SL 3"},
		{fromGroup("partition: a"), query, qos.WithPKeys(keys), "ports that line 4 stands for are not known"},
		{fromGroup("node-type: SELF"), query, qos.WithPKeys(keys), "ports that line 4 stands for are not known"},
		{ulps("rds : 1"), inPartition, qos.WithEngine("ftree"), "depends on the partitions"},
		{ulps("rds : 1"), query, qos.WithPKeys(smp.PKeyTables{}), "P_Key table was not read"},
		{"qos-ulps|", query, qos.WithPKeys(keys), "SL unknown"},
		{ulps("rds : 1"), query, qos.WithEngine("dfsssp,minhop"), "SL unknown"},
		{ulps("rds : 1"), query, qos.WithPathSLs(qos.SLs(0, 1, 2)), "SL unknown"},
		{fromGroup("node-type: CA"), query, qos.WithPathSLs(qos.SLs(0, 3)), "SL 3"},
		{ulps("rds : 1"), query, qos.WithState(&qos.State{Subnet: subnet, Ports: map[*smp.Port]*qos.Tables{query.Source: nil}}),
			"QoS tables were not read"},
	} {
		f, err := qos.CheckPolicy(readPolicy(withNewlines(c.policy)), subnet, c.option, qos.WithQuery(c.query))
		if got := predicted(f, c.query); !strings.Contains(got, c.want) || smp.IsPartial(err) != (f.Path == nil) {
			t.Errorf("%s: got %q and %v, want %q", c.policy, got, err, c.want)
		}
	}
}

func TestAPathWithNoWayBack(t *testing.T) {
	subnet, query, fill := trapSubnet()
	config := qos.NewConfig(qos.Defaults())
	config.Settings[qos.External].SL2VL[3] = ibmad.VL15
	f := must(qos.CheckPolicy(readPolicy(fill.Replace(fromGroup("port-guid: LAST"))), subnet,
		qos.WithConfig(config), qos.WithQuery(query)))
	if f.Path == nil || faults(f.Findings) != "dropped 8, no-path 8" || !strings.Contains(f.String(), "no path back") {
		t.Error(f)
	}
}

func FuzzReadPolicy(f *testing.F) {
	subnet, query, fill := trapSubnet()
	for _, c := range traps {
		f.Add(fill.Replace(c.policy))
	}
	options := []qos.PolicyOption{
		qos.WithPartitions(readPartitions(fill.Replace(trapPartitions))),
		qos.WithConfig(qos.NewConfig(qos.Defaults())), qos.WithQuery(query),
	}
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := qos.ReadPolicy(strings.NewReader(text))
		if err != nil {
			return
		}
		forecast, _ := qos.CheckPolicy(policy, subnet, options...)
		if _, err := json.Marshal(forecast); err != nil || strings.ContainsAny(forecast.String(), "\x1b\r\x00") {
			t.Errorf("%v: %q", err, forecast)
		}
		for _, finding := range forecast.Findings {
			if finding.Advice == "" || finding.Line > len(text) {
				t.Errorf("%+v", finding)
			}
		}
	})
}
