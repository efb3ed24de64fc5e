package sim

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// index finds ports by LID and by GUID. It is rebuilt after a change to LIDs or links.
type index struct {
	byLID  []*port
	byGUID map[ibmad.GUID]*port
}

// changed notes a change to LIDs or links, to which a subnet manager reacts at once.
func (s *Subnet) changed() {
	s.index = nil
	s.routing.stale = true
}

// indexed brings the index, and each end port's islands, up to date.
func (s *Subnet) indexed() *index {
	if s.index != nil {
		return s.index
	}
	x := &index{byGUID: make(map[ibmad.GUID]*port, len(s.nodes))}
	for p := range s.endPorts {
		p.cabled, p.live = 0, 0
		if x.byGUID[p.spec.GUID] == nil {
			x.byGUID[p.spec.GUID] = p
		}
		for lid := p.info.LID; lid.IsUnicast() && p.owns(lid); lid++ {
			if missing := int(lid) + 1 - len(x.byLID); missing > 0 {
				x.byLID = append(x.byLID, make([]*port, missing)...)
			}
			if x.byLID[lid] == nil {
				x.byLID[lid] = p
			}
		}
	}
	s.numberIslands(func(p *port) *int32 { return &p.cabled }, func(*node) bool { return true })
	s.numberIslands(func(p *port) *int32 { return &p.live }, func(n *node) bool { return !n.dead })
	s.index = x
	return x
}

// numberIslands gives the same number to the end ports that can reach each other
// through nodes for which counts is true. The ports of other nodes keep 0.
func (s *Subnet) numberIslands(number func(*port) *int32, counts func(*node) bool) {
	var island int32
	var stack []*port
	visit := func(p *port) {
		if p != nil && *number(p.end()) == 0 && counts(p.node) {
			*number(p.end()) = island
			stack = append(stack, p.end())
		}
	}
	for first := range s.endPorts {
		island++
		for visit(first); len(stack) > 0; {
			p := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			visit(p.far())
			for i := 1; p.node.isSwitch() && i < len(p.node.ports); i++ {
				visit(p.node.ports[i].far())
			}
		}
	}
}

func (x *index) portOf(lid ibmad.LID) *port {
	if int(lid) >= len(x.byLID) {
		return nil
	}
	return x.byLID[lid]
}

// Where a directed-route SMP keeps its route.
const hopCount, initialPath, returnPath = 7, 128, 192

// followRoute returns the port by which a directed-route SMP enters its last node,
// or nil if it is dropped on the way. It fills in the return path.
func followRoute(from *port, mad []byte) *port {
	if from == nil || mad[hopCount] > ibmad.MaxHops {
		return nil
	}
	at := from
	for hop := 1; hop <= int(mad[hopCount]); hop++ {
		out := at.node.port(uint32(mad[initialPath+hop]))
		if out == nil || at.node.dead || !at.node.isSwitch() && (hop > 1 || out != from) {
			return nil
		}
		if at = out.far(); at == nil {
			return nil
		}
		mad[returnPath+hop] = byte(at.num)
	}
	return at
}

// followReturnPath is followRoute for a response.
func followReturnPath(from *port, mad []byte) *port {
	if mad[hopCount] > ibmad.MaxHops {
		return nil
	}
	at := from
	for hop := int(mad[hopCount]); hop > 0 && at != nil; hop-- {
		out := at.node.port(uint32(mad[returnPath+hop]))
		if out == nil || at.node.dead {
			return nil
		}
		at = out.far()
	}
	return at
}

// followLID returns the port by which a MAD enters the node that has this LID, or
// nil if it is dropped on the way.
func (s *Subnet) followLID(from *port, lid ibmad.LID) *port {
	switch {
	case from.owns(lid):
		return from
	case !from.info.LID.IsUnicast():
		return nil
	case s.routing.written:
		s.route()
		return followTables(from, lid)
	}
	// The subnet manager's tables would find a way if there is one, so a large
	// subnet is spared computing them.
	to := s.indexed().portOf(lid)
	for i := 0; to != nil && i < len(to.node.ports); i++ {
		if p := &to.node.ports[i]; p.isReachedFrom(from) && p.end().owns(lid) {
			return p
		}
	}
	return nil
}

// hasWayBack reports whether the links and the tables, as they are now, take a reply to its sender.
func (x *exchange) hasWayBack() bool {
	last := x.entry
	if x.Class == ibmad.ClassDirectedSMP {
		if followReturnPath(x.entry, x.reply) == nil {
			return false
		}
		last = x.start
	}
	return last.end() == x.from || followTables(last.end(), x.from.info.LID) != nil
}

// isReachedFrom reports whether a packet from that end port can reach p's cable.
func (p *port) isReachedFrom(from *port) bool {
	far := p.far()
	return far != nil && far.end().live == from.live && (far == from || far.node.isSwitch())
}

// followTables is followLID along the forwarding tables.
func followTables(from *port, lid ibmad.LID) *port {
	const maxHops = 1024 // beyond this, a packet is in a loop
	at := from
	if !from.node.isSwitch() {
		at = from.far()
	}
	for hop := 0; at != nil && hop < maxHops; hop++ {
		n, out := at.node, smp.NoRoute
		if n.isSwitch() && int(lid) < len(n.lft) && lid <= n.switchInfo.LinearFDBTop {
			out = n.lft[lid]
		}
		switch {
		case at.end().owns(lid) && (out == 0 || !n.isSwitch()):
			return at
		case n.dead || n.port(uint32(out)) == nil:
			return nil
		}
		at = n.ports[out].far()
	}
	return nil
}
