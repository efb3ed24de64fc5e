package umad

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
)

const (
	// messageSize is the length of a header and a MAD of one packet.
	messageSize = headerSize + ibmad.Size

	// batchSize is the most messages that one system call moves.
	batchSize = 64
)

// device is the system calls on an open /dev/infiniband/umadN.
type device interface {
	io.Closer

	// readv waits for a message, and then reads one message into each buffer. It
	// stops after a message that does not fill its buffer exactly. writev sends
	// each buffer as a message, and stops at the first that is refused. Both
	// return a count of bytes, and give an error only if the first message fails.
	readv(buffers [][]byte) (int, error)
	writev(messages [][]byte) (int, error)

	// registerAgent returns the ID of a new agent, which takes the given kind of
	// request unless that is zero.
	registerAgent(qp ibmad.QP, rmpp bool, takes ibmad.RequestKind) (uint32, error)

	// removed reports whether the hardware has gone.
	removed() bool
}

// file sends and receives the messages of one device.
type file struct {
	device
	name   string                           // of the port
	agents [maxAgents]atomic.Pointer[agent] // those that send requests, by ID

	inbox   []byte
	buffers [][]byte // the inbox, in messages
}

func newFile(d device, name string) *file {
	inbox := make([]byte, batchSize*messageSize)
	return &file{device: d, name: name, inbox: inbox, buffers: slices.Collect(slices.Chunk(inbox, messageSize))}
}

// send returns how many of the messages the kernel took. If it took none, the error says why.
func (f *file) send(messages [][]byte) (sent int, err error) {
	n, err := f.writev(messages)
	if err != nil {
		return 0, f.explain(err, "sending")
	}
	for ; n > 0; sent++ {
		n -= len(messages[sent])
	}
	return sent, nil
}

// receive waits for a message, and returns it with those that follow at once. They
// are the caller's to keep.
func (f *file) receive() (messages [][]byte, err error) {
	n, err := f.readv(f.buffers)
	switch {
	case errors.Is(err, syscall.ENOSPC): // a multi-packet reply: it stays queued, and its header gives its size
		messages = [][]byte{make([]byte, parseHeader(f.inbox).length)}
		_, err = f.readv(messages)
	case err == nil: // split by the byte count, since a header's length is wrong after a timeout
		messages = slices.Collect(slices.Chunk(slices.Clone(f.inbox[:n]), messageSize))
	}
	if err == nil && (len(messages) == 0 || len(messages[len(messages)-1]) < headerSize) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, f.explain(err, "receiving")
	}
	return messages, nil
}

// explain names the cause of an error. It asks the device whether it was
// removed, because the errors that a removal gives all have other causes too.
func (f *file) explain(err error, doing string) error {
	switch {
	case errors.Is(err, os.ErrClosed):
		return ibmad.ErrClosed
	case f.removed():
		return fmt.Errorf("%s: %w, or its driver was unloaded or reset: open the port again when it is back",
			f.name, ErrRemoved)
	}
	return fmt.Errorf("%s: %s: %w", f.name, doing, err)
}
