package ibsim

import (
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/pkg/errors"
	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
)

// port is one slot of an ibsim. Packets move in batches: the simulator answers
// in microseconds, so system calls are most of what a request costs.
type port struct {
	control *control
	file    *os.File
	conn    syscall.RawConn
	close   func() error

	inbox  *simsock.Batch
	unread []simsock.Packet

	mu       sync.Mutex
	room     sync.Cond // the outbox was emptied
	outbox   *simsock.Batch
	queued   int
	spare    *simsock.Batch // nil while a sender is flushing
	sendFail error
}

func dial(socket, node string) (ibmad.Transport, error) {
	// The C tools use their process IDs, which are below this range.
	id := 1<<22 + rand.Uint32N(1<<30)
	control, err := dialControl(socket, id)
	if err != nil {
		return nil, err
	}
	// ibsim exits if this socket is not there when it is asked for a slot.
	fd, err := simsock.Bind(simsock.ClientData(socket, id))
	if err != nil {
		control.conn.Close()
		return nil, errors.Wrap(err, "bind a socket for ibsim")
	}
	p := &port{
		control: control, file: os.NewFile(uintptr(fd), "ibsim"),
		inbox: simsock.NewBatch(), outbox: simsock.NewBatch(), spare: simsock.NewBatch(),
	}
	p.room.L = &p.mu
	p.close = sync.OnceValue(p.disconnect)
	if err := control.connect(id, node); err != nil {
		control.conn.Close()
		p.file.Close()
		return nil, err
	}
	if err = simsock.Connect(fd, simsock.ServerData(socket, control.slot)); err == nil {
		p.conn, err = p.file.SyscallConn()
	}
	if err != nil {
		p.Close()
		return nil, errors.Wrap(err, "connect to ibsim")
	}
	return p, nil
}

// Send queues the packet. The first sender to find nobody flushing does that for all.
func (p *port) Send(packet ibmad.Packet) error {
	if len(packet.Data) > ibmad.Size {
		return errors.Errorf("ibsim takes MADs of up to %d bytes, not %d", ibmad.Size, len(packet.Data))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.queued == simsock.BatchSize && p.sendFail == nil {
		p.room.Wait()
	}
	if p.sendFail != nil {
		return p.sendFail
	}
	p.outbox.Packets[p.queued].SetRequest(packet.Peer, packet.Data)
	p.queued++
	if p.spare == nil {
		return nil
	}
	idle := p.spare
	p.spare = nil
	// A batch of replies wakes many senders. Let them join this one.
	p.mu.Unlock()
	runtime.Gosched()
	p.mu.Lock()
	for p.queued > 0 && p.sendFail == nil {
		full, n := p.outbox, p.queued
		p.outbox, p.queued = idle, 0
		p.room.Broadcast()
		p.mu.Unlock()
		err := p.flush(full, n)
		p.mu.Lock()
		idle, p.sendFail = full, err
	}
	p.spare = idle
	p.room.Broadcast()
	return p.sendFail
}

func (p *port) flush(batch *simsock.Batch, n int) error {
	var failure error
	sent := 0
	closed := p.conn.Write(func(fd uintptr) bool {
		for failure = nil; sent < n && failure == nil; {
			var more int
			more, failure = batch.Send(fd, sent, n)
			sent += more
		}
		return !errors.Is(failure, unix.EAGAIN)
	})
	return socketError(closed, failure)
}

func (p *port) Receive() (ibmad.Packet, error) {
	if len(p.unread) == 0 {
		var n int
		var failure error
		closed := p.conn.Read(func(fd uintptr) bool {
			n, failure = p.inbox.Receive(fd)
			return !errors.Is(failure, unix.EAGAIN)
		})
		if err := socketError(closed, failure); err != nil {
			return ibmad.Packet{}, err
		}
		p.unread = p.inbox.Packets[:n]
	}
	packet := &p.unread[0]
	p.unread = p.unread[1:]
	return ibmad.Packet{Peer: packet.Source(), Data: packet.MAD(), Lost: packet.Dropped()}, nil
}

// socketError turns the result of a wait on the socket, and of the system call
// in it, into an error. Both end the port for good.
func socketError(closed, failure error) error {
	switch {
	case closed != nil:
		return ibmad.ErrClosed
	case failure != nil:
		return errors.Wrapf(ibmad.ErrClosed, "ibsim has gone (%v)", failure)
	}
	return nil
}

func (p *port) LocalPort() (ibmad.LocalPort, error) { return p.control.localPort() }

func (p *port) Close() error { return p.close() }

// disconnect gives the slot back before it closes the sockets. The other way
// round, ibsim could free the slot by itself, and we would evict its next user.
func (p *port) disconnect() error {
	_, err := p.control.ask(simsock.OpDisconnect, nil)
	p.control.conn.Close()
	p.file.Close()
	if errors.Is(err, ibmad.ErrClosed) { // the slot went with ibsim
		return nil
	}
	return err
}
