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
	errRemoved  = fmt.Errorf("%w: the simulated device was removed", ibmad.ErrClosed)
	errNoSubnet = fmt.Errorf("%w: %w", ibmad.ErrClosed, smp.ErrNoSubnet)
	errNoPort   = fmt.Errorf("%w: the simulated subnet has no port to attach to", ibmad.ErrClosed)
)

// Attach opens the topology's Origin, or its first cabled end port if it has none.
// Give the result to [ibmad.NewClient]. Any number may be open at once. If the
// subnet has no port at all, each use of the transport gives an error. The transport
// is an [ibmad.Responder].
func (s *Subnet) Attach() ibmad.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	origin := s.origin()
	if origin == nil {
		t := &transport{program: &program{subnet: s}}
		if s.topology == nil {
			t.fail(errNoSubnet)
		}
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
	t := new(transport)
	t.program, t.ready.L = s.open(p, t), &s.mu
	if p.node.dead {
		t.fail(errRemoved)
	}
	return t
}

// transport answers each request within Send, and queues the reply for Receive.
type transport struct {
	*program

	// Only Receive uses these: the packets that it has taken from the queue, and the index of the next one.
	batch []message
	next  int

	// The subnet's mutex guards these, so that a request needs only one lock.
	ready sync.Cond
	queue []message
	err   atomic.Pointer[error]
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
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	t.send(p, queuePairOf(ibmad.Class(p.Data[1])), work)
	return nil
}

func queuePairOf(class ibmad.Class) ibmad.QP {
	if class.IsSMP() {
		return ibmad.QP0
	}
	return ibmad.QP1
}

func (t *transport) Claim(kind ibmad.RequestKind) (ibmad.QP, error) {
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	if err := t.failure(); err != nil {
		return 0, err
	}
	if t.subnet.programAt(t.port, func(p *program) bool { return slices.Contains(p.claims, kind) }) != nil {
		return 0, fmt.Errorf("%v at %v: %w", kind, t.port.spec, ibmad.ErrClaimed)
	}
	t.claims = append(t.claims, kind)
	return queuePairOf(kind.Class), nil
}

func (t *transport) Release(kind ibmad.RequestKind) error {
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	t.claims = slices.DeleteFunc(t.claims, func(claimed ibmad.RequestKind) bool { return claimed == kind })
	return t.failure()
}

func (t *transport) Respond(p ibmad.Packet) error {
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	if err := t.failure(); err != nil {
		return err
	}
	t.respond(p, min(p.Peer.QP, ibmad.QP1))
	return nil
}

func (*transport) listens() bool { return true }

func (t *transport) removed() { t.fail(errRemoved) }

func (t *transport) post(reply *message, delay time.Duration) {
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
		t.inFlight.Add(reply.counted, -1)
		t.subnet.mu.Unlock()
	}
	packet := ibmad.Packet{Peer: reply.from, Data: reply.data()}
	reply.other = nil
	return packet, nil
}

// refill waits until the queue has a packet, and then swaps it with the batch that has been read.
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
		SMLID: info.SMLID, SMSL: info.SMSL, PKey: t.port.defaultKey(),
	}, nil
}

func (p *port) gid() ibmad.GID { return ibmad.NewGID(p.info.GIDPrefix, p.spec.GUID) }

func (t *transport) Close() error {
	t.subnet.mu.Lock()
	defer t.subnet.mu.Unlock()
	t.fail(ibmad.ErrClosed)
	return nil
}

func (t *transport) fail(err error) {
	if t.failure() == nil {
		t.err.Store(&err)
		t.queue = nil
		t.close()
		t.ready.Broadcast()
	}
}

func (t *transport) failure() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	return nil
}
