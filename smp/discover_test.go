package smp_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// wire builds a subnet with no LIDs from cables such as "h1:1-s1:3". A name's
// first letter gives the node's type, and a name that ends in ' is the twin of
// the one without: another node with the same GUIDs.
func wire(cables string) *smp.Subnet {
	var nodes []*smp.Node
	byName, guids := map[string]*smp.Node{}, map[string]ibmad.GUID{}
	port := func(end string) *smp.Port {
		name, number, _ := strings.Cut(end, ":")
		if twin := strings.TrimSuffix(name, "'"); byName[name] == nil {
			if guids[twin] == 0 {
				guids[twin] = ibmad.GUID(len(guids)+1) << 8
			}
			kind := map[byte]smp.NodeType{'h': smp.CA, 's': smp.Switch, 'r': smp.Router}[name[0]]
			ports := map[smp.NodeType]ibmad.PortNum{smp.CA: 2, smp.Router: 2, smp.Switch: 200}[kind]
			byName[name] = smp.NewNode(smp.NodeInfo{Type: kind, NumPorts: ports, NodeGUID: guids[twin], PortGUID: guids[twin]})
			byName[name].Description = smp.Description(twin)
			nodes = append(nodes, byName[name])
		}
		var num ibmad.PortNum
		_, _ = fmt.Sscan(number, &num)
		p := byName[name].AddPort(num, byName[name].GUID+ibmad.GUID(num))
		p.SetLink(smp.Link{Width: smp.Width4x, Speed: smp.EDR})
		return p
	}
	for cable := range strings.FieldsSeq(cables) {
		a, b, _ := strings.Cut(cable, "-")
		smp.Connect(port(a), port(b))
	}
	return smp.NewSubnet(nodes)
}

// picture lists what a subnet has at each cabled port, in no node's order.
func picture(subnet *smp.Subnet) (lines []string) {
	for p := range subnet.Ports() {
		if p.Peer != nil {
			lines = append(lines, fmt.Sprintln(p.Node.Type, p.Node.GUID, p, p.GUID, p.LID(), p.LMC(), p.Link(), p.Peer))
		}
	}
	slices.Sort(lines)
	return lines
}

func names(subnet *smp.Subnet) string { return strings.Trim(fmt.Sprint(subnet.Nodes), "[]") }

// discover runs on a fake clock, so that waiting for the dead takes no time.
func discover(t *testing.T, fabric *sim.Subnet, options ...smp.Option) (subnet *smp.Subnet, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		client := ibmad.NewClient(fabric.Attach())
		defer client.Close()
		subnet, err = smp.Discover(t.Context(), client, options...)
	})
	return subnet, err
}

func unreadPorts(err error) (places []string) {
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		for _, failure := range partial.Nodes {
			places = append(places, fmt.Sprintf("%v[%d]", failure.Node, failure.Port))
		}
	}
	return places
}

func TestDiscoverShapes(t *testing.T) {
	for _, tc := range []struct{ name, cables, order string }{
		{"back to back", "h1:1-h2:2", "h1 h2"},
		{"two ports of the local host", "h1:1-s1:1 h1:2-s1:2", "h1 s1"},
		{"a host on two switches", "h1:1-s1:1 s1:2-s2:2 h2:1-s2:1 h2:2-s1:3", "h1 s1 s2 h2"},
		{"a cable that loops", "h1:1-s1:1 s1:2-s1:3", "h1 s1"},
		{"a router", "h1:1-s1:1 s1:2-r1:1", "h1 s1 r1"},
		{"parallel cables and high ports", "h1:1-s1:128 s1:199-s2:200 s1:200-s2:130", "h1 s1 s2"},
		{"from a switch", "s1:1-h1:1 s1:2-h2:1", "s1 h1 h2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			want := wire(tc.cables)
			got, err := discover(t, sim.New(want))
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(picture(got), picture(want)) || tc.name != "from a switch" && names(got) != tc.order {
				t.Errorf("found %s:\n%s\nwant:\n%s", names(got), picture(got), picture(want))
			}
		})
	}
}

