package umad

import (
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
)

// device is the system calls on an open /dev/infiniband/umadN. One Read or
// Write is one message: a header and a MAD.
type device interface {
	io.ReadWriteCloser

	// registerAgent returns the ID of a new agent that has no class. Such an
	// agent sends any class, and receives only the replies.
	registerAgent(qp ibmad.QP, rmpp bool) (uint32, error)

	// removed reports whether the hardware has gone.
	removed() bool
}

// file sends and receives the messages of one device.
type file struct {
	device
	name string // of the port

	mu  sync.Mutex
	out []byte
}

// agents is a set of like agents on one file, which take turns.
//
// Newer kernels let an agent have 128 requests unanswered, and hold back the
// rest. With one agent, requests to dead nodes would fill those places and
// make live nodes time out.
type agents struct {
	file *file
	ids  [4]uint32
	turn int // guarded by file.mu
}

// register makes agents. Those with rmpp have the kernel join multi-packet
// replies, and may send only the classes that have them.
func (f *file) register(qp ibmad.QP, rmpp bool) (*agents, error) {
	a := &agents{file: f}
	for i := range a.ids {
		var err error
		if a.ids[i], err = f.registerAgent(qp, rmpp); err != nil {
			return nil, f.explain(err, fmt.Sprintf("registering an agent on queue pair %d", qp))
		}
	}
	return a, nil
}

func (a *agents) send(h header, mad []byte) error {
	f := a.file
	f.mu.Lock()
	defer f.mu.Unlock()
	a.turn = (a.turn + 1) % len(a.ids)
	h.agent = a.ids[a.turn]
	f.out = append(h.append(f.out[:0]), mad...)
	if _, err := f.Write(f.out); err != nil {
		return f.explain(err, "sending")
	}
	return nil
}

// receive waits for a message. The MAD is the caller's to keep.
func (f *file) receive() (header, []byte, error) {
	message := make([]byte, headerSize+ibmad.Size)
	n, err := f.Read(message)
	if errors.Is(err, syscall.ENOSPC) {
		// A multi-packet reply. It stays queued, and its header gives its size.
		message = make([]byte, parseHeader(message).length)
		n, err = f.Read(message)
	}
	if err == nil && n < headerSize {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return header{}, nil, f.explain(err, "receiving")
	}
	// The count is right where the header's length is not, as after a timeout.
	return parseHeader(message), message[headerSize:n], nil
}

// explain names the cause of an error. Removal shows as one of several errors,
// all of which have other causes too, so it asks the device.
func (f *file) explain(err error, doing string) error {
	switch {
	case errors.Is(err, os.ErrClosed):
		return ibmad.ErrClosed
	case f.removed():
		return fmt.Errorf("%s: %w, or its driver was unloaded or reset: open the port again when it is back", f.name, ErrRemoved)
	}
	return fmt.Errorf("%s: %s: %w", f.name, doing, err)
}
