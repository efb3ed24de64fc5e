package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// EndPort is a port that can have LIDs: of a host, a router or a switch.
type EndPort struct {
	Port *smp.Port
	Home int32 // the switch that delivers its packets
	Base ibmad.LID
	LIDs uint8
	Exit ibmad.PortNum // the port by which Home delivers them
}

func (g *Graph) addEndPort(p *smp.Port) {
	if p.Node.Type != smp.Switch && (p.Peer == nil || p.FirstPlane() != p) {
		return
	}
	e, err := g.EndPort(p)
	if err != nil {
		g.Unfit = append(g.Unfit, p.Errorf("%w", err))
	}
	switch {
	case p.Node.Type == smp.Switch:
		g.Switches[e.Home].Self = e
	case err != nil:
	case e.Home != NoSwitch && p.Node.IsAggregationNode():
		g.Aggregation = append(g.Aggregation, e)
		g.Switches[e.Home].Aggregation = append(g.Switches[e.Home].Aggregation, e)
	default:
		g.Hosts = append(g.Hosts, e)
		if e.Home != NoSwitch {
			g.Switches[e.Home].Hosts = append(g.Switches[e.Home].Hosts, e)
		}
	}
}

// Entrance returns the switch, or NoSwitch, and its port by which an end port's packets enter.
func (g *Graph) Entrance(p *smp.Port) (sw int32, in ibmad.PortNum) {
	if p.Node.Type == smp.Switch || p.Peer == nil {
		return g.SwitchOf(p), 0
	}
	return g.SwitchOf(p.Peer), p.Peer.Num
}

// EndPort says where an end port is. With an error, the result has no LIDs.
func (g *Graph) EndPort(p *smp.Port) (EndPort, error) {
	e := EndPort{Port: p, Base: p.LID()}
	e.Home, e.Exit = g.Entrance(p)
	if !e.Base.IsUnicast() {
		return e, ibmad.ErrNoLID
	}
	for lid := range p.LIDs() {
		if g.Subnet.PortByLID(lid) != p {
			e.LIDs = 0
			return e, fmt.Errorf("%w %d", smp.ErrDuplicateLID, lid)
		}
		e.LIDs++
	}
	return e, nil
}

// Delivers reports whether a port of a switch leads to an end port, or to another
// of its planes.
func (g *Graph) Delivers(sw int32, port ibmad.PortNum, dest *EndPort) bool {
	if sw == dest.Home && port == dest.Exit {
		return true
	}
	out := g.Switches[sw].Node.Port(port)
	return out != nil && out.Peer != nil && out.Peer.Node.Type != smp.Switch && out.Peer.FirstPlane() == dest.Port
}

// EndPorts returns all the end ports that have LIDs, by rising LID.
func (g *Graph) EndPorts() []EndPort {
	all := slices.Concat(g.Hosts, g.Aggregation)
	for _, v := range g.Switches {
		if v.Self.LIDs > 0 {
			all = append(all, v.Self)
		}
	}
	return ByLID(all)
}

// ByName returns a copy of some end ports, in the order of their nodes' names.
func ByName(ends []EndPort) []EndPort {
	type named struct {
		name string
		EndPort
	}
	all := lists.Map(ends, func(e EndPort) named { return named{e.Port.Node.Name(), e} })
	// Hosts that still have the factory's description are ordered by their switch.
	slices.SortFunc(all, func(a, b named) int {
		return cmp.Or(words.CompareNatural(a.name, b.name),
			cmp.Compare(a.Home, b.Home), cmp.Compare(a.Exit, b.Exit), cmp.Compare(a.Base, b.Base))
	})
	return lists.Map(all, func(n named) EndPort { return n.EndPort })
}

// ByRail divides some ports into the rails on which they talk, and keeps their order. A
// job that uses one port of each host has one rail, whichever ports those are.
func (g *Graph) ByRail(ends []EndPort) [][]EndPort {
	type host struct {
		name    string
		adapter *smp.Node // if the host has no name
	}
	hosts := lists.Group(ends, func(e EndPort) host {
		if name := e.Port.Node.HostName(); name != "" {
			return host{name: name}
		}
		return host{adapter: e.Port.Node}
	})
	if len(hosts) == len(ends) {
		return [][]EndPort{ends}
	}
	numbers := g.Subnet.RailNumbers() // a port with no known rail joins the first
	return lists.Group(ends, func(e EndPort) int { return numbers[e.Port] })
}

// ByLID returns a copy of some end ports, by rising LID.
func ByLID(ends []EndPort) []EndPort {
	ends = slices.Clone(ends)
	slices.SortFunc(ends, func(a, b EndPort) int { return cmp.Compare(a.Base, b.Base) })
	return ends
}

// Attached returns the hosts and the aggregation nodes, which OpenSM takes for hosts.
func (v *Switch) Attached() []EndPort {
	if len(v.Aggregation) == 0 {
		return slices.Clip(v.Hosts)
	}
	all := slices.Concat(v.Hosts, v.Aggregation)
	slices.SortFunc(all, byExit)
	return all
}

func byExit(a, b EndPort) int { return cmp.Compare(a.Exit, b.Exit) }
