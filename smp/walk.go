package smp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// maxNodes stops a walk that would never end. A subnet has room for 49,151 LIDs.
const maxNodes = 1 << 17

// walk is one discovery. It goes in rounds. Within a round, each reply at once starts
// the requests that it makes possible. Between rounds, the walk shortens its routes and
// sees what is left to do.
type walk struct {
	ctx      context.Context
	pipeline *pipeline
	settings

	origin   *site
	nodes    map[ibmad.GUID]*Node
	sites    map[*Port]*site
	inLine   []*site // switches whose first task has yet to be sent
	found    Progress
	stalled  []failure // timed out; worth another try on another route
	stranded []failure // has no other route, unless a later round finds one
	unread   []*NodeError
	fatal    error
}

// site is an end port that the walk has reached, and so can send SMPs to.
type site struct {
	port  *Port
	entry *Port // the port of this node by which it was found
	via   *site // the site before this one on its route
	depth int   // cables from the origin

	todo    []task
	asked   int   // tasks that have left todo, and await their reply
	silence error // a request timed out, so the rest are not sent
	dead    bool  // no route may lead through it

	opened, finished, speedsChecked, reported bool
}

// task is one SMP.
type task struct {
	kind taskKind
	at   *site
	port *Port
}

type taskKind uint8

const (
	readDescription taskKind = iota
	readSwitchInfo
	readPortInfo
	readMellanoxPortInfo
	probe // ask who is at the other end of the port's cable
)

// request returns what to ask about a port, in a discovery or a refresh.
func (k taskKind) request(p *Port) (_ ibmad.Attribute, modifier ibmad.PortNum) {
	switch k {
	case readDescription:
		return new(NodeDescription), 0
	case readSwitchInfo:
		return new(SwitchInfo), 0
	case readPortInfo:
		return new(PortInfo), p.Num
	case readMellanoxPortInfo:
		return new(MellanoxPortInfo), p.Num
	case probe:
	}
	return new(NodeInfo), 0
}

// store keeps the answer to any request but a probe or one for a PortInfo.
func (p *Port) store(answer ibmad.Attribute) {
	switch value := answer.(type) {
	case *NodeDescription:
		p.Node.Description = value.Text
	case *SwitchInfo:
		p.Node.Switch = *value
	case *MellanoxPortInfo:
		p.Mellanox = value
	}
}

type failure struct {
	task
	err error
}

func (w *walk) run(first NodeInfo, route ibmad.Route) error {
	port, err := w.portOf(first)
	if err != nil {
		return fmt.Errorf("%v: %w", ByRoute(route), err)
	}
	w.origin = w.settle(port, route, nil)
	for more := true; more; more = w.nextRound() {
		w.await()
		if w.fatal != nil {
			break
		}
	}
	return w.fatal
}

// portOf returns the port by which a NodeInfo request entered, and adds its node
// if that is new.
func (w *walk) portOf(info NodeInfo) (*Port, error) {
	if err := checkNodeInfo(info); err != nil {
		return nil, err
	}
	node := w.nodes[info.NodeGUID]
	switch {
	case node == nil && len(w.nodes) == maxNodes:
		w.fatal = fmt.Errorf("more than %d nodes", maxNodes)
		return nil, w.fatal
	case node == nil:
		node = NewNode(info)
		w.nodes[node.GUID], node.Alias = node, w.aliases[node.GUID]
		w.count(node)
	case node.Type != info.Type || node.NumPorts() != info.NumPorts:
		return nil, duplicateGUID(node.GUID, "two different nodes are %v", node.GUID)
	}
	return node.AddPort(info.LocalPort, info.PortGUID), nil
}

func checkNodeInfo(info NodeInfo) error {
	if info.Type < CA || info.Type > Router || info.NumPorts > ibmad.MaxPortNum ||
		info.LocalPort > info.NumPorts || info.LocalPort == 0 && info.Type != Switch {
		return fmt.Errorf("node %v claims to be port %d of %d on a %v",
			info.NodeGUID, info.LocalPort, info.NumPorts, info.Type)
	}
	return nil
}

func (w *walk) count(n *Node) {
	switch n.Type {
	case CA:
		w.found.Hosts++
	case Switch:
		w.found.Switches++
	case Router:
		w.found.Routers++
	}
	if w.progress != nil {
		w.progress(w.found)
	}
}

// settle makes a site of the end port behind entry, and starts to read it.
func (w *walk) settle(entry *Port, route ibmad.Route, via *site) *site {
	end := entry.EndPort()
	known := slices.ContainsFunc(end.Node.ports, func(p *Port) bool { return p != nil && p.routed })
	end.route, end.routed = route, true
	end.setKey(w.keys)
	s := &site{port: end, entry: entry, via: via}
	if via != nil {
		s.depth = via.depth + 1
	}
	w.sites[end] = s

	w.start(task{readPortInfo, s, end})
	if !known {
		w.start(task{readDescription, s, end})
	}
	w.open(s)
	if end.Node.Type == Switch {
		w.start(task{readSwitchInfo, s, end})
	}
	return s
}

// open starts to read the ports of a switch or of the origin, so as to follow their
// cables, unless the site is too far away.
func (w *walk) open(s *site) bool {
	node := s.port.Node
	if s.opened || s.depth >= w.maxHops || !s.forwards() {
		return false
	}
	s.opened = true
	if node.Type == Switch {
		// Read from both ends, since the ports that lead to other switches, and so to most
		// of the work, tend to be the first or the last. Each switch begins at a different
		// pair. Switches are cabled alike, so otherwise all would probe the same neighbor
		// at once.
		const stagger = 7
		last := int(node.NumPorts())
		pairs := (last + 1) / 2
		for i := range pairs {
			low := 1 + (i+stagger*(w.found.Switches-1))%pairs
			high := last + 1 - low
			w.start(task{readPortInfo, s, node.ports[high]})
			if low < high {
				w.start(task{readPortInfo, s, node.ports[low]})
			}
		}
	}
	return true
}

