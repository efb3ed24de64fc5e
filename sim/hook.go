package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Request is a MAD that has reached its destination node, whether that node is dead or alive.
type Request struct {
	ibmad.Header // Class, Method, Attribute and Modifier

	// Node and Port are in the [Subnet.Topology]. Port is the end port that the MAD
	// was sent to: on a switch, port 0.
	Node *smp.Node
	Port *smp.Port

	To    ibmad.Endpoint // the LID, SL and queue pair that it was sent to
	Route ibmad.Route    // of a directed-route SMP
	Data  []byte         // the attribute

	// WrongSL marks a MAD that came on another SL than [Subnet.SetSL] gave its LID.
	// It is answered all the same. SMPs have no SL.
	WrongSL bool

	// InFlight counts the requests, this one too, that its transport has sent to
	// this LID or route and whose replies are on their way. Requests to the SA are
	// counted separately. To see the real peak, give the devices a
	// [Subnet.SetResponseTime].
	InFlight int
}

// Fault is what goes wrong with one request. With the zero Fault, nothing goes wrong.
type Fault struct {
	Drop      bool // the request is lost
	DropReply bool // the request is carried out, and its reply is lost

	// Status, if not zero, is the answer in place of the agent's: for example
	// [ibmad.StatusBusy] or [ibmad.StatusUnsupportedAttribute].
	Status ibmad.Status
	// Redirect, if not zero, tells the sender to ask there. Agents listen on every
	// queue pair, so a hook can redirect whatever comes to [ibmad.QP1].
	Redirect ibmad.Endpoint

	Delay  time.Duration // holds up the reply, which others then overtake
	Repeat int           // further copies of the reply
	Cut    int           // if not zero, only so many bytes arrive; ibsim cuts SA tables at [ibmad.Size]
}

// A Hook sees each request, and says what goes wrong with it. Hooks are called one
// at a time, on a goroutine of the sending client, and before its call returns. They may
// call the subnet's methods, such as [Subnet.Kill], but must not send MADs or sleep.
type Hook func(Request) Fault

// Intercept adds a hook, and returns a function that takes it away again. The
// faults of all hooks apply together.
func (s *Subnet) Intercept(hook Hook) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks = append(s.hooks, &hook)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Delete from a copy, since the hooks may be running.
		s.hooks = slices.DeleteFunc(slices.Clone(s.hooks), func(h *Hook) bool { return h == &hook })
	}
}

// Sometimes returns a hook that gives each request the fault with a probability
// from 0 to 1. The seed decides which requests get the fault: the third to
// arrive, the tenth, and so on. Give each hook a seed of its own.
func Sometimes(seed uint64, probability float64, fault Fault) Hook {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(Request) Fault {
		if random.Float64() < probability {
			return fault
		}
		return Fault{}
	}
}

// callHooks releases the subnet's mutex while the hooks run, since a hook may call the subnet's methods.
func (s *Subnet) callHooks(request Request) (all Fault) {
	list := s.hooks
	s.mu.Unlock()
	defer s.mu.Lock()
	s.hooking.Lock()
	defer s.hooking.Unlock()
	for _, hook := range list {
		f := (*hook)(request)
		all = Fault{
			Drop: all.Drop || f.Drop, DropReply: all.DropReply || f.DropReply,
			Status: cmp.Or(all.Status, f.Status), Redirect: cmp.Or(all.Redirect, f.Redirect),
			Delay: all.Delay + f.Delay, Repeat: all.Repeat + f.Repeat, Cut: cmp.Or(all.Cut, f.Cut),
		}
	}
	return all
}

// Log holds the requests that have arrived since [Subnet.Record].
type Log struct {
	mu       sync.Mutex
	requests []Request
}

// Record starts a log of the requests that arrive, those that a hook drops too.
func (s *Subnet) Record() *Log {
	l := new(Log)
	s.Intercept(func(r Request) Fault {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.requests = append(l.requests, r)
		return Fault{}
	})
	return l
}

// Requests returns the requests in the order in which they arrived.
func (l *Log) Requests() []Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

// Count returns the number of requests that match.
func (l *Log) Count(match func(Request) bool) (n int) {
	for _, r := range l.Requests() {
		if match(r) {
			n++
		}
	}
	return n
}

// Reset empties the log.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = nil
}
