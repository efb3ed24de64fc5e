package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibkit/ibkit/ibmad"
)

const (
	linkTypeERF        layers.LinkType = 197
	linkTypeInfiniBand layers.LinkType = 247 // bare packets; Wireshark does not read it

	// maxRecord is the longest record that an ERF header can describe.
	maxRecord = 1<<16 - 1

	// flushDelay is how long a packet may wait in the buffer, unseen by someone
	// who watches the file, and lost if the program is killed.
	flushDelay = 200 * time.Millisecond
)

// Recorder is an [ibmad.Transport] that records what another one carries.
type Recorder struct {
	transport ibmad.Transport

	mu       sync.Mutex
	buffer   *bufio.Writer
	pcap     *pcapgo.Writer
	flusher  *time.Timer
	dirty    bool // the flusher is set
	closed   bool
	err      error
	local    ibmad.LocalPort
	envelope envelope
	frame    []byte
}

var _ ibmad.Transport = (*Recorder)(nil)

// Record returns a transport that works as t does, and writes each MAD that it
// is given or receives to w, as a pcap file. Keys are blanked. A multi-packet
// reply is written as the segments that carry it.
//
// Writes are buffered. If one fails, the recording stops and the transport goes
// on: [Recorder.Close], and so [ibmad.Client.Close], returns the error. Close
// the recorder first, and then w.
func Record(t ibmad.Transport, w io.Writer) *Recorder {
	const bufferSize = 256 << 10

	r := &Recorder{transport: t, buffer: bufio.NewWriterSize(w, bufferSize)}
	r.local, _ = t.LocalPort() // without it, our own address shows as zero
	r.pcap = pcapgo.NewWriterNanos(r.buffer)
	r.check(r.pcap.WriteFileHeader(maxRecord, linkTypeERF))

	r.mu.Lock()
	defer r.mu.Unlock()
	r.flusher, r.dirty = time.AfterFunc(flushDelay, r.flush), true
	return r
}

// Send records a request and sends it.
func (r *Recorder) Send(p ibmad.Packet) error {
	r.record(&p, true) // first, or the reply could stand before it
	return r.transport.Send(p)
}

// Receive waits for a packet and records it. Word of a loss is no packet on the
// wire, and is not recorded.
func (r *Recorder) Receive() (ibmad.Packet, error) {
	p, err := r.transport.Receive()
	if err == nil && !p.Lost {
		r.record(&p, false)
	}
	return p, err
}

// LocalPort describes the port of the transport that is recorded.
func (r *Recorder) LocalPort() (ibmad.LocalPort, error) { return r.transport.LocalPort() }

// Err returns the error that stopped the recording, or nil.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close closes the transport and writes what is left in the buffer. Its error
// includes that of [Recorder.Err]. It does not close the writer.
func (r *Recorder) Close() error {
	err := r.transport.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.closed = true
		r.flusher.Stop()
		r.check(r.buffer.Flush())
	}
	return errors.Join(err, r.err)
}

func (r *Recorder) flush() {
	local, err := r.transport.LocalPort() // a subnet manager may have given us a new LID
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.local = local
	}
	if r.dirty = false; !r.closed {
		r.check(r.buffer.Flush())
	}
}

func (r *Recorder) check(err error) {
	if err == nil || r.err != nil {
		return
	}
	// pcapgo can hide the writer's error in a text. The buffer still has it.
	if cause := r.buffer.Flush(); cause != nil {
		err = cause
	}
	r.err = fmt.Errorf("the capture is incomplete: %w", err)
}

func (r *Recorder) record(p *ibmad.Packet, sent bool) {
	var class ibmad.Class
	if len(p.Data) > 1 {
		class = ibmad.Class(p.Data[1])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.err != nil {
		return
	}
	if !r.dirty {
		r.dirty = true
		r.flusher.Reset(flushDelay)
	}
	now := time.Now()
	r.envelope.address(&r.local, p.Peer, class, sent, now)
	headers, err := r.envelope.appendHeaders(r.frame[:0])
	if err != nil {
		r.check(err)
		return
	}
	if isJoined(p.Data) {
		r.writeSegments(headers, p.Data, now)
		return
	}
	r.frame = appendMAD(headers, p.Data)
	blankKeys(r.frame[len(headers):][:ibmad.Size])
	r.write(now)
}

func (r *Recorder) writeSegments(headers, mad []byte, now time.Time) {
	mad = slices.Clone(mad)
	blankKeys(mad) // before the cut, since a key can lie across two segments
	for segment := range segments(mad) {
		r.frame = appendMAD(append(r.frame[:0], headers...), segment)
		r.write(now)
	}
}

func (r *Recorder) write(now time.Time) {
	info := gopacket.CaptureInfo{Timestamp: now, CaptureLength: len(r.frame), Length: len(r.frame)}
	r.check(r.pcap.WritePacket(info, r.frame))
}
