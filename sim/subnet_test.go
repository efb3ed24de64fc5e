//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func connect(t *testing.T, s *sim.Subnet) *ibmad.Client {
	t.Helper()
	client := ibmad.NewClient(s.Attach())
	t.Cleanup(func() { client.Close() })
	return client
}

// run runs a test on a fake clock, with a client at the subnet's origin.
func run(t *testing.T, topology *smp.Subnet, test func(*testing.T, *sim.Subnet, *ibmad.Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := sim.New(topology)
		test(t, s, connect(t, s))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func is(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// lines describes each port, in an order that does not depend on that of the nodes.
func lines(s *smp.Subnet) (all []string) {
	for p := range s.Ports() {
		info := p.Info
		info.LocalPort = 0
		all = append(all, fmt.Sprint(p, p.NodeInfo(), p.Node.Switch, p.Peer, p.Link(), info))
	}
	slices.Sort(all)
	return all
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d:\ngot  %s\nwant %s", i, got[i], want[i])
		}
	}
	equal(t, "lines", len(got), len(want))
}

func TestDiscoveryFindsTheTopology(t *testing.T) {
	for name, topology := range map[string]*smp.Subnet{
		"fat tree": sim.FatTree(40, 8),
		"torus":    sim.Torus([]int{3, 2}, 2, sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.FDR10})),
		"random":   sim.Random(1, 9, 40, sim.WithLMC(2)),
		"switches": sim.Torus([]int{3}, 0, sim.WithLink(smp.Link{Width: smp.Width2x, Speed: smp.XDR})),
	} {
		t.Run(name, func(t *testing.T) {
			run(t, topology, func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
				found, err := smp.Discover(t.Context(), client)
				check(t, err)
				sameLines(t, lines(found), lines(topology))
				for p := range topology.EndPorts() {
					for lid := range p.LIDs() {
						check(t, smp.Verify(t.Context(), client, smp.ByLID(lid), p))
					}
				}
			})
		})
	}
}

// bare builds a subnet as a file gives it, with nothing but GUIDs and cables.
type bare struct{ nodes []*smp.Node }

func (b *bare) add(kind smp.NodeType, guid ibmad.GUID, ports ibmad.PortNum) *smp.Node {
	n := smp.NewNode(smp.NodeInfo{Type: kind, NumPorts: ports, NodeGUID: guid, PortGUID: guid})
	b.nodes = append(b.nodes, n)
	return n
}

func cable(a *smp.Node, from ibmad.PortNum, b *smp.Node, to ibmad.PortNum) {
	smp.Connect(a.AddPort(from, a.GUID+ibmad.GUID(from)), b.AddPort(to, b.GUID+ibmad.GUID(to)))
}

func TestOddSubnets(t *testing.T) {
	for _, c := range []struct {
		name         string
		build        func(b *bare)
		nodes, ports int // found, and of those the cabled ones
		err          error
	}{
		{name: "back to back", nodes: 2, ports: 2, build: func(b *bare) {
			cable(b.add(smp.CA, 0x10, 2), 2, b.add(smp.CA, 0x20, 1), 1)
		}},
		{name: "a host alone", nodes: 1, build: func(b *bare) { b.add(smp.CA, 0x10, 1) }},
		{name: "a looped cable and a router", nodes: 3, ports: 6, build: func(b *bare) {
			host, sw := b.add(smp.CA, 0x10, 1), b.add(smp.Switch, 0x20, 254)
			cable(host, 1, sw, 254)
			cable(sw, 1, sw, 2)
			cable(sw, 200, b.add(smp.Router, 0x30, 2), 2)
		}},
		{name: "no way through a host", nodes: 2, ports: 2, build: func(b *bare) {
			sw, host := b.add(smp.Switch, 0x20, 2), b.add(smp.CA, 0x10, 2)
			cable(sw, 1, host, 1)
			cable(host, 2, b.add(smp.Switch, 0x30, 2), 1)
		}},
		{name: "one GUID twice", nodes: 2, ports: 2, err: smp.ErrDuplicateGUID, build: func(b *bare) {
			sw := b.add(smp.Switch, 0x20, 2)
			cable(sw, 1, b.add(smp.CA, 0x10, 1), 1)
			cable(sw, 2, b.add(smp.CA, 0x10, 1), 1)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var b bare
			c.build(&b)
			run(t, smp.NewSubnet(b.nodes), func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
				found, err := smp.Discover(t.Context(), client)
				is(t, "discovery", err, c.err)
				cabled := 0
				for p := range found.Ports() {
					if p.Peer != nil {
						cabled++
					}
					if p.Info.MTUCap == 0 || p.Link().Gbps() == 0 || p.Info.State == 0 {
						t.Errorf("%v was not filled in: %+v", p, p.Info)
					}
				}
				equal(t, "nodes and cabled ports", [2]int{len(found.Nodes), cabled}, [2]int{c.nodes, c.ports})
				_, err = sa.Get(t.Context(), client, &sa.NodeRecord{})
				is(t, "the SA", err, ibmad.ErrNoLID)
			})
		})
	}
}