// forwards reports whether the walk can go on from s. No route leads through a
// host, or past the longest that an SMP can hold.
func (s *site) forwards() bool {
	if s.port.Node.Type == Switch {
		return s.port.route.Len() < ibmad.MaxHops
	}
	return s.depth == 0
}

// start queues a task behind the others of its site. A probe is not queued: it goes to
// another node, which may be dead, and must not hold up the site's tasks.
func (w *walk) start(t task) {
	if t.kind == probe {
		w.probe(t)
		return
	}
	s := t.at
	s.todo = append(s.todo, t)
	if s.port.Node.Type != Switch {
		w.proceed(s)
	} else if len(s.todo) == 1 {
		w.inLine = append(w.inLine, s)
	}
}

// await does the tasks that have been started, and those that follow from them.
func (w *walk) await() {
	w.pipeline.Feed(w.ctx, underWay, func() bool {
		if len(w.inLine) == 0 {
			return false
		}
		s := w.inLine[0]
		w.inLine = w.inLine[1:]
		w.proceed(s)
		return true
	})
}

// proceed sends as many of a site's tasks as it may have under way.
func (w *walk) proceed(s *site) {
	for len(s.todo) > 0 && s.asked < tasksPerDevice(w.pipeline) && w.fatal == nil {
		t := s.todo[0]
		s.todo = s.todo[1:]
		if s.silence != nil {
			w.file(t, s.silence)
		} else {
			w.read(t)
		}
	}
	if len(s.todo) == 0 {
		s.todo = nil
	}
}

// read does any task but a probe.
func (w *walk) read(t task) {
	// Nearly all are for a PortInfo, which goes straight to its place.
	value, modifier := ibmad.Attribute(&t.port.Info), t.port.Num
	if t.kind != readPortInfo {
		value, modifier = t.kind.request(t.port)
	}
	t.at.asked++
	w.ask(t.port.Address(), modifier, value, func(err error) {
		t.at.asked--
		w.file(t, err)
		cameFromThere := t.port == t.at.entry && t.at != w.origin
		switch {
		case err != nil:
		case t.kind != readPortInfo:
			t.port.store(value)
		case t.at.opened && t.port.Num != 0 && t.port.isUp() && !cameFromThere:
			w.start(task{probe, t.at, t.port})
		}
		w.proceed(t.at)
	})
}

func (w *walk) ask(to Address, modifier ibmad.PortNum, into ibmad.Attribute, then func(error)) {
	if w.fatal == nil {
		w.pipeline.get(to, int64(modifier), into, then)
	}
}

// file records a task's error as fatal, as a timeout to retry, or as an unread port.
func (w *walk) file(t task, err error) {
	switch {
	case err == nil:
	case endsJob(w.ctx, err):
		w.fatal = cmp.Or(w.ctx.Err(), err)
	case isSilence(err):
		if t.kind != probe {
			t.at.silence = err
		}
		w.stalled = append(w.stalled, failure{t, err})
	case t.kind == readMellanoxPortInfo && errors.As(err, new(ibmad.Status)):
		// Then the link is QDR.
	default:
		w.unread = append(w.unread, t.port.Errorf("%w", err))
	}
}

// routeToPeer returns the route to the other end of a port's cable. For a host
// that the walk started at, that is one hop back.
func routeToPeer(p *Port) (route ibmad.Route, back bool) {
	route = p.EndPort().route
	if p.Node.Type != Switch && route.Len() > 0 {
		return route.Prefix(route.Len() - 1), true
	}
	return route.Append(p.Num), false
}

// probe follows a cable. A cable between switches is followed from both ends, because
// only that always reveals a second switch with the same GUID.
func (w *walk) probe(t task) {
	route, back := routeToPeer(t.port)
	var info NodeInfo
	w.ask(ByRoute(route).WithKey(w.keys.ofPeer(t.port)), 0, &info, func(err error) {
		if err != nil {
			w.file(t, fmt.Errorf("the node beyond: %w", err))
			return
		}
		if back {
			info.LocalPort = t.port.route.Port(route.Len())
		}
		w.file(t, w.connect(t.at, t.port, route, info))
	})
}

// connect enters the cable from a port of s to the node that has answered at its other end.
func (w *walk) connect(s *site, from *Port, route ibmad.Route, info NodeInfo) error {
	to, err := w.portOf(info)
	switch {
	case err != nil:
		return fmt.Errorf("the node beyond: %w", err)
	case to.Num == 0:
		return fmt.Errorf("the node beyond: switch %v claims to be cabled at port 0", to.Node.GUID)
	case to.Peer != nil && to.Peer != from:
		return duplicateGUID(to.Node.GUID, "its cable ends at port %d of %v, and so does that of port %d of %v",
			to.Num, to.Node.GUID, to.Peer.Num, to.Peer.Node.GUID)
	case from.Peer != nil && from.Peer != to:
		// The earlier cable came from a probe that met another node with this GUID.
		w.unread = append(w.unread, from.Peer.twinError())
		from.Peer.Peer = nil
	}
	from.Peer, to.Peer = to, from
	if w.sites[to.EndPort()] == nil {
		w.settle(to, route, s)
	}
	return nil
}

// twinError reports that p's cable does not end at the node that the walk knows
// by its peer's GUID.
func (p *Port) twinError() *NodeError {
	guid := p.Peer.Node.GUID
	return p.Errorf("%w",
		duplicateGUID(guid, "its cable ends at a second node with GUID %v, or was moved during discovery", guid))
}
