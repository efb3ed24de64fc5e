package why_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

type hop struct {
	GUID   ibmad.GUID
	In     ibmad.PortNum `json:"in_port"`
	Out    ibmad.PortNum `json:"out_port"`
	Faulty bool
}

type finding struct {
	Kind, Severity, Message string
	GUID                    ibmad.GUID
	Port                    ibmad.PortNum
}

type report struct {
	Verdict  string
	Findings []finding
	Path     *struct{ SL, PKey, MTU, Gbps float64 }
	Hops     []hop
	Back     []hop `json:"hops_back"`
	exit     int
	text     string
}

func why(t *testing.T, fabric testutil.Fabric, from, to fmt.Stringer, flags ...string) (r report) {
	t.Helper()
	got := fabric.RunCommand(t, "why", append([]string{from.String(), to.String(), "--json", "--wait", "0"}, flags...)...)
	if err := json.Unmarshal([]byte(got.Stdout), &r); err != nil {
		t.Fatalf("%v: %+v", err, got)
	}
	r.exit, r.text = got.Exit, got.Stdout+got.Stderr
	return r
}

func twoHosts(random *rand.Rand, subnet *smp.Subnet) (from, to *smp.Port) {
	hosts := slices.DeleteFunc(slices.Collect(subnet.EndPorts()), func(p *smp.Port) bool {
		return !p.Node.IsHost() || p == subnet.Origin
	})
	for from == to || from.Peer.Node == to.Peer.Node {
		from, to = hosts[random.IntN(len(hosts))], hosts[random.IntN(len(hosts))]
	}
	return from, to
}

var edr = sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.EDR})

func TestSameHopsAsIbtracert(t *testing.T) {
	step := regexp.MustCompile(`(?m)^\[(\d+)\] -> .*\[(\d+)\] lid`)
	tree, torus := sim.FatTree(40, 6, edr), sim.Torus([]int{4, 4}, 2, edr)
	for _, tc := range []struct {
		model *smp.Subnet
		args  string
	}{
		{tree, "-R minhop"}, {tree, "-R minhop -l 2"}, {tree, "-R updn -l 1"}, {tree, "-R dnup"}, {sim.FatTree(54, 6, edr), "-R ftree"},
		{torus, "-R dor"}, {torus, "-R lash -Q"}, {torus, "-R dfsssp -Q -l 1"}, {torus, "-R sssp"}, {torus, "-R nue -Q"},
	} {
		t.Run(tc.args, func(t *testing.T) {
			t.Parallel()
			fabric := testutil.StartIBSim(t, tc.model)
			fabric.StartOpenSM(t, strings.Fields(tc.args)...)
			subnet, random := fabric.Discover(t), rand.New(rand.NewPCG(1, uint64(len(tc.args))))
			for range 3 {
				from, to := twoHosts(random, subnet)
				a, b := from.LID(), to.LID()+ibmad.LID(random.IntN(to.LMC().Count()))
				got := why(t, fabric.Fabric, a, b)
				if got.exit != 0 || len(got.Findings) > 0 || got.Path == nil {
					t.Fatalf("a sound path: %s", got.text)
				}
				for _, way := range []struct {
					from, to ibmad.LID
					hops     []hop
				}{{a, b, got.Hops}, {b, a, got.Back}} {
					var ours, theirs []string
					for i, h := range way.hops[1:] {
						ours = append(ours, fmt.Sprint(way.hops[i].Out, "->", h.In))
					}
					traced := fabric.RunTool(t, "ibtracert", way.from.String(), way.to.String()).Stdout
					for _, m := range step.FindAllStringSubmatch(traced, -1) {
						theirs = append(theirs, m[1]+"->"+m[2])
					}
					if !slices.Equal(ours, theirs) {
						t.Errorf("got %v, and ibtracert:\n%s", ours, traced)
					}
				}
			}
		})
	}
}

// place is a switch on a path, in a subnet that OpenSM has set up.
type place struct {
	t        *testing.T
	fabric   *testutil.IBSim
	sm       *testutil.OpenSM
	client   *ibmad.Client
	from, to *smp.Port
	in, out  *smp.Port
}