func TestDiscoverIsTheSameWhateverAnswersFirst(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		seed := rapid.Uint64().Draw(rt, "seed")
		want := sim.Random(seed, rapid.IntRange(1, 8).Draw(rt, "switches"), rapid.IntRange(1, 12).Draw(rt, "hosts"))
		var routes [2][]string
		for run := range routes {
			fabric := sim.New(want)
			fabric.Intercept(sim.Sometimes(seed+uint64(run), 0.3, sim.Fault{Delay: 10 * time.Millisecond}))
			log := fabric.Record()
			got, err := discover(t, fabric)
			if err != nil || !slices.Equal(picture(got), picture(want)) {
				rt.Fatalf("%v:\n%s\nwant:\n%s", err, picture(got), picture(want))
			}
			if n := log.Count(func(r sim.Request) bool { return r.Method != ibmad.MethodGet || r.InFlight > 2 }); n > 0 {
				rt.Errorf("%d requests were no Gets, or a third in flight", n)
			}
			for p := range got.EndPorts() {
				routes[run] = append(routes[run], fmt.Sprint(p, p.Address()))
			}
		}
		if !slices.Equal(routes[0], routes[1]) {
			rt.Errorf("first %q, then %q", routes[0], routes[1])
		}
	})
}

func TestDiscoverFindsDuplicateGUIDs(t *testing.T) {
	for name, cables := range map[string]string{
		"hosts":                          "h1:1-s1:1 s1:2-h2:1 s1:3-h2':1",
		"switches, by the same port":     "h1:1-s1:1 s1:2-s2:1 s1:3-s2':1",
		"switches, by an idle port":      "h1:1-s1:1 s1:2-s2:1 s1:3-s2':2",
		"switches, by ports with a host": "h1:1-s1:1 s1:2-s2:1 s1:3-s2':2 s2:2-h2:1 s2':1-h3:1",
		"the local host's twin":          "h1:1-s1:1 s1:2-h1':1",
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := discover(t, sim.New(wire(cables))); got == nil || !errors.Is(err, smp.ErrDuplicateGUID) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestDiscoverFindsDuplicateLIDs(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 4, sim.WithLMC(1)))
	hosts := slices.Collect(fabric.Topology().Hosts())
	lid := hosts[1].Port(1).LID()
	fabric.SetLID(hosts[2].Port(1), lid)
	got, err := discover(t, fabric)
	if !errors.Is(err, smp.ErrDuplicateLID) || len(unreadPorts(err)) != 1 ||
		got.PortByLID(lid) != nil || got.PortByLID(lid+1) != nil {
		t.Errorf("%v; LID %d is %v", err, lid, got.PortByLID(lid))
	}
}

func TestDiscoverGoesAroundTheDead(t *testing.T) {
	const cables = "h1:1-s1:1 s1:2-s2:1 s1:3-s3:1 s2:2-s4:1 s3:2-s5:1 s5:2-s4:2 s4:3-h2:1 s4:4-h3:1"
	for _, tc := range []struct {
		name, victim, trigger string // the victim dies when the trigger gets its first request
		unread                []string
		nodes                 string
	}{
		{"a host", "h2", "h1", []string{"s4[3]"}, "h1 s1 s2 s3 s4 s5 h3"},
		{"a switch", "s2", "h1", []string{"s1[2]", "s4[1]"}, "h1 s1 s3 s5 s4 h2 h3"},
		{"the switch that the rest was found by", "s2", "s4", nil, "h1 s1 s2 s3 s4 s5 h2 h3"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			fabric := sim.New(wire(cables))
			fabric.SetResponseTime(time.Millisecond)
			seen := 0
			fabric.Intercept(func(r sim.Request) (fault sim.Fault) {
				if r.Node.Name() == tc.trigger {
					if seen++; seen == 2 {
						fabric.Kill(fabric.Node(tc.victim))
					}
				}
				if r.Node.Name() == "s3" {
					fault.Delay = 20 * time.Millisecond
				}
				return fault
			})
			got, err := discover(t, fabric)
			if !errors.Is(err, ibmad.ErrTimeout) || names(got) != tc.nodes {
				t.Fatalf("found %s: %v", names(got), err)
			}
			if tc.unread != nil && !slices.Equal(unreadPorts(err), tc.unread) ||
				tc.unread == nil && !slices.Contains(unreadPorts(err), "s2[0]") {
				t.Errorf("unread: %v", err)
			}
			if h3 := got.Nodes[len(got.Nodes)-1]; h3.Port(1).Link().Speed != smp.EDR {
				t.Errorf("h3 was not read: %+v", h3.Port(1).Info)
			}
		})
	}
}

