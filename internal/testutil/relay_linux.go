package testutil

import (
	"encoding/binary"
	"errors"
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/smp"
)

// Relay starts a relay in front of ibsim. Start it after OpenSM: it learns which
// device has which LID now, and gives a MAD for any other LID the plain delay.
func (s *IBSim) Relay(tb testing.TB, delay time.Duration) *Relay {
	tb.Helper()
	client := s.Client(tb)
	subnet, err := smp.Discover(tb.Context(), client)
	if _ = client.Close(); subnet == nil {
		tb.Fatal(err)
	}
	r := &Relay{
		Fabric: Fabric{Socket: newSocketName(), Host: s.Host, ibsim: s.ibsim}, delay: delay, subnet: subnet,
		free: map[*smp.Node]time.Time{}, inFlight: simsock.InFlight{},
	}
	conn, err := net.DialUnix("unixgram", &net.UnixAddr{Name: simsock.ClientControl(r.Socket, 0)},
		&net.UnixAddr{Name: simsock.ServerControl(s.Socket)})
	must(tb, err)
	up := &upstream{Relay: r, socket: s.Socket, control: conn, in: simsock.NewBatch()}
	stop, err := (&simsock.Server{Name: r.Socket, Mutex: &r.mu, Accept: up.accept}).Start()
	must(tb, err)
	tb.Cleanup(func() {
		stopErr := stop()
		if err := errors.Join(stopErr, up.err, conn.Close()); err != nil {
			tb.Errorf("relay: %v", err)
		}
	})
	return r
}

// upstream is the relay's side towards ibsim.
type upstream struct {
	*Relay
	socket  string
	control net.Conn
	in      *simsock.Batch
	err     error
}

// relayClient is one slot. A slot has the same number on both sides, since
// ibsim's library puts it into each TID. Its Watched socket leads to ibsim.
type relayClient struct {
	*upstream
	*simsock.Client
	asked map[transaction]request
}

type transaction struct {
	class ibmad.Class
	tid   uint32
}

// check keeps an error for the end of the test, and reports whether there was none.
func (u *upstream) check(err error) bool {
	u.err = errors.Join(u.err, err)
	return err == nil
}

// Answer passes a request on. It can wait for the reply, since ibsim answers at once.
func (u *upstream) Answer(message *simsock.Control) bool {
	return u.check(binary.Write(u.control, binary.NativeEndian, message)) &&
		u.check(binary.Read(u.control, binary.NativeEndian, message)) && message.Op != simsock.OpError
}

func (u *upstream) accept(slot *simsock.Client, message *simsock.Control, hello *simsock.Hello) bool {
	const room = 4 << 20 // so that the relay seldom waits for ibsim

	up, err := simsock.Bind(simsock.ClientData(u.socket, hello.ID))
	if !u.check(err) {
		return false
	}
	if !u.Answer(message) {
		unix.Close(up)
		return false
	}
	message.Get(hello)
	c := &relayClient{u, slot, map[transaction]request{}}
	c.Session, c.InFlight, c.Slot, c.Watched, c.Readable = c, u.inFlight, hello.ID, up, c.holdReplies
	u.check(errors.Join(simsock.Connect(up, simsock.ServerData(u.socket, c.Slot)),
		unix.SetsockoptInt(up, unix.SOL_SOCKET, unix.SO_SNDBUF, room)))
	return true
}

// Handle passes requests on at once, and notes when each reply is due.
func (c *relayClient) Handle(batch *simsock.Batch, n int) {
	now := time.Now()
	for i := range n {
		var header ibmad.Header
		if header.UnmarshalBinary(batch.Packets[i].MAD()) == nil && !header.Method.IsResponse() {
			key := transaction{header.Class, uint32(header.TID)}
			c.inFlight.Add(c.asked[key].to, -1) // if it is sent again
			c.asked[key] = c.admit(&batch.Packets[i], &header, now)
		}
	}
	sendAll(batch, c.Watched, n)
}

// holdReplies keeps ibsim's packets until they are due.
func (c *relayClient) holdReplies() {
	n, _ := c.in.Receive(uintptr(c.Watched))
	for i := range n {
		var asked request
		var header ibmad.Header
		packet := &c.in.Packets[i]
		if header.UnmarshalBinary(packet.MAD()) == nil && (header.Method.IsResponse() || packet.Dropped()) {
			key := transaction{header.Class, uint32(header.TID)}
			asked = c.asked[key]
			delete(c.asked, key)
		}
		*c.Hold(asked.due, asked.to) = *packet
	}
}

// End leaves ibsim's slot taken unless the client gave it back, as without the relay.
func (c *relayClient) End() {
	for _, asked := range c.asked {
		c.inFlight.Add(asked.to, -1)
	}
	unix.Close(c.Watched)
}

// sendAll drops what a socket does not take within a second, as a fabric would.
func sendAll(batch *simsock.Batch, fd, n int) {
	for sent := 0; sent < n; {
		more, err := batch.Send(uintptr(fd), sent, n)
		if errors.Is(err, unix.EAGAIN) {
			if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 1000); ready == 0 && err == nil {
				return
			}
		} else if err != nil {
			return
		}
		sent += more
	}
}
