package qos_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readPolicy(text string) *qos.Policy { return must(qos.ReadPolicy(strings.NewReader(text))) }

func readPartitions(text string) *dump.PartitionConf {
	conf, _, err := dump.ReadPartitions(strings.NewReader(text))
	return must(conf, err)
}

// managed is a subnet that a real OpenSM runs, and our forecast of it.
type managed struct {
	testutil.Fabric
	*qos.Forecast
	sm     *testutil.OpenSM
	subnet *smp.Subnet
}

func manage(t *testing.T, fabric testutil.Fabric, conf, policy, partitions string, options ...qos.PolicyOption) managed {
	t.Helper()
	m := managed{Fabric: fabric}
	m.sm = fabric.StartOpenSMIn(t, t.TempDir(), conf, "-Q",
		"-Y", testutil.WriteFile(t, "qos-policy.conf", policy), "-P", testutil.WriteFile(t, "partitions.conf", partitions))
	client := fabric.Client(t)
	m.subnet = must(smp.Discover(t.Context(), client))
	m.Forecast = must(qos.CheckPolicy(readPolicy(policy), m.subnet, append(options,
		qos.WithPartitions(readPartitions(partitions)), qos.WithState(must(qos.Read(t.Context(), client, m.subnet))),
		qos.WithRoutes(must(lft.Read(t.Context(), client, m.subnet)).Trace))...))
	return m
}

func (m managed) discarded() bool { return regexp.MustCompile(`ERR AC0[34]`).MatchString(m.sm.Log()) }

var pathField = regexp.MustCompile(`(?m)^\s*(pkey|sl|mtu|rate)\.+(\w+)$`)

// saquery returns the SA's path as [qos.Path.String] would, or "none".
func (m managed) saquery(t *testing.T, q qos.Query) string {
	t.Helper()
	args := []string{"PR", "--slid", fmt.Sprint(uint16(q.Source.LID())), "--dlid", fmt.Sprint(uint16(q.Destination.LID()))}
	if q.ServiceID != nil {
		args = append(args, "--service_id", fmt.Sprint(*q.ServiceID))
	}
	if q.QoSClass != nil {
		args = append(args, "--qos_class", fmt.Sprint(*q.QoSClass))
	}
	if q.PKey != 0 {
		args = append(args, "--pkey", q.PKey.String())
	}
	if q.SL != nil {
		args = append(args, "--sl", fmt.Sprint(uint8(*q.SL)))
	}
	result := m.RunTool(t, "saquery", args...)
	if result.Exit != 0 {
		t.Fatalf("saquery %q: %+v", args, result)
	}
	fields := map[string]uint64{}
	for _, match := range pathField.FindAllStringSubmatch(result.Stdout, 4) {
		fields[match[1]] = must(strconv.ParseUint(match[2], 0, 16))
	}
	if len(fields) == 0 {
		return "none"
	}
	const selector = 0xc0
	return qos.Path{
		SL: new(ibmad.SL(fields["sl"])), PKey: ibmad.PKey(fields["pkey"]),
		MTU: ibmad.MTU(fields["mtu"] &^ selector), Rate: ibmad.Rate(fields["rate"] &^ selector),
	}.String()
}

func predicted(f *qos.Forecast, q qos.Query) string {
	switch path, err := f.Predict(q); {
	case errors.Is(err, qos.ErrNoPath):
		return "none"
	case err != nil:
		return err.Error()
	default:
		return path.String()
	}
}

// world draws the files of a subnet manager, and queries that often fit their rules.
type world struct {
	*rand.Rand
	ends []*smp.Port
}

func pick[T any](w world, items ...T) T { return items[w.IntN(len(items))] }

// several returns from least to most texts, with a separator.
func (w world) several(least, most int, separator string, one func() string) string {
	texts := make([]string, least+w.IntN(most-least+1))
	for i := range texts {
		texts[i] = one()
	}
	return strings.Join(texts, separator)
}

func (w world) maybe(oneIn int, text string) string {
	if w.IntN(oneIn) > 0 {
		return ""
	}
	return text
}

// Their order changes when their bytes are swapped.
var worldKeys = []ibmad.PKey{0x0010, 0x0201, 0x0102, 0x7fff}

