package pma

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// roster is the devices that a monitor knows of, over all its discoveries.
type roster struct {
	subnet  *smp.Subnet
	byID    map[deviceID]*device
	devices []*device // in the order of their IDs
	most    int       // the most ports that the subnet has had at one time
}

// deviceID names an end port, with all its planes, whatever its LID.
type deviceID struct {
	node, port ibmad.GUID
	num        ibmad.PortNum // of a port whose GUID is not known
}

func idOf(p *smp.Port) deviceID {
	if p.GUID == 0 {
		return deviceID{node: p.Node.GUID, num: p.EndPort().Num}
	}
	return deviceID{node: p.Node.GUID, port: p.GUID}
}

// addDowns counts the links that notices have shown to go down.
func (r *roster) addDowns(downs map[smp.PortID]uint64) {
	if len(downs) == 0 {
		return
	}
	for _, d := range r.devices {
		for _, h := range d.links {
			h.downs[byNotices] += downs[smp.PortID{GUID: h.Port.GUID, Num: h.Port.Num}]
		}
	}
}

// update applies a discovery to the roster, and reports whether any node, link or LID has changed.
func (r *roster) update(subnet *smp.Subnet, s *monitorSettings) (changed bool) {
	if r.byID == nil {
		r.byID = map[deviceID]*device{}
	}
	r.subnet = subnet
	for end := range subnet.EndPorts() {
		if subnet.NodeByGUID(end.Node.GUID) != end.Node {
			continue // a duplicate GUID, which the discovery reports
		}
		d := r.byID[idOf(end)]
		if d != nil && d.end.Node == end.Node && d.end != end {
			continue // a further plane, or again a duplicate
		}
		if d == nil {
			d = new(device)
			r.byID[idOf(end)] = d
		}
		changed = d.found(end, s) || changed
	}

	behindUnread, kept := r.behindUnread(), detached{}
	for _, d := range r.byID {
		if !r.has(d.end) {
			changed = d.notFound(subnet, behindUnread[d]) || changed
			d.end = kept.of(d.end)
		}
		for _, h := range d.links {
			if !r.has(h.Port) {
				h.Port = kept.of(h.Port)
			}
			if h.Peer != nil && !r.has(h.Peer) {
				h.Peer = kept.of(h.Peer)
			}
		}
	}
	r.forget(s.forgetAfter)
	r.devices = slices.SortedFunc(maps.Values(r.byID), func(a, b *device) int {
		return cmp.Or(cmp.Compare(a.end.Node.GUID, b.end.Node.GUID), cmp.Compare(a.end.Num, b.end.Num))
	})
	return changed
}

// has reports whether p belongs to the last discovery.
func (r *roster) has(p *smp.Port) bool { return r.subnet.NodeByGUID(p.Node.GUID) == p.Node }

// found updates the device from a discovery, and reports whether it has changed.
func (d *device) found(end *smp.Port, s *monitorSettings) (changed bool) {
	lid, event := end.LID(), foundAsBefore
	if d.end == nil || !d.state.isListed() || lid != d.end.LID() {
		event = foundChanged
		d.reset()
	}
	if lid.IsUnicast() {
		if d.lid != 0 && lid != d.lid {
			d.markMoved()
		}
		d.lid = lid
	}
	changed = d.on(event)
	d.end, d.verified = end, d.results != nil

	// A node that comes back may have fewer ports.
	d.links = slices.DeleteFunc(d.links, func(h *history) bool { return end.Node.Port(h.Port.Num) == nil })
	var watched []*history
	for p := range end.Node.Ports() {
		i, known := d.find(p.Num)
		if p.Num == 0 || p.FirstPlane() != end || !known && p.Peer == nil && p.Info.State <= smp.StateDown {
			continue
		}
		if !known {
			d.links = slices.Insert(d.links, i, newHistory(s.counters))
		}
		changed = d.links[i].found(p) || changed
		if s.keep == nil || s.keep(p) || slices.Contains(d.ports, d.links[i]) {
			watched = append(watched, d.links[i])
		}
	}
	if !slices.Equal(watched, d.ports) {
		d.ports = watched
		d.reset()
	}
	if slices.ContainsFunc(d.ports, func(h *history) bool { return h.lapsed() != 0 }) {
		d.agent.refused.Store(0) // it gave them once, so ask again
	}
	return changed
}