func TestTopologyIsNotChanged(t *testing.T) {
	topology := sim.FatTree(8, 4, sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.FDR10}))
	before := lines(topology)
	run(t, topology, func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		leaf, host := s.Node("leaf-01"), s.Node("host-003 mlx5_0").Port(1)
		s.SetLink(leaf.Port(3), smp.Link{Width: smp.Width2x, Speed: smp.XDR})
		s.SetDescription(leaf, "other")
		s.Disconnect(leaf.Port(2))
		s.SetLID(host, 100)
		s.SetSL(100, 3)
		s.MoveSM(host)
		info := get[smp.PortInfo](t, client, leaf.Port(1), 1)
		info.VLHighLimit = 9
		set(t, client, leaf.Port(1), 1, info.Unchanged())
		set(t, client, leaf.Port(1), 1, smp.MellanoxPortInfo{})
		set(t, client, leaf.Port(0), 0, smp.SwitchInfo{LinearFDBTop: 200})
		s.SetKeys(smp.Keys{Default: 5})
	})
	sameLines(t, lines(topology), before)
}

func TestHalfALinkKeepsTheOtherHalf(t *testing.T) {
	for link, want := range map[smp.Link]string{{Width: smp.Width1x}: "1xHDR", {Speed: smp.EDR}: "4xEDR"} {
		equal(t, "built", sim.FatTree(2, 4, sim.WithLink(link)).Origin.Link().String(), want)
		run(t, sim.FatTree(2, 4), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
			s.SetLink(s.Topology().Origin, link)
			found, err := smp.Discover(t.Context(), client)
			check(t, err)
			equal(t, "set", found.Origin.Link().String(), want)
		})
	}
}

func TestMistakesPanic(t *testing.T) {
	s := sim.Demo()
	host := s.Topology().Origin
	for want, call := range map[string]func(){
		`no node is named "x"`:           func() { s.Node("x") },
		`one is named "host-002 mlx5_0"`: func() { s.Node("host-002") },
		"the port is nil":                func() { s.Disconnect(host.Node.Port(2)) },
		"not in the subnet":              func() { s.Kill(&smp.Node{GUID: 1}) },
		"no SL 16":                       func() { s.SetSL(1, 16) },
		"no Counter(99)":                 func() { s.SetCounter(host, 99, 1) },
		"no cable can join":              func() { s.Connect(host, host) },
	} {
		t.Run(want, func(t *testing.T) { panics(t, want, call) })
	}
	equal(t, "afterwards", s.Counter(host, pma.VL15Dropped), 0)
}

func panics(t *testing.T, want string, call func()) {
	t.Helper()
	defer func() {
		if got, _ := recover().(string); !strings.Contains(got, want) {
			t.Errorf("panic %q", got)
		}
	}()
	call()
}

// FuzzSend gives the agents requests that no client of ours would make.
func FuzzSend(f *testing.F) {
	for _, class := range []ibmad.Class{ibmad.ClassSMP, ibmad.ClassDirectedSMP, ibmad.ClassPMA, ibmad.ClassSA} {
		for id := range uint16(0x39) {
			f.Add(uint8(class), uint8(1+id%2), id, uint32(1), uint8(id), []byte{1, 1})
		}
	}
	topology := sim.Random(3, 2, 4, sim.WithLMC(1))
	f.Fuzz(func(t *testing.T, class, method uint8, id uint16, modifier uint32, lid uint8, body []byte) {
		header := ibmad.Header{
			BaseVersion: 1, Class: ibmad.Class(class), ClassVersion: 1, Method: ibmad.Method(method), TID: 7,
			ClassSpecific: uint16(lid % 3), Attribute: ibmad.AttributeID(id), Modifier: ibmad.Modifier(modifier),
		}
		to := ibmad.Endpoint{LID: ibmad.LID(lid) % (topology.MaxLID() + 2)}
		if header.Class == ibmad.ClassSA {
			header.ClassVersion, to.LID = sa.ClassVersion, topology.Origin.LID()
		}
		mad, _ := header.AppendBinary(nil)
		mad = append(append(mad, body...), make([]byte, ibmad.Size)...)[:ibmad.Size]
		port := sim.New(topology).Attach()
		defer port.Close()
		check(t, port.Send(ibmad.Packet{Peer: to, Data: mad}))

		// The local port refuses this one whatever the first did, which ends the wait.
		last := ibmad.Header{BaseVersion: 2, Class: ibmad.ClassDirectedSMP, Method: ibmad.MethodGet, TID: 8}
		mad, _ = last.AppendBinary(nil)
		check(t, port.Send(ibmad.Packet{Data: append(mad, make([]byte, ibmad.Size-len(mad))...)}))
		for want := ibmad.TID(7); want <= last.TID; want++ {
			packet, err := port.Receive()
			check(t, err)
			var reply ibmad.Header
			check(t, reply.UnmarshalBinary(packet.Data))
			if want = max(want, reply.TID); reply.TID != want || !reply.Method.IsResponse() {
				t.Fatalf("got %+v", reply)
			}
		}
	})
}
