package ibmad

import (
	"context"
	"sync"
)

// How many requests a [Client] has in flight to one agent. More goroutines than
// that gain nothing there.
const (
	MaxPerAddress = 2 // to a LID or a directed route
	MaxPerSA      = 4 // to the subnet administrator
)

// The sizes of the windows, which all addresses share.
const (
	firstSMPs = 8
	otherMADs = 128
)

// gate is a semaphore that serves its callers in the order they came. The client's
// mutex guards it.
type gate struct {
	limit, used int
	first, last *ticket // of the queue
}

// ticket is a place in the queue of a gate.
type ticket struct {
	before, after *ticket
	admitted      chan struct{} // signals that it has left the queue, and has a place
}

func newTicket() ticket { return ticket{admitted: make(chan struct{}, 1)} }

// enter takes a place. If it has to wait for one, it unlocks mu meanwhile, as
// [sync.Cond.Wait] does.
func (g *gate) enter(ctx context.Context, t *ticket, mu *sync.Mutex) error {
	switch {
	case g.used < g.limit && g.first == nil:
		g.used++
		return nil
	case g.first == nil:
		g.first = t
	default:
		g.last.after = t
	}
	t.before, g.last = g.last, t

	mu.Unlock()
	select {
	case <-t.admitted:
		mu.Lock()
		return nil
	case <-ctx.Done():
		mu.Lock()
	}
	select {
	case <-t.admitted: // just as ctx ended
		return nil
	default:
		g.remove(t)
		return ctx.Err()
	}
}

// remove takes t out of the queue.
func (g *gate) remove(t *ticket) {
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
	t.before, t.after = nil, nil
}

// leave gives a place back, and admits as many as now fit.
func (g *gate) leave() {
	g.used--
	for g.used < g.limit && g.first != nil {
		t := g.first
		g.remove(t)
		g.used++
		signal(t.admitted)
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

// address is what the limit for one agent applies to.
type address struct {
	route Route
	lid   LID
	sa    bool
}

// agentGates has a gate for each address that is in use.
type agentGates map[address]*gate

func (d agentGates) at(a address) *gate {
	g := d[a]
	if g == nil {
		g = &gate{limit: MaxPerAddress}
		if a.sa {
			g.limit = MaxPerSA
		}
		d[a] = g
	}
	return g
}

// leave gives back a place in the gate of a, and forgets the gate if it is idle.
func (d agentGates) leave(a address, g *gate) {
	g.leave()
	if g.used == 0 {
		delete(d, a)
	}
}
