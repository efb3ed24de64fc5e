package smp

import (
	"maps"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// agenda turns notices and failed checks into jobs. Whatever is asked for twice before
// its job starts is read once.
type agenda struct {
	discover bool
	failed   bool // the last discovery failed, so the subnet is out of date
	doubted  bool // a check has failed in a subnet that cannot be refreshed in part
	jobs     [numUrgencies]*job

	// Notices about ports that the subnet lacks. A notice about their switch should add
	// them to the subnet. If that notice was lost, only a discovery does.
	strangers map[Notice]bool

	// A switch gives a notice each time a link goes down or comes up. More notices than
	// changes mean that a cable was pulled and put back before it was read, and may lead
	// elsewhere. A change that is seen before its notice counts below zero.
	unexplained map[ibmad.GUID]int
	accounted   time.Time
}

// urgency orders the jobs, so that none waits behind one that may meet a silent node.
type urgency uint8

const (
	switchNotified urgency = iota
	likelyToAnswer
	mayBeSilent
	numUrgencies
)

// job is one refresh, or a discovery.
type job struct {
	discover bool
	urgency  urgency
	since    time.Time
	ports    map[PortID]reads
	notices  map[ibmad.GUID]int // of each switch
}

// reads is a set of things to read about a port.
type reads uint8

const (
	portState reads = 1 << iota
	itsCable
	itsName
	wholeNode
)

func (a *agenda) add(u urgency, p *Port, what reads) *job {
	if a.jobs[u] == nil {
		a.jobs[u] = &job{urgency: u, since: time.Now(), ports: map[PortID]reads{}, notices: map[ibmad.GUID]int{}}
	}
	a.jobs[u].ports[p.ID()] |= what
	return a.jobs[u]
}

// addPorts adds each port that an end port stands for.
func (a *agenda) addPorts(u urgency, end *Port, what reads) (j *job) {
	for p := range end.Node.Ports() {
		if p.EndPort() == end {
			j = a.add(u, p, what)
		}
	}
	return j
}

func (a *agenda) enter(m mail, subnet *Subnet) {
	if m.missed || a.failed && m.notices != nil {
		a.discover = true
	}
	if a.discover || subnet == nil {
		return
	}
	for _, n := range m.notices {
		a.enterNotice(Notice{Trap: n.Trap, LID: n.LID, GID: n.GID}, subnet)
	}
	if m.doubts != nil && subnet.hasTwins() {
		a.doubted = true
		return
	}
	for id := range m.doubts {
		if p := subnet.PortByID(id); p != nil {
			a.enterDoubt(p)
		}
	}
}

// enterDoubt reads a port at which a check has failed. Its own state comes first, so
// that a link which is down is known before a node that hangs has timed out.
func (a *agenda) enterDoubt(p *Port) {
	a.add(likelyToAnswer, p, portState)
	a.add(mayBeSilent, p, itsCable|itsName)
	if p.Peer != nil {
		a.add(mayBeSilent, p.Peer, itsName)
	}
}

func (n Notice) portIn(subnet *Subnet) *Port {
	if n.GID.IsZero() {
		return subnet.PortByLID(n.LID)
	}
	return subnet.PortByGUID(n.GID.GUID())
}

func (a *agenda) enterNotice(n Notice, subnet *Subnet) {
	end := n.portIn(subnet)
	switch {
	case n.Trap == TrapPortDown:
		delete(a.strangers, Notice{Trap: TrapPortUp, GID: n.GID})
		if end != nil {
			a.enterLoss(end)
		}
	case end == nil:
		if a.strangers == nil {
			a.strangers = map[Notice]bool{}
		}
		a.strangers[n] = true
	case n.Trap == TrapPortChanged:
		a.add(likelyToAnswer, end, itsName)
	case n.Trap == TrapPortUp && end == subnet.Origin.FirstPlane(): // we were cut off from the manager
		a.discover = true
	case n.Trap == TrapPortUp: // no notice told of what happened to the port while it was unreachable
		a.add(likelyToAnswer, end, wholeNode)
		if end.Node.Type == Switch {
			a.addPorts(mayBeSilent, end, itsCable)
		}
	case end.Node.Type != Switch: // the LID has moved
		a.discover = true
	default:
		a.addPorts(switchNotified, end, portState).notices[end.Node.GUID]++
	}
}

// enterLoss asks the neighbours of a port that the manager has lost.
func (a *agenda) enterLoss(end *Port) {
	for p := range end.Node.Ports() {
		if p.EndPort() == end && p.Peer != nil {
			a.add(likelyToAnswer, p.Peer, portState)
			a.add(mayBeSilent, p.Peer, itsCable)
		}
	}
}

// owesDiscovery reports whether the last discovery failed or is in doubt, or a notice is
// about a port that is still unknown. It follows up those whose ports have turned up since.
func (a *agenda) owesDiscovery(subnet *Subnet) bool {
	for n := range a.strangers {
		if n.portIn(subnet) != nil {
			delete(a.strangers, n)
			a.enterNotice(n, subnet)
		}
	}
	return a.failed || a.doubted || len(a.strangers) > 0
}

// addPending adds the ports that wait for the subnet manager to activate them, or for
// a LID of their own.
func (a *agenda) addPending(subnet *Subnet) {
	for p := range subnet.Ports() {
		if p.Num != 0 && p.Peer != nil && p.Info.State != StateActive || p.IsEndPort() && subnet.PortByLID(p.LID()) == nil {
			a.add(likelyToAnswer, p, portState)
		}
	}
}

func (a *agenda) addUnread(unread []*NodeError) {
	for _, failure := range unread {
		if p := failure.Node.Port(failure.Port); p != nil && p.IsEndPort() {
			a.add(mayBeSilent, p, wholeNode)
			a.addPorts(mayBeSilent, p, itsCable)
		} else if p != nil {
			a.add(mayBeSilent, p, itsCable)
		}
	}
}

func (a *agenda) isEmpty() bool { return a.jobs == [numUrgencies]*job{} }

// take returns the most urgent job, or nil.
func (a *agenda) take() *job {
	if a.discover {
		return &job{discover: true}
	}
	for u, j := range a.jobs {
		if j != nil {
			a.jobs[u] = nil
			return j
		}
	}
	return nil
}

func (a *agenda) putBack(j *job) { a.jobs[j.urgency] = j }

// account compares the notices of a job that is done with the changes that it found.
func (a *agenda) account(j *job, changes []Change, subnet *Subnet) {
	const noticeDelay = 2 * time.Second // after which a notice is not coming

	if j == nil || j.discover || j.urgency != switchNotified {
		return
	}
	if a.unexplained == nil || time.Since(a.accounted) > noticeDelay {
		a.unexplained, a.accounted = map[ibmad.GUID]int{}, time.Now()
	}
	// A switch that comes or goes brings changes for which no notice can be sent.
	countable := !slices.ContainsFunc(changes, Change.isOfWholeSwitch)
	for _, c := range changes {
		if countable && c.Peer != nil && (c.Kind == LinkDown || c.Kind == LinkUp) {
			a.unexplained[c.Port.Node.GUID]--
			a.unexplained[c.Peer.Node.GUID]--
		}
	}
	for guid, notices := range j.notices {
		a.unexplained[guid] += notices
		if n := subnet.NodeByGUID(guid); n != nil && a.unexplained[guid] > 0 {
			a.addPorts(mayBeSilent, n.Port(0), itsCable)
		}
	}
	maps.DeleteFunc(a.unexplained, func(guid ibmad.GUID, n int) bool { return n >= 0 || subnet.NodeByGUID(guid) == nil })
}

// mayWait reports whether a notice may interrupt the job. A job that has waited for
// long is not interrupted, or a flapping link could put it off for ever.
func (j *job) mayWait() bool {
	const longest = 30 * time.Second

	return j.urgency != switchNotified && time.Since(j.since) < longest
}

func (j *job) plan(r *refresh) {
	for id, what := range j.ports {
		p := r.old.port(r.old.from.PortByID(id))
		if p == nil {
			continue
		}
		r.want(p, readPortInfo)
		if what&itsCable != 0 {
			r.wantCable(p)
		}
		if what&itsName != 0 {
			r.want(p, readDescription)
		}
		if what&wholeNode != 0 {
			r.wantNode(p)
		}
	}
}