var worldServices = []uint64{0x10050, 0x17530, 0x10603db, 0x1060cbc, 0x10648ca, 0x6234}

func (w world) pkeys() string {
	return w.several(1, 2, ", ", func() string { return pick(w, "0x10", "0x8201", "0x102", "0xffff", "0x100-0x300") })
}

func (w world) guids() string {
	return w.several(1, 4, ",", func() string {
		guid := pick(w, w.ends...).GUID
		return guid.String() + w.maybe(3, "-"+(guid+40).String())
	})
}

func (w world) services() string {
	return w.several(1, 2, ", ", func() string { return fmt.Sprintf("%#x", pick(w, worldServices...)) + w.maybe(4, "-0x1060fff") })
}

func (w world) partitions() string {
	text := "Default=0x7fff" + w.maybe(2, ", sl=1") + " : " +
		pick(w, "ALL=full", "ALL=full", "ALL, ALL_CAS=full", "ALL, SELF=full") + ";\n"
	for i, key := range worldKeys[:3] {
		members := w.several(3, 12, ", ", func() string {
			return pick(w, w.ends...).GUID.String() + pick(w, "=full", "=both", "=limited", "")
		})
		text += fmt.Sprintf("part%d=%v, sl=%d : %s%s;\n",
			i, key, w.IntN(8), w.maybe(2, pick(w, "ALL_CAS=full, ", "ALL, ", "ALL=full, ")), members)
	}
	return text
}

func (w world) conf() string {
	mapping := func() string {
		// The queries themselves take SL 0.
		return "0," + w.several(15, 15, ",", func() string {
			return pick(w, "0", "1", "2", "3", "4", "5", "6", "7", "0", "1", "2", "15")
		})
	}
	return fmt.Sprintf("qos TRUE\nqos_ca_sl2vl %s\nqos_swe_sl2vl %s\nqos_sw0_sl2vl %s\n", mapping(), mapping(), mapping())
}

func (w world) policy() string {
	text := "port-groups\n"
	for i := range 3 {
		text += fmt.Sprintf("port-group\nname: Group %d\n%s\nend-port-group\n", i, w.several(1, 2, "\n", func() string {
			port := pick(w, w.ends...)
			return pick(w, "port-guid: "+w.guids(), "pkey: "+w.pkeys(), fmt.Sprint("partition: part", w.IntN(4)),
				fmt.Sprintf("port-name: %q", fmt.Sprintf("%s/P%d", port.Node.Description, max(1, port.Num))),
				"node-type: "+pick(w, "ca", "SWITCH", "Self, ROUTER", "ALL"))
		}))
	}
	text += "end-port-groups\nqos-ulps\n" + w.several(0, 4, "", func() string {
		return fmt.Sprintf("%s : %d\n", pick(w, "sdp", "SDP, port-num 30000", "rds", "iser",
			"iser, port-num 900-1000", "rds,port-num 987",
			"ipoib", "ipoib, pkey 0x10", "srp, target-port-guid "+w.guids(), "any, service-id "+w.services(), "any, pkey "+w.pkeys(),
			"any, target-port-guid "+w.guids(), "any, source-port-guid "+w.guids(), "any, source-target-port-guid "+w.guids()), w.IntN(16))
	}) + fmt.Sprintf("default : %d\nend-qos-ulps\nqos-levels\n", w.IntN(4))
	for _, name := range []string{"a", "b", "c", pick(w, "d", "DEFAULT")} {
		text += fmt.Sprintf("qos-level\nname: %s\nsl: %d\n%s%s%send-qos-level\n", name, w.IntN(16),
			w.maybe(2, fmt.Sprintln("mtu-limit:", 1+w.IntN(5))), w.maybe(2, fmt.Sprintln("rate-limit:", 2+w.IntN(21))),
			w.maybe(4, "pkey: "+w.pkeys()+"\n"))
	}
	groups := func() string { return w.several(1, 2, ", ", func() string { return fmt.Sprint("group ", w.IntN(3)) }) }
	return text + "end-qos-levels\nqos-match-rules\n" + w.several(1, 5, "", func() string {
		return "qos-match-rule\n" + w.several(1, 3, "\n", func() string {
			return pick(w, "source: "+groups(), "destination: "+groups(), "service-id: "+w.services(),
				"pkey: "+w.pkeys(), "qos-class: "+pick(w, "1", "2-3"))
		}) + "\nqos-level-name: " + pick(w, "a", "B", "c") + "\nend-qos-match-rule\n"
	}) + "end-qos-match-rules\n"
}

