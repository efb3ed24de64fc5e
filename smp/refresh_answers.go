package smp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// takeIn records the answer to a step, and asks for whatever else the answer shows may
// have changed.
func (r *refresh) takeIn(s step, answer ibmad.Attribute, err error) error {
	r.steps[s] = true
	p := s.port
	switch {
	case err == nil:
	case s.kind == readMellanoxPortInfo && errors.As(err, new(ibmad.Status)):
		return nil // then the link is QDR
	case s.kind == probe:
		r.unread = append(r.unread, p.Errorf("the node beyond: %w", err))
		return r.unplug(p)
	default:
		if !slices.ContainsFunc(r.unread, func(e *NodeError) bool { return e.Node == p.Node && e.Port == p.Num }) {
			r.unread = append(r.unread, p.Errorf("%w", err))
		}
		return nil
	}
	switch value := answer.(type) {
	case *PortInfo:
		return r.takePortInfo(p, value)
	case *NodeInfo:
		return r.takePeer(p, *value)
	}
	p.store(answer)
	return nil
}

func (r *refresh) takePortInfo(p *Port, info *PortInfo) error {
	was := *p
	p.Info = *info
	switch {
	case p.Num == 0 && was.Info.LID != 0 && info.LID != was.Info.LID:
		return errUnclear // a notice may have meant another switch, or two have this GUID
	case p.Num == 0:
	case !p.isUp():
		p.Mellanox = nil
		return r.unplug(p)
	case !was.isUp() || p.Info.State != was.Info.State || p.Link() != was.Link():
		p.Mellanox = nil
		r.wantCable(p)
		if p.Peer != nil {
			r.want(p.Peer, readPortInfo)
		}
	}
	return nil
}

func (r *refresh) takePeer(from *Port, info NodeInfo) error {
	node := cmp.Or(r.old.of[r.old.from.NodeByGUID(info.NodeGUID)], r.added[info.NodeGUID])
	if node == nil {
		node = NewNode(info)
		r.added[node.GUID], node.Alias = node, r.aliases[node.GUID]
	}
	to := node.AddPort(info.LocalPort, info.PortGUID)
	switch {
	case checkNodeInfo(info) != nil, to == nil, to.Num == 0, len(r.old.all)+len(r.added) > maxNodes,
		node.Type != info.Type, node.NumPorts() != info.NumPorts, to.GUID != info.PortGUID:
		return errUnclear
	case to.Peer != from:
		if err := cmp.Or(r.unplug(from), r.unplug(to)); err != nil {
			return err
		}
		from.Peer, to.Peer, r.routes = to, from, nil
		r.wantCable(to)
		r.want(to.EndPort(), readPortInfo) // the LID shows whether this is another switch with the same GUID
	}
	r.seen[from], r.seen[to] = true, true
	end := to.EndPort()
	if _, confirmed := r.confirmed[end]; !confirmed {
		r.confirmed[end] = r.confirmed[from.EndPort()].Append(from.Num)
	}
	if !end.routed { // it is new
		end.setKey(r.keys)
		r.wantNode(end)
	}
	return nil
}

// unplug removes a port's cable, and asks what has become of its other end. It fails if
// this refresh has already found that cable in place.
func (r *refresh) unplug(p *Port) error {
	peer := p.Peer
	switch {
	case peer == nil:
		return nil
	case r.seen[p]:
		return errUnclear
	}
	p.Peer, peer.Peer, r.routes = nil, nil, nil
	r.wantCable(peer)
	return nil
}

// result drops what no cable leads to any more.
func (r *refresh) result() (*Subnet, error) {
	routes := r.knownRoutes()
	for _, s := range r.todo {
		if _, reachable := routes[s.port.EndPort()]; reachable {
			return nil, fmt.Errorf("%w: no way to %v could be confirmed", errUnclear, s.port)
		}
	}
	gone := map[*Node]bool{}
	nodes := slices.DeleteFunc(slices.AppendSeq(r.old.all, maps.Values(r.added)), func(n *Node) bool {
		if n.takeRoutes(routes) {
			return false
		}
		gone[n] = true
		return true
	})
	for _, failure := range r.old.from.discovery.unread {
		if p := r.old.port(failure.Node.Port(failure.Port)); p != nil && !r.isMended(p) {
			r.unread = append(r.unread, &NodeError{Node: p.Node, Port: p.Num, Err: failure.Err})
		}
	}
	unread := slices.DeleteFunc(r.unread, func(e *NodeError) bool { return gone[e.Node] || e.Node.Port(e.Port) == nil })
	// Seen stays as it was, since most LIDs were not read again.
	return newDiscovered(r.origin, nodes, r.old.from.Seen, r.settings, unread), nil
}

// takeRoutes gives a node's end ports their routes, and reports whether any has one. A host
// loses the ports that have none, as a discovery would not know them.
func (n *Node) takeRoutes(routes map[*Port]ibmad.Route) (reached bool) {
	for p := range n.Ports() {
		p.route, p.routed = routes[p]
		if p.Num == 0 {
			return p.routed
		} else if !p.routed {
			n.ports[p.Num] = nil
		}
		reached = reached || p.routed
	}
	return reached
}

// isMended reports whether this refresh has settled what could not be read at a port,
// or has a new error of its own there.
func (r *refresh) isMended(p *Port) bool {
	switch {
	case p.Num == 0:
		return r.steps[step{readSwitchInfo, p}]
	case p.IsEndPort() && p != r.origin:
		return r.steps[step{readDescription, p}] && r.steps[step{readMellanoxPortInfo, p}]
	}
	return r.steps[step{probe, p}] || r.steps[step{readPortInfo, p}] && !p.isUp()
}
