package smp

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// nextRound starts the tasks that had to wait for the end of a round, and reports
// whether there were any.
func (w *walk) nextRound() bool {
	retry := slices.Concat(w.stranded, w.sortOutStalled())
	w.stranded = nil
	reached := w.straighten()
	more := false
	for _, f := range retry {
		if reached[f.at] {
			f.at.silence = nil
			w.start(f.task)
			more = true
		} else {
			w.stranded = append(w.stranded, f)
		}
	}
	for _, step := range [...]func(*site) bool{w.open, w.finish, w.checkSpeeds} {
		if more {
			break
		}
		for s := range reached {
			more = step(s) || more
		}
	}
	if !more {
		for _, f := range w.stranded {
			w.giveUp(f)
		}
	}
	return more
}

// sortOutStalled gives up on the tasks that timed out, except those whose route
// led through a switch that has died since it was found. It returns those.
func (w *walk) sortOutStalled() (retry []failure) {
	asked := map[*site]bool{}
	for _, f := range w.stalled {
		for s := f.lastHop(); s != nil && !asked[s]; s = s.via {
			asked[s] = true
			w.ping(s)
		}
	}
	w.await()

	for _, f := range w.stalled {
		// Every node behind a dead switch is silent, so the first silent one on the route
		// is the cause.
		var culprit *site
		for s := f.lastHop(); s != nil; s = s.via {
			if s.silence != nil && s != w.origin {
				culprit = s
			}
		}
		if culprit == nil {
			w.giveUp(f)
			continue
		}
		culprit.dead = true
		retry = append(retry, f)
	}
	for s := range asked {
		if !s.dead && s.behindDead() {
			s.silence = nil
		}
	}
	w.stalled = nil
	return retry
}

// lastHop returns the last site that the task's SMP had to pass.
func (t task) lastHop() *site {
	if t.kind == probe {
		return t.at
	}
	return t.at.via
}

func (s *site) behindDead() bool {
	for s = s.via; s != nil && !s.dead; {
		s = s.via
	}
	return s != nil
}

// ping finds out whether a switch still answers.
func (w *walk) ping(s *site) {
	if s.silence != nil || s == w.origin {
		return
	}
	w.ask(s.port.Address(), 0, new(NodeInfo), func(err error) {
		if isSilence(err) {
			s.silence = err
		}
	})
}

// giveUp reports a task that timed out. A silent site is reported once, however many
// tasks it had left.
func (w *walk) giveUp(f failure) {
	switch {
	case f.kind == probe && !f.at.dead:
		w.unread = append(w.unread, f.port.Errorf("%w", f.err))
	case !f.at.reported:
		f.at.reported = true
		w.unread = append(w.unread, f.at.port.Errorf("%w", cmp.Or(f.at.silence, f.err)))
	}
}

// straighten gives each site its shortest route around the dead switches. Of equally
// short routes it takes the first by port numbers. The route that answered first may be
// a detour, and differs from run to run. It returns the sites that have a route.
func (w *walk) straighten() map[*site]bool {
	reached := make(map[*site]bool, len(w.sites))
	reached[w.origin] = true
	for queue := []*site{w.origin}; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if !s.forwards() {
			continue
		}
		for p := range s.port.Node.Ports() {
			if p.Peer == nil || p.EndPort() != s.port {
				continue
			}
			if next := w.sites[p.Peer.EndPort()]; !reached[next] && !next.dead {
				reached[next] = true
				next.via, next.depth = s, s.depth+1
				next.port.route, _ = routeToPeer(p)
				queue = append(queue, next)
			}
		}
	}
	return reached
}

// finish reads the ports of a switch that is too far away for the walk to go beyond it.
// If WithMaxHops set the limit, it reads only the ports that lead back.
func (w *walk) finish(s *site) (started bool) {
	if s.opened || s.finished || s.port.Node.Type != Switch {
		return false
	}
	s.finished = true
	for _, p := range s.port.Node.ports[1:] {
		if p.Peer != nil || s.depth < w.maxHops {
			w.start(task{readPortInfo, s, p})
			started = true
		}
	}
	return started
}

// checkSpeeds asks whether the links that look like QDR are FDR10.
func (w *walk) checkSpeeds(s *site) (started bool) {
	if s.speedsChecked || s.silence != nil {
		return false
	}
	s.speedsChecked = true
	for p := range s.port.Node.Ports() {
		if p.EndPort() == s.port && p.mayBeFDR10() {
			w.start(task{readMellanoxPortInfo, s, p})
			started = true
		}
	}
	return started
}

// result returns the subnet. Its nodes and its errors are in an order that does not
// depend on which replies came first.
func (w *walk) result() *Subnet {
	for _, s := range w.sites {
		w.checkPorts(s)
	}
	// The order by GUID matters only for nodes that duplicate GUIDs have cut off.
	nodes := slices.SortedFunc(maps.Values(w.nodes), func(a, b *Node) int { return cmp.Compare(a.GUID, b.GUID) })
	return newDiscovered(w.origin.entry, nodes, time.Now(), w.settings, w.unread)
}

// newDiscovered makes a subnet that records how it was found. It sorts the errors in
// the order of the nodes and ports.
func newDiscovered(origin *Port, nodes []*Node, seen time.Time, s settings, unread []*NodeError) *Subnet {
	subnet := NewSubnetFrom(origin, nodes)
	subnet.Seen, subnet.discovery = seen, &discovery{s, unread}
	if len(unread) > 1 {
		rank := make(map[*Node]int, len(subnet.Nodes))
		for i, n := range subnet.Nodes {
			rank[n] = i
		}
		slices.SortStableFunc(unread, func(a, b *NodeError) int {
			return cmp.Or(cmp.Compare(rank[a.Node], rank[b.Node]), cmp.Compare(a.Port, b.Port))
		})
	}
	return subnet
}

// checkPorts reports what only the finished graph shows about a switch.
func (w *walk) checkPorts(s *site) {
	if s.port.Node.Type != Switch {
		return
	}
	if s.dead && !s.reported {
		w.unread = append(w.unread, s.port.Errorf("%w", s.silence))
	}
	for _, p := range s.port.Node.ports[1:] {
		switch up := p.Info.PhysState == PhysLinkUp; {
		case p.Peer != nil && p.Info.State == StateDown && !up:
			w.unread = append(w.unread, p.Peer.twinError())
			p.Peer.Peer, p.Peer = nil, nil
		case p.Peer == nil && up && !s.opened && s.depth < w.maxHops:
			w.unread = append(w.unread, p.Errorf("the node beyond: %w", ibmad.ErrRouteTooLong))
		}
	}
}