func (w world) query(subnet *smp.Subnet) qos.Query {
	q := qos.Query{Source: subnet.PortByGUID(pick(w, w.ends...).GUID), Destination: subnet.PortByGUID(pick(w, w.ends...).GUID)}
	if w.IntN(2) == 0 {
		q.ServiceID = new(pick(w, worldServices...))
	}
	if w.IntN(3) == 0 {
		q.QoSClass = new(uint16(1 + w.IntN(4)))
	}
	if w.IntN(3) == 0 {
		q.PKey = pick(w, worldKeys...) | pick[ibmad.PKey](w, 0, 0x8000)
	}
	if w.IntN(20) == 0 {
		q.SL = new(ibmad.SL(w.IntN(4)))
	}
	return q
}

// Switches are ends too, and links differ in speed. Every other subnet runs on package sim,
// whose ports can differ in their MTUs.
func TestPredictedPathsEqualSaquery(t *testing.T) {
	const subnets, queries = 20, 50
	for seed := range uint64(subnets) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			topology := sim.Random(seed, 3, 9, sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.EDR}))
			w := world{rand.New(rand.NewPCG(seed, 25)), slices.Collect(topology.EndPorts())}
			for cable := range topology.Cables() {
				if w.IntN(5) == 0 {
					link := smp.Link{Width: pick(w, smp.Width1x, smp.Width4x), Speed: pick(w, smp.QDR, smp.FDR)}
					cable.A.SetLink(link)
					cable.B.SetLink(link)
					mtu := pick(w, ibmad.MTU1024, ibmad.MTU2048)
					cable.A.Info.MTUCap, cable.A.Info.NeighborMTU, cable.B.Info.NeighborMTU = mtu, mtu, mtu
				}
			}
			conf, policy, partitions := w.conf()+w.maybe(4, "lmc 1\n"), w.policy(), w.partitions()
			var m managed
			if seed%2 == 0 {
				m = manage(t, testutil.StartIBSim(t, topology).Fabric, conf, policy, partitions)
			} else {
				simulated := sim.New(topology)
				simulated.Unconfigure()
				m = manage(t, testutil.Serve(t, simulated), conf, policy, partitions, qos.WithConfig(readConfig(t, conf)))
			}
			if m.discarded() != m.Discarded {
				t.Fatalf("OpenSM discards it: %v\n%v\n%s", m.discarded(), m.Forecast, policy)
			}
			none := 0
			for range queries {
				q := w.query(m.subnet)
				got, want := predicted(m.Forecast, q), m.saquery(t, q)
				if got != want {
					t.Fatalf("%v to %v, %+v: predicted %s, and the SA gives %s\n%s%s%s",
						q.Source, q.Destination, q, got, want, conf, partitions, policy)
				} else if got == "none" {
					none++
				}
			}
			t.Logf("no path for %d of %d; discarded: %v", none, queries, m.Discarded)
		})
	}
}

func TestAnEngineThatPicksSLs(t *testing.T) {
	t.Parallel()
	const policy = "qos-levels\nqos-level\nname: default\nsl: 5\nmtu-limit: 3\nend-qos-level\nend-qos-levels\n"
	m := manage(t, testutil.StartIBSim(t, sim.Torus([]int{6}, 1)).Fabric,
		"routing_engine lash", policy, "Default=0x7fff : ALL=full;\n", qos.WithEngine("lash"))
	hosts := slices.Collect(m.subnet.Hosts())
	q := qos.Query{Source: hosts[0].Port(1), Destination: hosts[3].Port(1)}
	want := regexp.MustCompile(`SL [0-4],`).ReplaceAllString(m.saquery(t, q), "SL unknown,")
	if got := predicted(m.Forecast, q); got != want || m.Traffic[0].SL != nil || !strings.Contains(m.String(), "lash picks the SL") {
		t.Errorf("predicted %s, want %s\n%v", got, want, m.Forecast)
	}
}