// change reads an attribute of a port's node, edits it and writes it back.
func change[A any, P smp.Attribute[A]](p place, port *smp.Port, modifier ibmad.Modifier, edit func(*A)) {
	p.t.Helper()
	value, err := smp.Get[A, P](p.t.Context(), p.client, port.Address(), modifier)
	if edit(&value); err == nil {
		_, err = smp.Set[A, P](p.t.Context(), p.client, port.Address(), modifier, value)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p place) route(port ibmad.PortNum) {
	lid := p.to.LID()
	change(p, p.out, ibmad.Modifier(lid/smp.LIDsPerLFTBlock), func(b *smp.LFTBlock) { b.Ports[lid%smp.LIDsPerLFTBlock] = port })
}

func (p place) setKeys(port *smp.Port, keys ...ibmad.PKey) {
	num := port.Num
	if port.IsEndPort() {
		num = 0
	}
	change(p, port, smp.PKeyModifier(num, 0), func(b *smp.PKeyBlock) { clear(b.PKeys[:]); copy(b.PKeys[:], keys) })
}

func TestEachFaultIsNamedAtItsHop(t *testing.T) {
	for i, tc := range []struct {
		name, kind string
		inject     func(p place) (at []*smp.Port) // the finding may be at any of these nodes
	}{
		{"no entry", "unreachable", func(p place) []*smp.Port { p.route(smp.NoRoute); return []*smp.Port{p.out} }},
		{"loop", "forwarding-loop", func(p place) []*smp.Port { p.route(p.in.Num); return []*smp.Port{p.in, p.in.Peer} }},
		{"lost cable", "down-link", func(p place) []*smp.Port {
			p.sm.Stop(p.t)
			p.fabric.Console(p.t, "Unlink %q[%d]", testutil.NodeID(p.in.Node), p.in.Num)
			return []*smp.Port{p.in.Peer}
		}},
		{"hung switch", "unanswered", func(p place) []*smp.Port {
			p.fabric.Console(p.t, "Error %q 100", testutil.NodeID(p.out.Node))
			return []*smp.Port{p.out, p.in.Peer}
		}},
		{"hung host", "unanswered", func(p place) []*smp.Port {
			p.fabric.Console(p.t, "Error %q 100", testutil.NodeID(p.to.Node))
			return []*smp.Port{p.to}
		}},
		{"dropped SL", "qos", func(p place) []*smp.Port {
			change(p, p.out, smp.SL2VLModifier(p.in.Num, p.out.Num), func(m *smp.SL2VLTable) { m.VLs[0] = ibmad.VL15 })
			return []*smp.Port{p.out}
		}},
		{"starved SL", "qos", func(p place) []*smp.Port {
			for _, part := range []smp.VLArbPart{smp.VLArbLowFirst, smp.VLArbHighFirst} {
				change(p, p.out, smp.VLArbModifier(p.out.Num, part), func(b *smp.VLArbBlock) {
					*b = smp.VLArbBlock{Entries: [32]smp.VLArbEntry{{VL: 1, Weight: 4}}}
				})
			}
			return []*smp.Port{p.out}
		}},
		{"no shared partition", "partition", func(p place) []*smp.Port {
			p.setKeys(p.from, 0x7fff, 0x8001)
			p.setKeys(p.to, 0x7fff, 0x8002)
			return []*smp.Port{p.to}
		}},
		{"a switch port that enforces", "partition", func(p place) []*smp.Port {
			p.setKeys(p.to.Peer, 0x8002)
			return []*smp.Port{p.to.Peer}
		}},
		{"stuck counter", "counter", func(p place) []*smp.Port {
			p.fabric.Console(p.t, "PerformanceSet %q[%d] PortCounters.SymbolErrorCounter=65535", testutil.NodeID(p.in.Node), p.in.Num)
			return []*smp.Port{p.in}
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			p, model := place{t: t}, sim.FatTree(40, 6, edr)
			if tc.name == "a switch port that enforces" { // ibsim's ports do not keep that setting
				p.fabric = testutil.StartSimulate(t, testutil.WriteTopology(t, model))
			} else {
				p.fabric = testutil.StartIBSim(t, model)
			}
			p.sm, p.client = p.fabric.StartOpenSM(t, "-Q"), p.fabric.Client(t)
			subnet, random := p.fabric.Discover(t), rand.New(rand.NewPCG(2, uint64(i)))
			for p.out == nil || p.out.Node == subnet.Origin.Peer.Node {
				p.from, p.to = twoHosts(random, subnet)
				hops := why(t, p.fabric.Fabric, p.from.LID(), p.to.LID()).Hops
				h := hops[2+random.IntN(len(hops)-3)] // a switch that follows another
				p.in, p.out = subnet.NodeByGUID(h.GUID).Port(h.In), subnet.NodeByGUID(h.GUID).Port(h.Out)
			}
			at := tc.inject(p)
			got := why(t, p.fabric.Fabric, p.from.LID(), p.to.LID(), "-t", "50")
			if got.exit != 1 || got.Findings[0].Kind != tc.kind ||
				!slices.ContainsFunc(at, func(p *smp.Port) bool { return p.Node.GUID == got.Findings[0].GUID }) ||
				!slices.ContainsFunc(got.Hops, func(h hop) bool { return h.Faulty }) {
				t.Errorf("want %s at %v: %s", tc.kind, at, got.text)
			}
		})
	}
}

func TestAPolicyThatPutsLustreOnADroppedSL(t *testing.T) {
	t.Parallel()
	policy := testutil.WriteFile(t, "policy", "qos-ulps\ndefault : 0\nany, service-id 0x10603db : 3\nend-qos-ulps\n")
	fabric := testutil.StartIBSim(t, sim.FatTree(16, 8, edr))
	fabric.StartOpenSMIn(t, t.TempDir(), "qos_swe_sl2vl 0,1,2,15,4,5,6,7,0,1,2,3,4,5,6,7\n", "-Q", "-Y", policy)
	from, to := twoHosts(rand.New(rand.NewPCG(3, 3)), fabric.Discover(t))

	if got := why(t, fabric.Fabric, from.Node, to.GUID); got.exit != 0 ||
		got.Path.SL != 0 || got.Path.MTU != 2048 || got.Path.Gbps != 100 {
		t.Errorf("with no service: %s", got.text)
	}
	for _, flags := range []string{"--service-id 0x10603db", "--sl 3"} {
		got := why(t, fabric.Fabric, from.Node, to.Node, strings.Fields(flags)...)
		if got.exit != 1 || got.Path != nil || got.Findings[0].Kind != "qos" || got.Findings[0].GUID != from.Peer.Node.GUID ||
			!strings.Contains(got.Findings[0].Message, "SL 3") {
			t.Errorf("%s: %s", flags, got.text)
		}
	}
	for flags, want := range map[string]string{"": "no path for Lustre", "--policy=" + policy: "SL 3 is dropped here"} {
		got := fabric.RunCommand(t, "health", strings.Fields("--wait 0 "+flags)...)
		if got.Exit != 1 || !strings.Contains(got.Stdout, want) {
			t.Errorf("health %s: %+v", flags, got)
		}
	}
}

func TestPortsThatTheSAHidesFromUs(t *testing.T) {
	t.Parallel()
	model := sim.FatTree(16, 8, edr)
	port := func(name string) *smp.Port { p, _ := model.FindPort(name); return p }
	conf := fmt.Sprintf("Default=0x7fff : ALL=limited, ALL_SWITCHES=full, SELF=full;\ntenant=0x10 : %v=full, %v=full;\n",
		port("host-006").GUID, port("host-012").GUID)
	fabric := testutil.StartIBSim(t, model)
	fabric.StartOpenSM(t, "-P", testutil.WriteFile(t, "partitions.conf", conf))
	if got := why(t, fabric.Fabric, port("host-006").Node, port("host-012").Node); got.exit != 0 || got.Path.PKey != 0x8010 {
		t.Errorf("from the manager's host: %s", got.text)
	}
	fabric.Host = "host-003 mlx5_0"
	got := why(t, fabric.Fabric, port("host-006").Node, port("host-012").Node)
	if got.exit != 2 || len(got.Findings) > 0 || len(got.Hops) != 5 || !strings.Contains(got.text, "could not ask the SA") {
		t.Errorf("from a limited member: %s", got.text)
	}
	if got := fabric.RunCommand(t, "health", "--wait", "0"); !strings.Contains(got.Stdout, "qos: could not ask the SA") ||
		strings.Contains(got.Stdout, "error    qos") {
		t.Errorf("health: %+v", got)
	}
}

func TestCommandLines(t *testing.T) {
	for _, tc := range []struct {
		args           string
		exit           int
		stdout, stderr string
	}{
		{"host-001 host-002", 0, "host-001 mlx5_0[1] reaches host-002 mlx5_0[1], and nothing is wrong on the way.\n", ""},
		{"host-001 host-010", 1, "->  spine-01", ""},
		{"host-001", 2, "", "accepts 2 arg"},
		{"host-001 nobody", 2, "", `"nobody" is not the LID, GUID or name`},
		{"1 2 --sl 16", 2, "", "from 0 to 15"},
		{"1 999", 1, "the switch has no route to LID 999", ""},
	} {
		got := testutil.RunCommand(t, "why", strings.Fields(tc.args+" --demo --wait 0")...)
		if got.Exit != tc.exit || !strings.Contains(got.Stdout, tc.stdout) || !strings.Contains(got.Stderr, tc.stderr) {
			t.Errorf("%s: %+v", tc.args, got)
		}
	}
}

func TestHealthTellsWhetherAPolicyIsInForce(t *testing.T) {
	t.Parallel()
	policy := filepath.Join(testutil.Root(), "deploy", "storage-policy.conf")
	for _, args := range [][]string{nil, {"-Q", "-Y", policy}} {
		fabric := testutil.StartIBSim(t, sim.FatTree(16, 8, edr))
		fabric.StartOpenSM(t, args...)
		got := fabric.RunCommand(t, "health", "--wait", "0", "--policy", policy)
		if inForce := args != nil; (got.Exit == 0) != inForce ||
			strings.Contains(got.Stdout, "SL 1 to the path for Lustre") == inForce {
			t.Errorf("OpenSM %v: %+v", args, got)
		}
	}
}
