package ibmad_test

import (
	"bytes"
	"encoding/binary"
	"sync"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// fake is a transport whose far end is a function of the test's.
type fake struct {
	agent    func(f *fake, q query)
	incoming chan ibmad.Packet
	done     chan struct{}
	cause    error

	mu   sync.Mutex
	sent []query
}

// query is a request as the far end sees it.
type query struct {
	ibmad.Header
	ibmad.Packet
	n  int // how many came before it
	at time.Time
}

func newFake(agent func(f *fake, q query)) *fake {
	return &fake{agent: agent, incoming: make(chan ibmad.Packet, 1<<14), done: make(chan struct{}), cause: ibmad.ErrClosed}
}

func start(t *testing.T, agent func(f *fake, q query), options ...ibmad.Option) (*ibmad.Client, *fake) {
	t.Helper()
	f := newFake(agent)
	client := ibmad.NewClient(f, options...)
	t.Cleanup(func() { _ = client.Close() })
	return client, f
}

func (f *fake) Send(p ibmad.Packet) error {
	p.Data = bytes.Clone(p.Data)
	q := query{Packet: p, at: time.Now()}
	if err := q.UnmarshalBinary(p.Data); err != nil {
		return err
	}
	f.mu.Lock()
	q.n = len(f.sent)
	f.sent = append(f.sent, q)
	f.mu.Unlock()
	f.agent(f, q)
	return nil
}

func (f *fake) Receive() (ibmad.Packet, error) {
	select {
	case p := <-f.incoming:
		return p, nil
	case <-f.done:
		return ibmad.Packet{}, f.cause
	}
}

func (f *fake) LocalPort() (ibmad.LocalPort, error) { return ibmad.LocalPort{}, nil }

func (f *fake) Close() error {
	select {
	case <-f.done:
	default:
		close(f.done)
	}
	return nil
}

func (f *fake) queries() []query {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sent
}

// push hands a MAD to the client, now or later.
func (f *fake) push(after time.Duration, mad []byte) {
	if after == 0 {
		f.incoming <- ibmad.Packet{Data: mad}
		return
	}
	time.AfterFunc(after, func() { f.push(0, mad) })
}

// reply returns the answer to q. Its data starts with the request's modifier, so
// that a caller can tell that it is its own. The edits change the header.
func (q query) reply(edits ...func(*ibmad.Header)) []byte {
	header := q.Header
	header.Method = header.Method.Response()
	header.TID |= 0xabcd << 32 // as the kernel does
	if header.Class == ibmad.ClassDirectedSMP {
		header.Status = ibmad.StatusReturning
	}
	for _, edit := range edits {
		edit(&header)
	}
	mad := make([]byte, ibmad.Size)
	_, _ = header.AppendBinary(mad[:0])
	binary.BigEndian.PutUint32(mad[q.Class.DataOffset():], uint32(q.Modifier))
	return mad
}

func withStatus(status ibmad.Status) func(*ibmad.Header) {
	return func(h *ibmad.Header) { h.Status |= status }
}

func answerAtOnce(f *fake, q query) { f.push(0, q.reply()) }

func neverAnswer(*fake, query) {}

func get(class ibmad.Class, lid ibmad.LID, modifier ibmad.Modifier) *ibmad.Request {
	return &ibmad.Request{
		To: ibmad.Endpoint{LID: lid}, Route: ibmad.NewRoute(ibmad.PortNum(lid>>7+1), ibmad.PortNum(lid&127+1)),
		Class: class, ClassVersion: 1, Method: ibmad.MethodGet, Attribute: 0x12, Modifier: modifier,
	}
}

func echoed(reply ibmad.Reply) ibmad.Modifier {
	return ibmad.Modifier(binary.BigEndian.Uint32(reply.Data))
}
