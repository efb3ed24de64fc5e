package capture

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

const (
	// flushDelay is the longest that a packet waits to be written. Until then it
	// does not show in the file, and is lost if the program is killed.
	flushDelay = 200 * time.Millisecond

	// The writer starts at once when batchSize bytes are waiting. The recording
	// fails when maxBacklog bytes are waiting, because waiting for the writer
	// would make requests time out.
	batchSize, maxBacklog = 64 << 10, 256 << 20
)

// Recorder is an [ibmad.Transport] that records what another one carries. It can
// receive requests if the other transport is an [ibmad.Responder]. Make one with
// [Record].
type Recorder struct {
	transport ibmad.Transport

	// Send and Receive only copy the MADs. A goroutine makes the packets and writes them.
	flush *time.Timer
	hurry chan struct{}
	done  chan struct{}

	mu      sync.Mutex
	waiting batch
	closed  bool
	err     error
}

var (
	_ ibmad.Responder   = (*Recorder)(nil)
	_ ibmad.BatchSender = (*Recorder)(nil)
)

var (
	errNoTransport = fmt.Errorf("%w: the recorder has no transport", ibmad.ErrClosed)
	errBehind      = fmt.Errorf("the writer fell %d MiB behind", maxBacklog>>20)
)

// batch is MADs as the transport had them.
type batch struct {
	start time.Time
	seen  []sighting
	data  []byte // the MADs, one after the other
}

// sighting is all that is known of a MAD besides its bytes.
type sighting struct {
	after  time.Duration // since the start of its batch
	length int
	peer   ibmad.Endpoint
	sent   bool
}

// Record returns a transport that works as t does, and writes each MAD that it
// is given or receives to w, as a pcap file. Keys are blanked. A multi-packet
// reply is written as the segments that carry it.
//
// It writes in the background, within 0.2 s. If a write fails, or w falls 256 MiB
// behind, the recording stops and the transport goes on: Close, and so
// [ibmad.Client.Close], returns the error. Close the recorder first, and then w.
func Record(t ibmad.Transport, w io.Writer) *Recorder {
	if t == nil {
		return new(Recorder)
	}
	r := &Recorder{transport: t,
		flush: time.NewTimer(flushDelay), hurry: make(chan struct{}, 1), done: make(chan struct{})}
	f := newFramer()
	f.local, _ = t.LocalPort() // without it, our own address shows as zero
	go r.write(w, f)
	return r
}

// Send records a request and sends it.
func (r *Recorder) Send(p ibmad.Packet) error {
	if r.transport == nil {
		return errNoTransport
	}
	r.record(&p, true) // before sending, or the reply could be recorded first
	return r.transport.Send(p)
}

// Is reports whether t is this very recorder, as [ibmad.BatchSender] asks.
func (r *Recorder) Is(t ibmad.Transport) bool { return t == ibmad.Transport(r) }

// SendBatch records requests and sends them, in one batch if the transport can.
func (r *Recorder) SendBatch(packets []ibmad.Packet, refused func(ibmad.Packet, error)) {
	if batches, ok := r.transport.(ibmad.BatchSender); ok && batches.Is(r.transport) {
		for i := range packets {
			r.record(&packets[i], true)
		}
		batches.SendBatch(packets, refused)
		return
	}
	for _, p := range packets {
		if err := r.Send(p); err != nil {
			refused(p, err)
		}
	}
}

// Receive waits for a packet and records it. The report of a loss is not a
// packet on the wire, and is not recorded.
func (r *Recorder) Receive() (ibmad.Packet, error) {
	if r.transport == nil {
		return ibmad.Packet{}, errNoTransport
	}
	p, err := r.transport.Receive()
	if err == nil && !p.Lost {
		r.record(&p, false)
	}
	return p, err
}

// Claim claims a kind of request, if the recorded transport can.
func (r *Recorder) Claim(kind ibmad.RequestKind) (ibmad.QP, error) {
	responder, err := r.responder()
	if err != nil {
		return 0, err
	}
	return responder.Claim(kind)
}

// Release ends a claim.
func (r *Recorder) Release(kind ibmad.RequestKind) error {
	responder, err := r.responder()
	if err != nil {
		return err
	}
	return responder.Release(kind)
}

// Respond records a response and sends it.
func (r *Recorder) Respond(p ibmad.Packet) error {
	responder, err := r.responder()
	if err != nil {
		return err
	}
	r.record(&p, true)
	return responder.Respond(p)
}

func (r *Recorder) responder() (ibmad.Responder, error) {
	if responder, ok := r.transport.(ibmad.Responder); ok {
		return responder, nil
	}
	return nil, fmt.Errorf("%w: the recorded transport receives no requests", errors.ErrUnsupported)
}

// LocalPort describes the port of the transport that is recorded.
func (r *Recorder) LocalPort() (ibmad.LocalPort, error) {
	if r.transport == nil {
		return ibmad.LocalPort{}, errNoTransport
	}
	return r.transport.LocalPort()
}

// Err returns the error that stopped the recording, or nil.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close closes the transport and waits until all is written. Its error includes
// that of [Recorder.Err]. It does not close the writer.
func (r *Recorder) Close() error {
	if r.transport == nil {
		return nil
	}
	err := r.transport.Close()
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.writeNow()
	<-r.done
	return errors.Join(err, r.Err())
}

func (r *Recorder) writeNow() {
	select {
	case r.hurry <- struct{}{}:
	default:
	}
}

func (r *Recorder) record(p *ibmad.Packet, sent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.waiting
	if len(b.data)+len(p.Data) > maxBacklog {
		r.stop(errBehind)
	}
	if r.closed || r.err != nil {
		return
	}
	if len(b.seen) == 0 {
		b.start = time.Now()
		r.flush.Reset(flushDelay)
	}
	if len(b.data) < batchSize && len(b.data)+len(p.Data) >= batchSize {
		r.writeNow()
	}
	b.seen = append(b.seen, sighting{time.Since(b.start), len(p.Data), p.Peer, sent})
	b.data = append(b.data, p.Data...)
}

// write writes batches until the recorder is closed, or that fails.
func (r *Recorder) write(w io.Writer, f *framer) {
	defer close(r.done)
	defer r.flush.Stop()
	if w == nil {
		r.fail(errors.New("its writer is nil"))
		return
	}
	var b batch
	for last, asked := false, time.Now(); !last; {
		select {
		case <-r.flush.C:
		case <-r.hurry:
		}
		b, last = r.take(b)
		if time.Since(asked) >= flushDelay { // a subnet manager may have given us a new LID
			if local, err := r.transport.LocalPort(); err == nil {
				f.local = local
			}
			asked = time.Now()
		}
		if err := f.write(w, &b); err != nil {
			r.fail(err)
			return
		}
	}
}

// take swaps a batch that has been written for the one that is waiting.
func (r *Recorder) take(spent batch) (b batch, last bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b, r.waiting = r.waiting, batch{seen: spent.seen[:0], data: spent.data[:0]}
	return b, r.closed
}

func (r *Recorder) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop(err)
}

// stop ends the recording. The caller holds the mutex.
func (r *Recorder) stop(err error) {
	r.err, r.waiting = fmt.Errorf("the capture is incomplete: %w", err), batch{}
}
