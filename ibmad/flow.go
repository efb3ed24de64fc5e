package ibmad

// The limits on requests in flight.
const (
	perAddress = 2
	perSA      = 4
	firstSMPs  = 8
	otherMADs  = 128
)

// gate is a semaphore that serves calls in the order they came. The client's
// mutex guards it.
type gate struct {
	limit, used int
	first, last *call // of the queue
}

// enter takes a place for c, or puts it in the queue. It is woken when it has left
// the queue and has its place.
func (g *gate) enter(c *call) {
	switch {
	case g.used < g.limit && g.first == nil:
		g.used++
		return
	case g.first == nil:
		g.first = c
	default:
		g.last.after = c
	}
	c.waitsAt, c.before, g.last = g, g.last, c
}

// remove takes c out of the queue.
func (g *gate) remove(c *call) {
	if c.before == nil {
		g.first = c.after
	} else {
		c.before.after = c.after
	}
	if c.after == nil {
		g.last = c.before
	} else {
		c.after.before = c.before
	}
	c.waitsAt, c.before, c.after = nil, nil, nil
}

// leave gives a place back, and admits as many calls as now fit.
func (g *gate) leave() {
	g.used--
	for g.used < g.limit && g.first != nil {
		c := g.first
		g.remove(c)
		g.used++
		c.wake()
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
// epoch. One burst loses many, and halves it once.
func (w *window) shrink(epoch int) {
	if epoch == w.epoch {
		w.limit = max(w.limit/2, 1)
		w.replies = 0
		w.epoch++
	}
}

// address is what the limit for one device applies to.
type address struct {
	route Route
	lid   LID
	sa    bool
}

// deviceGates has a gate for each address that is in use.
type deviceGates map[address]*gate

func (d deviceGates) at(a address) *gate {
	g := d[a]
	if g == nil {
		g = &gate{limit: perAddress}
		if a.sa {
			g.limit = perSA
		}
		d[a] = g
	}
	return g
}

// leave gives back a place in the gate of a, and forgets the gate if it is idle.
func (d deviceGates) leave(a address, g *gate) {
	if g.leave(); g.used == 0 {
		delete(d, a)
	}
}