func TestDiscoverStopsAtTheLongestRoute(t *testing.T) {
	cables := "h1:1-s1:1"
	for i := 1; i < 70; i++ {
		cables += fmt.Sprintf(" s%d:2-s%d:1", i, i+1)
	}
	got, err := discover(t, sim.New(wire(cables)))
	if !errors.Is(err, ibmad.ErrRouteTooLong) || len(got.Nodes) != 64 || !slices.Equal(unreadPorts(err), []string{"s63[2]"}) {
		t.Errorf("%d nodes: %v", len(got.Nodes), err)
	}
}

func TestDiscoverANeighbourhood(t *testing.T) {
	topology := sim.FatTree(8, 4)
	fabric := sim.New(topology)
	at := func(name string) smp.Address {
		for p := range fabric.Node(name).Ports() {
			return smp.ByLID(p.LID())
		}
		return smp.Address{}
	}
	for _, tc := range []struct {
		start   smp.Address
		hops    int
		want    string
		maxMADs int
	}{
		{at("host-001 mlx5_0"), 0, "host-001 mlx5_0", 3},
		{at("host-001 mlx5_0"), 1, "host-001 mlx5_0 leaf-01", 8},
		{at("host-008 mlx5_0"), 1, "host-008 mlx5_0 leaf-04", 16},
		{at("host-008 mlx5_0"), 2, "host-008 mlx5_0 leaf-04 host-007 mlx5_0 spine-01 spine-02", 32},
		{at("leaf-04"), 1, "leaf-04 host-007 mlx5_0 host-008 mlx5_0 spine-01 spine-02", 31},
		{smp.ByRoute(ibmad.NewRoute(1, 2)), 1, "host-002 mlx5_0 leaf-01", 8},
	} {
		log := fabric.Record()
		got, err := discover(t, fabric, smp.WithStart(tc.start), smp.WithMaxHops(tc.hops))
		if err != nil {
			t.Fatal(err)
		}
		if sent := len(log.Requests()); names(got) != tc.want || sent > tc.maxMADs {
			t.Errorf("%d hops from %v: %s, in %d MADs", tc.hops, tc.start, names(got), sent)
		}
		for _, line := range picture(got) {
			if !slices.Contains(picture(topology), line) {
				t.Errorf("%d hops from %v: %s", tc.hops, tc.start, line)
			}
		}
	}
	if _, err := discover(t, fabric, smp.WithStart(smp.ByLID(999))); err == nil || !strings.Contains(err.Error(), "LID 999") {
		t.Errorf("from a LID that nobody has: %v", err)
	}
}

func TestDiscoverWithKeys(t *testing.T) {
	topology := sim.Random(1, 4, 8)
	each := smp.Keys{ByPort: map[ibmad.GUID]ibmad.Key{}, Neighbors: map[smp.PortID]smp.PortID{}}
	for p := range topology.Ports() {
		if each.ByPort[p.GUID] = ibmad.Key(^p.GUID); p.Peer != nil {
			each.Neighbors[smp.PortID{GUID: p.GUID, Num: p.Num}] = smp.PortID{GUID: p.Peer.GUID, Num: p.Peer.Num}
		}
	}
	for name, keys := range map[string]smp.Keys{"one key": {Default: 7}, "a key for each port": each} {
		t.Run(name, func(t *testing.T) {
			fabric := sim.New(topology)
			fabric.SetKeys(keys)
			if _, err := discover(t, fabric); err == nil || !strings.Contains(err.Error(), "M_Key") {
				t.Errorf("with no key: %v", err)
			}
			far := smp.ByLID(topology.Nodes[5].Port(1).LID())
			for _, start := range []smp.Address{smp.ByRoute(ibmad.Route{}), far} {
				if got, err := discover(t, fabric, smp.WithKeys(keys), smp.WithStart(start)); err != nil ||
					!slices.Equal(picture(got), picture(topology)) {
					t.Errorf("from %v: %v", start, err)
				}
			}
		})
	}
}

func TestDiscoverEverySpeed(t *testing.T) {
	for speed := smp.SDR; speed <= smp.XDR; speed++ {
		link := smp.Link{Width: smp.Width2x, Speed: speed}
		topology := sim.FatTree(2, 4, sim.WithLink(link))
		for _, node := range topology.Nodes {
			node.DeviceID = 0x1003 // one that can run FDR10
		}
		var last smp.Progress
		got, err := discover(t, sim.New(topology), smp.WithProgress(func(p smp.Progress) { last = p }))
		if err != nil || got.Origin.Link() != link || got.Origin.Peer.Link() != link || last != (smp.Progress{Switches: 1, Hosts: 2}) {
			t.Errorf("%v: %v, %v, %+v", link, picture(got), err, last)
		}
	}
}
