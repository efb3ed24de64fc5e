package sim

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

var (
	errRemoved = fmt.Errorf("%w: the simulated device was removed", ibmad.ErrClosed)
	errNoPort  = fmt.Errorf("%w: the simulated subnet has no port to attach to", ibmad.ErrClosed)
)

// Attach opens the topology's Origin, or its first cabled end port if it has none.
// Give the result to [ibmad.NewClient]. Any number may be open at once. If the
// subnet has no port at all, each use of the transport gives an error.
func (s *Subnet) Attach() ibmad.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	origin := s.origin()
	if origin == nil {
		t := &transport{subnet: s}
		t.fail(errNoPort)
		return t
	}
	return s.attach(origin)
}

// AttachAt is like [Subnet.Attach] for another port of a host, or for a switch.
func (s *Subnet) AttachAt(p *smp.Port) ibmad.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attach(s.port(p).end())
}

func (s *Subnet) attach(p *port) *transport {
	t := &transport{subnet: s, port: p, inFlight: map[address]int{}}
	t.ready.L = &s.mu
	s.transports[t] = struct{}{}
	if p.node.dead {
		t.fail(errRemoved)
	}
	return t
}

// transport answers each request within Send, and queues the reply for Receive.
type transport struct {
	subnet *Subnet
	port   *port

	// Receive's own: the packets that it has taken from the queue, and the next one.
	batch []queued
	next  int

	// The subnet's mutex guards these, so that a request takes only one.
	ready    sync.Cond
	queue    []queued
	inFlight map[address]int // kept only for hooks
	err      atomic.Pointer[error]
}

// address is where the client's limit on requests in flight applies.
type address struct {
	route ibmad.Route
	lid   ibmad.LID
	sa    bool
}

// queued is a reply on its way to Receive.
type queued struct {
	from    ibmad.Endpoint
	mad     [ibmad.Size]byte
	other   []byte   // in place of mad, if the reply is longer or shorter
	counted *address // its place in inFlight, or nil
}

// scratch is what Send works on. It would otherwise be allocated for each MAD.
type scratch struct {
	x     exchange
	reply queued
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (t *transport) Send(p ibmad.Packet) error {
	if err := t.failure(); err != nil {
		return err
	}
	if len(p.Data) != ibmad.Size {
		return fmt.Errorf("a request has %d bytes, not %d", ibmad.Size, len(p.Data))
	}
	work, _ := scratches.Get().(*scratch)
	defer scratches.Put(work)
	x, reply := &work.x, &work.reply
	reply.from, reply.other, reply.counted = p.Peer, nil, nil
	*x = exchange{subnet: t.subnet, from: t.port, to: p.Peer, request: p.Data, reply: reply.mad[:]}

	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	var fault Fault
	delay, answered := t.exchange(x, &fault, reply)
	if !answered || delay > 0 && delay >= p.Timeout { // as the kernel drops a late reply
		t.count(reply.counted, -1)
		return nil
	}
	if fault.Cut > 0 {
		x.reply = x.reply[:min(fault.Cut, len(x.reply))]
	}
	switch {
	case &x.reply[0] != &reply.mad[0]: // a table has outgrown it
		reply.other = x.reply
	case len(x.reply) < ibmad.Size:
		reply.other = slices.Clone(x.reply)
	}
	for range 1 + max(fault.Repeat, 0) {
		t.post(reply, delay)
		reply.counted = nil
	}
	return nil
}

// exchange takes a request to its node, past the hooks, and to the agent.
func (t *transport) exchange(x *exchange, fault *Fault, reply *queued) (delay time.Duration, answered bool) {
	s := t.subnet
	if !s.deliver(x) {
		return 0, false
	}
	if hooks := s.hooks.current(); hooks != nil {
		request := x.describe()
		reply.counted = &address{request.Route, x.to.LID, x.Class == ibmad.ClassSA}
		request.InFlight = t.count(reply.counted, +1)
		func() {
			s.mu.Unlock() // a hook may call the subnet's methods
			defer s.mu.Lock()
			*fault = s.hooks.run(hooks, request)
		}()
	}
	return s.answer(x, fault)
}

// count changes the number of requests in flight to an address, and returns it.
func (t *transport) count(a *address, change int) int {
	if a == nil {
		return 0
	}
	n := t.inFlight[*a] + change
	if t.inFlight[*a] = n; n == 0 {
		delete(t.inFlight, *a)
	}
	return n
}

func (t *transport) post(reply *queued, delay time.Duration) {
	if delay > 0 {
		later := *reply
		time.AfterFunc(delay, func() {
			t.subnet.mu.Lock()
			defer t.subnet.mu.Unlock()
			t.post(&later, 0)
		})
		return
	}
	if t.failure() == nil {
		t.queue = append(t.queue, *reply)
		t.ready.Signal()
	}
}

func (t *transport) Receive() (ibmad.Packet, error) {
	if t.next == len(t.batch) || t.failure() != nil {
		if err := t.refill(); err != nil {
			return ibmad.Packet{}, err
		}
	}
	reply := &t.batch[t.next]
	t.next++
	if reply.counted != nil {
		t.subnet.mu.Lock()
		t.count(reply.counted, -1)
		t.subnet.mu.Unlock()
	}
	packet := ibmad.Packet{Peer: reply.from, Data: reply.mad[:]}
	if reply.other != nil {
		packet.Data, reply.other = reply.other, nil
	}
	return packet, nil
}

// refill trades the spent batch for the queue, once that has something in it.
func (t *transport) refill() error {
	t.batch, t.next = t.batch[:0], 0

	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	for t.failure() == nil && len(t.queue) == 0 {
		t.ready.Wait()
	}
	if t.failure() == nil {
		t.batch, t.queue = t.queue, t.batch
	}
	return t.failure()
}

func (t *transport) LocalPort() (ibmad.LocalPort, error) {
	if err := t.failure(); err != nil {
		return ibmad.LocalPort{}, err
	}
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	info := t.port.info
	return ibmad.LocalPort{
		Num: t.port.num, GID: t.port.gid(), LID: info.LID, LMC: info.LMC,
		SMLID: info.SMLID, SMSL: info.SMSL, PKey: ibmad.DefaultPKey,
	}, nil
}

func (p *port) gid() ibmad.GID { return ibmad.NewGID(p.info.GIDPrefix, p.spec.GUID) }

func (t *transport) Close() error {
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	t.fail(ibmad.ErrClosed)
	delete(t.subnet.transports, t)
	return nil
}

func (t *transport) fail(err error) {
	if t.failure() == nil {
		t.err.Store(&err)
		t.queue = nil
		t.ready.Broadcast()
	}
}

func (t *transport) failure() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	return nil
}
