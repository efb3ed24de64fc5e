package ibmad

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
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
	close  func() error
	failed chan struct{} // closed when the receiver has stopped
	calls  sync.Pool     // of *call
	outbox *outbox       // nil if the transport is no BatchSender

	claiming sync.Mutex // held while the listeners of a kind change

	mu          sync.Mutex
	err         error // why the receiver has stopped
	lastTID     uint32
	pending     map[uint32]*call // by the low half of each TID that may be answered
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
	Retries  uint64 // MADs sent again for want of a reply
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
		agents:      agentGates{},
		listeners:   map[RequestKind][]*Listener{},
		others:      gate{limit: otherMADs},
	}
	for _, option := range options {
		option(&c.settings)
	}
	c.smps = window{gate: gate{limit: min(firstSMPs, c.maxSMPs)}, max: c.maxSMPs}
	c.close = sync.OnceValue(c.shutDown)
	c.calls.New = func() any { return newCall(c) }
	if batches, ok := t.(BatchSender); ok && batches.Is(t) {
		c.outbox = &outbox{transport: batches, filled: make(chan struct{}, 1)}
		go c.sendBatches()
	}
	go c.receive()
	return c
}

// Close closes the transport. Requests under way end with [ErrClosed]. It may
// be called more than once.
func (c *Client) Close() error {
	if c == nil || c.transport == nil {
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

// BeforeClose has [Client.Close] call f, and wait for it, while requests still work:
// to end a subscription, say. Several run at once. f must be quick, and must not call
// Close. Calling remove takes f off again.
func (c *Client) BeforeClose(f func()) (remove func()) {
	if c == nil || c.transport == nil || f == nil {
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
	if c == nil || c.transport == nil {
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
func (c *Client) Do(ctx context.Context, request *Request) (Reply, error) {
	const maxRedirections = 4

	switch {
	case c == nil || c.transport == nil:
		return Reply{}, errNoTransport
	case request == nil:
		return Reply{}, errors.New("the request is nil")
	}
	to, err := request.To.resolve(request.Class)
	if err != nil {
		return Reply{}, err
	}
	call, _ := c.calls.Get().(*call)
	defer c.calls.Put(call)
	if err := call.prepare(request); err != nil {
		return Reply{}, err
	}
	for redirections := 0; ; redirections++ {
		reply, err := call.ask(ctx, to)
		switch {
		case err != nil:
			return Reply{}, err
		case reply.Status == 0:
			return reply, nil
		case reply.Status&StatusRedirect == 0 || request.Class.IsSMP() || redirections == maxRedirections:
			return reply, reply.Status
		}
		if to, err = reply.redirection(); err != nil {
			return reply, err
		}
	}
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
		if c.outbox != nil {
			c.outbox.makeWay()
		}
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
	for _, call := range c.pending { // as they leave, they let in those that queue
		signal(call.settled)
	}
}

// deliver hands a packet to the call or the listeners that wait for it.
func (c *Client) deliver(packet *Packet) {
	var header Header
	readable := header.UnmarshalBinary(packet.Data) == nil
	whole := readable && !packet.Lost && len(packet.Data) >= header.Class.minSize()
	var reply Reply
	if whole && header.Method.IsResponse() {
		reply = newReply(header, packet.Data) // not under the mutex: a table can be long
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
		call.answered(tid, reply)
	case whole && len(c.listeners[header.kind()]) > 0:
		c.deliverRequest(header, packet)
	default:
		c.stats.Ignored++
	}
}
