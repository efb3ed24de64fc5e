package testutil

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sort"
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
		Fabric: Fabric{Socket: newSocketName(), Host: s.Host, ibsim: s.ibsim}, behind: s.Socket, delay: delay, subnet: subnet,
		free: map[*smp.Node]time.Time{}, inFlight: map[relayAddress]int{},
	}
	loop := &relayLoop{Relay: r, in: simsock.NewBatch(), out: simsock.NewBatch()}
	if loop.control, err = simsock.Bind(simsock.ServerControl(r.Socket)); err != nil {
		tb.Fatal(err)
	}
	// Calls on this one block: ibsim answers them at once.
	loop.upstream, err = simsock.Bind(simsock.ClientControl(r.Socket, 0))
	err = errors.Join(err, simsock.Connect(loop.upstream, simsock.ServerControl(s.Socket)), unix.SetNonblock(loop.upstream, false))
	stop, stopErr := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err = errors.Join(err, stopErr); err != nil {
		tb.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- loop.run(stop) }()
	tb.Cleanup(func() {
		_, _ = unix.Write(stop, binary.NativeEndian.AppendUint64(nil, 1))
		if err := <-done; err != nil {
			tb.Errorf("relay: %v", err)
		}
		for slot := range loop.clients {
			loop.drop(uint32(slot))
		}
		closeAll(stop, loop.control, loop.upstream)
	})
	return r
}

// relayLoop is the relay's one thread. Go's timers are too coarse for it.
type relayLoop struct {
	*Relay
	control, upstream int
	clients           [simsock.Slots]*relayClient
	in, out           *simsock.Batch
}

// relayClient is one slot, which has the same number on both sides.
type relayClient struct {
	down, up int // the sockets to the client and to ibsim
	asked    map[transaction]request
	held     []heldReply // the first due first
	packets  []*simsock.Packet
}

type transaction struct {
	class ibmad.Class
	tid   uint32
}

type heldReply struct {
	request
	packet *simsock.Packet
}

func (l *relayLoop) run(stop int) error {
	// The thread ends with the goroutine, and its setting with it.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return err
	}
	var fds []unix.PollFd
	for {
		fds = append(fds[:0], readable(stop), readable(l.control))
		wait := time.Hour
		for _, c := range l.clients {
			if c == nil {
				continue
			}
			fds = append(fds, readable(c.down), readable(c.up))
			if len(c.held) > 0 {
				wait = min(wait, time.Until(c.held[0].due))
			}
		}
		timeout := unix.NsecToTimespec(int64(max(wait, 0)))
		if _, err := unix.Ppoll(fds, &timeout, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if fds[0].Revents != 0 {
			return nil
		}
		l.serveClients(fds[2:])
		if fds[1].Revents != 0 {
			if err := l.serveControl(); err != nil {
				return err
			}
		}
	}
}

func readable(fd int) unix.PollFd { return unix.PollFd{Fd: int32(fd), Events: unix.POLLIN} }

func (l *relayLoop) serveClients(fds []unix.PollFd) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.clients {
		if c == nil {
			continue
		}
		if fds[0].Revents != 0 {
			l.forward(c)
		}
		if fds[1].Revents != 0 {
			l.hold(c)
		}
		l.deliver(c)
		fds = fds[2:]
	}
}

// forward passes requests on at once, and notes when each reply is due.
func (l *relayLoop) forward(c *relayClient) {
	n, _ := l.in.Receive(uintptr(c.down))
	now := time.Now()
	for i := range n {
		var header ibmad.Header
		if header.UnmarshalBinary(l.in.Packets[i].MAD()) == nil && !header.Method.IsResponse() {
			key := transaction{header.Class, uint32(header.TID)}
			if earlier, again := c.asked[key]; again {
				l.release(earlier)
			}
			c.asked[key] = l.admit(&l.in.Packets[i], &header, now)
		}
	}
	sendAll(l.in, c.up, n)
}

