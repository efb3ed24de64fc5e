package ibsim

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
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
	ours    bool // the far end is package sim, and not ibsim

	// A client that is not a subnet manager only gets requests from ibsim at a
	// queue pair of its own. Other programs learn its number from the packets that
	// we send from it.
	qp ibmad.QP

	inbox  *simsock.Batch
	unread []simsock.Packet

	mu     sync.Mutex // held while sending
	outbox *simsock.Batch
	claims []ibmad.RequestKind
}

var (
	_ ibmad.BatchSender = (*port)(nil)
	_ ibmad.Responder   = (*port)(nil)
)

func dial(socket, node string) (ibmad.Transport, error) {
	const lastQP = 1<<24 - 2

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
		control: control, file: os.NewFile(uintptr(fd), "ibsim"), qp: lastQP - rand.N[ibmad.QP](lastQP-ibmad.QP1),
		inbox: simsock.NewBatch(), outbox: simsock.NewBatch(),
	}
	p.close = sync.OnceValue(p.disconnect)
	if err := control.connect(id, p.qp, node); err != nil {
		control.conn.Close()
		p.file.Close()
		return nil, err
	}
	p.ours = control.isOurs()
	if err = simsock.Connect(fd, simsock.ServerData(socket, control.slot)); err == nil {
		p.conn, err = p.file.SyscallConn()
	}
	if err != nil {
		p.Close()
		return nil, errors.Wrap(err, "connect to ibsim")
	}
	return p, nil
}

func (p *port) Send(packet ibmad.Packet) (err error) {
	p.SendBatch([]ibmad.Packet{packet}, func(_ ibmad.Packet, refusal error) { err = refusal })
	return err
}

func (p *port) Respond(packet ibmad.Packet) error { return p.Send(packet) }

func (p *port) Is(t ibmad.Transport) bool { return t == ibmad.Transport(p) }

func (p *port) SendBatch(packets []ibmad.Packet, refused func(ibmad.Packet, error)) {
	for len(packets) > 0 {
		sent, err := p.write(packets)
		if err != nil {
			refused(packets[sent], err)
			sent++
		}
		packets = packets[sent:]
	}
}

// write sends as many of the packets as fit in one batch. An error belongs to the first packet that
// was not sent.
func (p *port) write(packets []ibmad.Packet) (sent int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	packets = packets[:min(len(packets), simsock.BatchSize)]
	for i, packet := range packets {
		if unfit := p.check(packet); unfit != nil {
			sent, err = p.flush(i)
			return sent, cmp.Or(err, unfit)
		}
		out, class := &p.outbox.Packets[i], ibmad.Class(packet.Data[1])
		out.SetRequest(packet.Peer, packet.Data)
		if slices.ContainsFunc(p.claims, func(kind ibmad.RequestKind) bool { return kind.Class == class }) {
			out.SetSourceQP(p.qp)
		}
	}
	return p.flush(len(packets))
}

// check returns why a packet must not be sent, or nil.
func (p *port) check(packet ibmad.Packet) error {
	if len(packet.Data) < ibmad.HeaderSize || len(packet.Data) > ibmad.Size {
		return errors.Errorf("ibsim takes MADs of %d to %d bytes, not %d", ibmad.HeaderSize, ibmad.Size, len(packet.Data))
	}
	// ibsim hands a request that it cannot answer to the subnet manager on that
	// port. A class that ibsim's preloaded library does not know then crashes the
	// subnet manager.
	class := ibmad.Class(packet.Data[1])
	known := class.IsSMP() || class == ibmad.ClassSA || class == ibmad.ClassPMA
	if !known && packet.Peer.QP <= ibmad.QP1 && !p.ours {
		return errors.Wrapf(syscall.ENOTSUP, "ibsim has no agent for %v", class)
	}
	return nil
}

// flush sends the first n packets of the outbox, and waits for room if it must.
func (p *port) flush(n int) (sent int, err error) {
	var failure error
	closed := p.conn.Write(func(fd uintptr) bool {
		for failure = nil; sent < n && failure == nil; {
			var more int
			more, failure = p.outbox.Send(fd, sent, n)
			sent += more
		}
		return !errors.Is(failure, unix.EAGAIN)
	})
	return sent, socketError(closed, failure)
}

func (p *port) Claim(kind ibmad.RequestKind) (ibmad.QP, error) {
	if kind.Class.IsSMP() {
		return 0, errors.Wrap(syscall.ENOTSUP, "ibsim gives SMPs only to a subnet manager")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = append(p.claims, kind)
	return p.qp, nil
}

func (p *port) Release(kind ibmad.RequestKind) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = slices.DeleteFunc(p.claims, func(claimed ibmad.RequestKind) bool { return claimed == kind })
	return nil
}

// Receive also reports the loss of a response that we sent. That report has the TID
// of another program's request, so the client ignores it.
func (p *port) Receive() (ibmad.Packet, error) {
	for len(p.unread) == 0 {
		if err := p.refill(); err != nil {
			return ibmad.Packet{}, err
		}
	}
	packet := &p.unread[0]
	p.unread = p.unread[1:]
	return ibmad.Packet{Peer: packet.Source(), Data: packet.MAD(), Lost: packet.Dropped()}, nil
}

// refill waits for packets.
func (p *port) refill() error {
	var n int
	var failure error
	closed := p.conn.Read(func(fd uintptr) bool {
		n, failure = p.inbox.Receive(fd)
		return !errors.Is(failure, unix.EAGAIN)
	})
	p.unread = p.inbox.Packets[:n]
	return socketError(closed, failure)
}

// socketError combines the error from waiting on the socket with the error from
// the system call. Either error ends the port for good.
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
	// The slot needs no freeing if ibsim has exited. A frozen ibsim frees it when it reads the request.
	if errors.Is(err, ibmad.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}
