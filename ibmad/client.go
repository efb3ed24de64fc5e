package ibmad

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Client sends requests through a [Transport] and matches the replies to them.
// It is safe for concurrent use.
//
// It retries a request that is not answered, and takes a late reply to any attempt
// until it gives up on the last. It waits and asks again when an agent is busy, and
// follows redirections. It is gentle with the fabric however many goroutines
// call it: at most 2 requests are in flight to one LID or directed
// route, 4 to the SA, and 128 in all besides SMPs. The window for SMPs starts at
// 8, grows to 64 while replies arrive, and halves when one was lost. A request
// that is overdue gives up its place in the window, so that dead devices do not
// hold up live ones.
type Client struct {
	transport Transport
	settings
	close   func() error
	failed  chan struct{} // closed when the receiver has stopped
	calls   sync.Pool     // of *call
	singles sync.Pool     // of *single

	claiming sync.Mutex // held while the listeners of a kind change

	mu          sync.Mutex
	err         error // why the receiver has stopped
	lastTID     uint32
	pending     map[uint32]*call // by the low half of each TID that may be answered
	outbox      outbox
	clock       clock
	agents      agentGates
	smps        window
	others      gate
	listeners   map[RequestKind][]*Listener // changed under both mutexes
	beforeClose map[*func()]bool
	stats       Stats
}

var errNoTransport = fmt.Errorf("%w: the client has no transport; make it with NewClient", ErrClosed)

// Stats counts what a client has done since it was made.
type Stats struct {
	Sent     uint64 // MADs sent, retries too
	Replies  uint64 // replies that reached their request
	Retries  uint64 // MADs sent again because no reply came
	Timeouts uint64 // requests that ended in ErrTimeout
	Ignored  uint64 // packets dropped as late, repeated, short or foreign
}

// NewClient returns a client that owns t, and closes it in [Client.Close].
func NewClient(t Transport, options ...Option) *Client {
	if t == nil {
		return new(Client)
	}
	c := &Client{
		transport:   t,
		settings:    settings{timeout: DefaultTimeout, retries: DefaultRetries, maxSMPs: DefaultMaxSMPs},
		beforeClose: map[*func()]bool{},
		failed:      make(chan struct{}),
		lastTID:     rand.Uint32(), // replies to an earlier user of the port must not match
		pending:     map[uint32]*call{},
		agents:      agentGates{inUse: map[address]*gate{}},
		listeners:   map[RequestKind][]*Listener{},
		others:      gate{limit: otherMADs},
	}
	for _, option := range options {
		option(&c.settings)
	}
	c.smps = window{gate: gate{limit: min(firstSMPs, c.maxSMPs)}, max: c.maxSMPs}
	c.close = sync.OnceValue(c.shutDown)
	c.calls.New = func() any { return &call{client: c} }
	c.singles.New = func() any { return newSingle(c) }
	c.clock = clock{started: time.Now(), onTimer: func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.clock.ring()
	}}
	c.outbox.filled = make(chan struct{}, 1)
	if batches, ok := t.(BatchSender); ok && batches.Is(t) {
		c.outbox.batches = batches
	}
	go c.send()
	go c.receive()
	return c
}

func (c *Client) works() bool { return c != nil && c.transport != nil }

// Close closes the transport. Requests under way end with [ErrClosed]. It may
// be called more than once.
func (c *Client) Close() error {
	if !c.works() {
		return nil
	}
	return c.close()
}

func (c *Client) shutDown() error {
	c.mu.Lock()
	last := slices.Collect(maps.Keys(c.beforeClose))
	c.mu.Unlock()
	var wg sync.WaitGroup
	for _, f := range last {
		wg.Go(*f)
	}
	wg.Wait()
	err := c.transport.Close()
	<-c.failed
	return err
}

// BeforeClose registers f to run at the start of [Client.Close], while requests still
// work, for example to end a subscription. Close runs all such functions at once and
// waits for them. f must be quick, and must not call Close. Calling remove
// unregisters f.
func (c *Client) BeforeClose(f func()) (remove func()) {
	if !c.works() || f == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.beforeClose[&f] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.beforeClose, &f)
	}
}

// LocalPort describes the client's port as it is now, without sending anything.
func (c *Client) LocalPort() (LocalPort, error) {
	if !c.works() {
		return LocalPort{}, errNoTransport
	}
	return c.transport.LocalPort()
}

// Stats returns the client's counts so far.
func (c *Client) Stats() Stats {
	if c == nil {
		return Stats{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// Do sends a request and waits for its reply. If the agent refuses, the error is
// its [Status], and the reply is returned too. With no reply it is [ErrTimeout].
//
// For many requests from one goroutine, see [Pipeline].
func (c *Client) Do(ctx context.Context, request *Request) (Reply, error) {
	if !c.works() {
		return Reply{}, errNoTransport
	}
	s, _ := c.singles.Get().(*single)
	s.Add(request, s.keep)
	s.Run(ctx)
	reply, err := s.reply, s.err
	s.reply = Reply{}
	c.singles.Put(s)
	return reply, err
}

// single is a pipeline for one request at a time, which keeps the outcome.
type single struct {
	*Pipeline
	keep  func(Reply, error)
	reply Reply
	err   error
}

func newSingle(c *Client) *single {
	s := &single{Pipeline: c.Pipeline()}
	s.keep = func(reply Reply, err error) {
		s.reply, s.err = reply, err
		s.reply.detach()
	}
	return s
}

// receive hands each packet to the call that waits for it, until the transport ends.
func (c *Client) receive() {
	defer close(c.failed)
	for {
		packet, err := c.transport.Receive()
		if err != nil {
			c.fail(err)
			return
		}
		c.deliver(&packet)
	}
}

// fail ends each call under way, and each one to come.
func (c *Client) fail(err error) {
	if !errors.Is(err, ErrClosed) {
		err = fmt.Errorf("%w: %w", ErrClosed, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	// Each call that finishes admits a queued call, which then fails too.
	for _, call := range slices.AppendSeq(slices.Clone(c.clock.alarms), maps.Values(c.pending)) {
		call.finish(err)
	}
}

// deliver hands a packet to the call or the listeners that wait for it.
func (c *Client) deliver(packet *Packet) {
	var header Header
	readable := header.UnmarshalBinary(packet.Data) == nil
	whole := readable && !packet.Lost && len(packet.Data) >= header.Class.minSize()
	if len(packet.Data) > Size {
		packet.Data = slices.Clone(packet.Data) // not under the mutex: a table can be long
	}
	tid := uint32(header.TID)

	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.pending[tid]
	switch {
	case packet.Lost:
		if readable && call != nil && call.request.Class == header.Class {
			call.lost(tid)
		}
	case whole && call != nil && call.request.answeredBy(&header):
		c.stats.Replies++
		call.answered(tid, &header, packet.Data)
	case whole && len(c.listeners[header.kind()]) > 0:
		c.deliverRequest(header, packet)
	default:
		c.stats.Ignored++
	}
}
