package ibmad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// RequestKind identifies a kind of incoming request, such as the SA's Reports.
// Only one program on a port can receive each kind.
type RequestKind struct {
	Class        Class
	ClassVersion uint8
	Method       Method
}

// String returns the class and the method, as in "SA Report".
func (k RequestKind) String() string { return fmt.Sprintf("%v %v", k.Class, k.Method) }

func (h *Header) kind() RequestKind { return RequestKind{h.Class, h.ClassVersion, h.Method} }

// Incoming is a request that came to the client's port.
type Incoming struct {
	From Endpoint
	Header

	// ClassHeader and Data are split as in a [Reply].
	ClassHeader, Data []byte
}

// listenerBacklog is how many requests wait for a [Listener]'s reader.
const listenerBacklog = 1024

// Listener receives the requests of one kind. Get one from [Client.Listen]. It is
// safe for concurrent use.
type Listener struct {
	client *Client
	kind   RequestKind
	qp     QP

	queue     chan Incoming
	missed    atomic.Bool
	closed    chan struct{}
	closeOnce sync.Once
}

// Listen starts to receive the requests of one kind that come to the client's
// port. If a kind has several listeners, each gets every request. The client
// does not answer requests by itself, and does not filter out repeated ones.
//
// The error matches [ErrClaimed] if another process or client has that kind on
// this port, and [errors.ErrUnsupported] if the transport is no [Responder].
func (c *Client) Listen(kind RequestKind) (*Listener, error) {
	if !c.works() {
		return nil, errNoTransport
	}
	responder, ok := c.transport.(Responder)
	switch {
	case !ok:
		return nil, fmt.Errorf("%w: this transport receives no requests", errors.ErrUnsupported)
	case kind.Class == 0 || kind.Method.IsResponse():
		return nil, fmt.Errorf("%v is not a kind of request", kind)
	}
	c.claiming.Lock()
	defer c.claiming.Unlock()
	l := &Listener{client: c, kind: kind, queue: make(chan Incoming, listenerBacklog), closed: make(chan struct{})}
	others := c.listeners[kind]
	c.setListeners(kind, append(slices.Clip(others), l)) // first, since a request may follow the claim at once
	if len(others) > 0 {
		l.qp = others[0].qp
		return l, nil
	}
	var err error
	if l.qp, err = responder.Claim(kind); err != nil {
		c.setListeners(kind, nil)
		return nil, err
	}
	return l, nil
}

func (c *Client) setListeners(kind RequestKind, listeners []*Listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[kind] = listeners
}

// deliverRequest hands a request to its listeners, and never waits for them. The
// caller holds the client's mutex.
func (c *Client) deliverRequest(header Header, packet *Packet) {
	for _, l := range c.listeners[header.kind()] {
		body := newReply(&header, slices.Clone(packet.Data))
		select {
		case l.queue <- Incoming{From: packet.Peer, Header: header, ClassHeader: body.ClassHeader, Data: body.Data}:
		default:
			l.missed.Store(true)
		}
	}
}

// QP returns the queue pair at which the requests arrive.
func (l *Listener) QP() QP { return l.qp }

// Next waits for a request. If more than 1,024 requests were waiting, the later
// ones were dropped. Next then returns [ErrMissed] once, and works as usual
// afterwards. When the listener or its client is closed, the error matches
// [ErrClosed].
func (l *Listener) Next(ctx context.Context) (Incoming, error) {
	if err := l.ended(); err != nil {
		return Incoming{}, err
	}
	if l.missed.Swap(false) {
		return Incoming{}, ErrMissed
	}
	select {
	case request := <-l.queue:
		return request, nil
	case <-ctx.Done():
		return Incoming{}, ctx.Err()
	case <-l.closed:
	case <-l.client.failed:
	}
	return Incoming{}, l.ended()
}

// ended returns the error that closed the listener, or nil while it is open.
func (l *Listener) ended() error {
	if l.client == nil {
		return ErrClosed
	}
	select {
	case <-l.closed:
		return ErrClosed
	case <-l.client.failed:
		return l.client.err
	default:
		return nil
	}
}

// Answer sends the response to a request, in one packet. The class header and the
// data are as in a [Request].
func (l *Listener) Answer(to Incoming, status Status, classHeader, data []byte) error {
	const trapRepress Method = 0x07

	if err := l.ended(); err != nil {
		return err
	}
	header := to.Header
	header.Method, header.Status = header.Method.Response(), status
	if to.Method == MethodTrap {
		header.Method = trapRepress
	}
	if header.Class == ClassDirectedSMP {
		return fmt.Errorf("%w: an answer along a directed route", errors.ErrUnsupported)
	}
	var mad [Size]byte
	if err := encodeMAD(&mad, &header, classHeader, data); err != nil {
		return err
	}
	responder, _ := l.client.transport.(Responder)
	return responder.Respond(Packet{Peer: to.From, Data: mad[:]})
}

// Close ends a waiting [Listener.Next]. Once the last listener of a kind is
// closed, other programs on the port are free to receive that kind. It may be
// called more than once.
func (l *Listener) Close() (err error) {
	c := l.client
	if c == nil {
		return nil
	}
	l.closeOnce.Do(func() {
		close(l.closed)
		c.claiming.Lock()
		defer c.claiming.Unlock()
		others := slices.DeleteFunc(slices.Clone(c.listeners[l.kind]), func(other *Listener) bool { return other == l })
		c.setListeners(l.kind, others)
		if len(others) == 0 {
			responder, _ := c.transport.(Responder)
			err = responder.Release(l.kind)
		}
	})
	if errors.Is(err, ErrClosed) { // closing the transport has already ended the claim
		return nil
	}
	return err
}