// hold keeps ibsim's packets until they are due.
func (l *relayLoop) hold(c *relayClient) {
	n, _ := l.in.Receive(uintptr(c.up))
	for i := range n {
		var reply heldReply
		if last := len(c.packets) - 1; last >= 0 {
			reply.packet, c.packets = c.packets[last], c.packets[:last]
		} else {
			reply.packet = new(simsock.Packet)
		}
		*reply.packet = l.in.Packets[i]
		var header ibmad.Header
		if header.UnmarshalBinary(reply.packet.MAD()) == nil && (header.Method.IsResponse() || reply.packet.Dropped()) {
			key := transaction{header.Class, uint32(header.TID)}
			reply.request = c.asked[key]
			delete(c.asked, key)
		}
		at := sort.Search(len(c.held), func(i int) bool { return c.held[i].due.After(reply.due) })
		c.held = slices.Insert(c.held, at, reply)
	}
}

func (l *relayLoop) deliver(c *relayClient) {
	now, n := time.Now(), 0
	for ; n < len(c.held) && n < simsock.BatchSize && !c.held[n].due.After(now); n++ {
		reply := c.held[n]
		l.out.Packets[n] = *reply.packet
		c.packets = append(c.packets, reply.packet)
		if !reply.due.IsZero() {
			l.release(reply.request)
		}
	}
	c.held = slices.Delete(c.held, 0, n)
	sendAll(l.out, c.down, n)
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

// serveControl passes one control request on, and makes or drops the sockets of
// a client that comes or goes.
func (l *relayLoop) serveControl() error {
	var message simsock.Control
	buffer := make([]byte, binary.Size(message))
	_, from, err := unix.Recvfrom(l.control, buffer, 0)
	if err == nil {
		_, err = binary.Decode(buffer, binary.NativeEndian, &message)
	}
	if err != nil {
		return err
	}
	op, id, up := message.Op, binary.NativeEndian.Uint32(message.Data[:]), -1
	if op == simsock.OpConnect {
		if up, err = simsock.Bind(simsock.ClientData(l.behind, id)); err != nil {
			return err
		}
	}
	if err := l.askUpstream(buffer, &message); err != nil {
		return fmt.Errorf("ibsim's control socket: %w", err)
	}
	switch {
	case message.Op == simsock.OpConnect:
		err = l.add(binary.NativeEndian.Uint32(message.Data[:]), id, up)
	case op == simsock.OpConnect:
		closeAll(up)
	case op == simsock.OpDisconnect:
		l.drop(message.Slot)
	}
	if client, ok := from.(*unix.SockaddrUnix); ok {
		client.Name += "\x00"                         // Recvfrom has cut it off
		_ = unix.Sendto(l.control, buffer, 0, client) // the client may have gone
	}
	return err
}

func (l *relayLoop) askUpstream(buffer []byte, reply *simsock.Control) error {
	if _, err := unix.Write(l.upstream, buffer); err != nil {
		return err
	}
	if _, err := unix.Read(l.upstream, buffer); err != nil {
		return err
	}
	_, err := binary.Decode(buffer, binary.NativeEndian, reply)
	return err
}

func (l *relayLoop) add(slot, id uint32, up int) error {
	const room = 4 << 20 // so that the relay seldom waits for either side
	l.drop(slot)
	down, err := simsock.Bind(simsock.ServerData(l.Socket, slot))
	l.clients[slot] = &relayClient{down: down, up: up, asked: map[transaction]request{}}
	return errors.Join(err,
		simsock.Connect(down, simsock.ClientData(l.Socket, id)), simsock.Connect(up, simsock.ServerData(l.behind, slot)),
		unix.SetsockoptInt(down, unix.SOL_SOCKET, unix.SO_SNDBUF, room), unix.SetsockoptInt(up, unix.SOL_SOCKET, unix.SO_SNDBUF, room))
}

func (l *relayLoop) drop(slot uint32) {
	c := l.clients[slot]
	if c == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, q := range c.asked {
		l.release(q)
	}
	for _, reply := range c.held {
		if !reply.due.IsZero() {
			l.release(reply.request)
		}
	}
	closeAll(c.down, c.up)
	l.clients[slot] = nil
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
