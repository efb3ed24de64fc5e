package ibmad

// These are the most requests that a [Client] has in flight to one agent.
// Asking one agent from more goroutines is no faster.
const (
	MaxPerAddress = 2 // to a LID or a directed route
	MaxPerSA      = 4 // to the subnet administrator
)

// The sizes of the windows, which all addresses share.
const (
	firstSMPs = 8
	otherMADs = 128
)

// gate is a semaphore that serves calls in the order they came. The client's mutex
// guards it.
type gate struct {
	limit, used int
	first, last *call // of the queue
}

// ticket is a call's place in the queue of a gate.
type ticket struct {
	queuesAt      *gate // nil if it is in no queue
	before, after *call
	onEntry       func(*call, *gate)
}

// enter calls then once the call has a place, which may be at once.
func (g *gate) enter(c *call, then func(*call, *gate)) {
	switch {
	case g.used < g.limit && g.first == nil:
		g.used++
		then(c, g)
		return
	case g.first == nil:
		g.first = c
	default:
		g.last.after = c
	}
	c.ticket = ticket{queuesAt: g, before: g.last, onEntry: then}
	g.last = c
}

// leaveQueue takes the call out of the queue that it is in, if any.
func (t *ticket) leaveQueue() {
	g := t.queuesAt
	if g == nil {
		return
	}
	if t.before == nil {
		g.first = t.after
	} else {
		t.before.after = t.after
	}
	if t.after == nil {
		g.last = t.before
	} else {
		t.after.before = t.before
	}
	*t = ticket{}
}

// leave gives a place back, and admits as many as now fit.
func (g *gate) leave() {
	g.used--
	for g.used < g.limit && g.first != nil {
		c, then := g.first, g.first.onEntry
		c.leaveQueue()
		g.used++
		then(c, g)
	}
}

// window limits the SMPs in flight. VL15 has no flow control, so a loss is the
// only sign of sending too fast.
type window struct {
	gate
	max     int
	epoch   int // counts the halvings
	replies int // since the limit last changed
}

// grow widens the window after a reply: by one place for each reply until the
// first loss, and after that by one for each windowful.
func (w *window) grow() {
	w.replies++
	if w.limit < w.max && (w.epoch == 0 || w.replies >= w.limit) {
		w.limit++
		w.replies = 0
	}
}

// shrink halves the window after the loss of an SMP that was sent in the given
// epoch. A burst of losses halves the window only once.
func (w *window) shrink(epoch int) {
	if epoch == w.epoch {
		w.limit = max(w.limit/2, 1)
		w.replies = 0
		w.epoch++
	}
}

// address identifies one agent, for the limit on requests in flight to it.
type address struct {
	route Route
	lid   LID
	sa    bool
}

// agentGates has a gate for each address that is in use.
type agentGates struct {
	inUse map[address]*gate
	spare []*gate
}

func (d *agentGates) at(a address) *gate {
	g := d.inUse[a]
	if g != nil {
		return g
	}
	if last := len(d.spare) - 1; last >= 0 {
		g, d.spare = d.spare[last], d.spare[:last]
	} else {
		g = new(gate)
	}
	if g.limit = MaxPerAddress; a.sa {
		g.limit = MaxPerSA
	}
	d.inUse[a] = g
	return g
}

// leave gives back a place in the gate of a, and forgets the gate if it is idle.
func (d *agentGates) leave(a address, g *gate) {
	if g.leave(); g.used == 0 {
		delete(d.inUse, a)
		d.spare = append(d.spare, g)
	}
}