func (h *history) found(p *smp.Port) (changed bool) {
	changed = h.State != p.Info.State
	h.Port = p
	h.setState(p.Info.State)
	if h.State > smp.StateDown && (p.Peer != nil || p.Link() != h.Link) {
		h.Link, h.BestLink = p.Link(), p.BestLink()
	}
	if p.Peer != nil {
		changed = changed || h.Peer == nil || idOf(h.Peer) != idOf(p.Peer) || h.Peer.Num != p.Peer.Num
		h.Peer = p.Peer
	}
	return changed
}

func (h *history) setState(state smp.PortState) {
	if state == smp.StateDown {
		if h.State > smp.StateDown {
			h.downs[byDiscoveries]++
		}
		h.Link, h.BestLink = smp.Link{}, smp.Link{}
	}
	h.State = state
}

// notFound handles a discovery that lacks the device, and reports whether the device's state changed.
func (d *device) notFound(subnet *smp.Subnet, behindUnread bool) (changed bool) {
	was := d.state
	if was != gone && subnet.PortByLID(d.lid) != nil {
		d.markMoved()
		d.on(lidTaken)
		d.fail(smp.ErrWrongNode)
	}
	d.verified = false
	if behindUnread {
		d.on(missedBehindUnread)
	} else if d.on(missed) {
		d.goneAt = time.Now()
		d.fail(ErrGone)
	}
	for _, h := range d.links {
		if !behindUnread {
			h.setState(smp.StateDown)
		} else if h.State != smp.StateDown {
			h.State = 0
		}
	}
	return d.state != was
}

// behindUnread returns the devices that the last discovery missed because it could not
// read past some port. Their old cables lead to such a port, whose link is not down.
func (r *roster) behindUnread() map[*device]bool {
	behind := map[*device]bool{}
	var follow func(d *device)
	follow = func(d *device) {
		for _, h := range d.links {
			if h.Peer == nil || h.State == smp.StateDown {
				continue
			}
			// A device that had already left the subnet is not hidden.
			if far := r.byID[idOf(h.Peer)]; far != nil && far.state != gone && !r.has(far.end) && !behind[far] {
				behind[far] = true
				follow(far)
			}
		}
	}
	for _, d := range r.byID {
		if r.has(d.end) {
			follow(d)
		}
	}
	return behind
}

// forget drops the devices that have been gone too long, or are too many.
func (r *roster) forget(after time.Duration) {
	const leastRoom = 1024

	var left []*device
	there := 0
	for _, d := range r.byID {
		if d.state == gone {
			left = append(left, d)
		} else {
			there += len(d.links)
		}
	}
	r.most = max(r.most, there)
	room := max(r.most, leastRoom)
	slices.SortFunc(left, func(a, b *device) int { return b.goneAt.Compare(a.goneAt) })
	for _, d := range left {
		room -= max(len(d.links), 1)
		if room < 0 || time.Since(d.goneAt) >= after {
			delete(r.byID, idOf(d.end))
		}
	}
}

// report returns every watched port.
func (r *roster) report() []PortTotals {
	n := 0
	for _, d := range r.devices {
		n += len(d.ports)
	}
	ports := make([]PortTotals, 0, n)
	for _, d := range r.devices {
		for _, h := range d.ports {
			ports = append(ports, h.report())
		}
	}
	return ports
}

// detached has copies of nodes without their cables. With its cable, one port of
// an old discovery would keep that whole discovery in memory.
type detached map[*smp.Node]*smp.Node

func (k detached) of(p *smp.Port) *smp.Port {
	node := k[p.Node]
	if node == nil {
		node = smp.NewNode(p.NodeInfo())
		node.Description, node.Alias, node.Switch = p.Node.Description, p.Node.Alias, p.Node.Switch
		for old := range p.Node.Ports() {
			port := node.AddPort(old.Num, old.GUID)
			*port = *old
			port.Node, port.Peer = node, nil
		}
		k[p.Node] = node
	}
	return node.Port(p.Num)
}
