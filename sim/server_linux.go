package sim

import (
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/pma"
)

// server is one thread that waits for all sockets, and for the next packet that is
// due: Go's timers are too coarse for a device's response time. The subnet's mutex
// guards its fields.
type server struct {
	subnet         *Subnet
	name           string
	control, alarm int       // a socket, and an eventfd that ends the wait
	clients        []*client // by slot; nil where it is free
	waiting        bool
	stopped        bool
	sent           int // packets, since the last wait

	in, out *simsock.Batch
	spare   []*simsock.Packet
	work    scratch
}

// client is a process that has a slot.
type client struct {
	*program
	server   *server
	slot, id uint32
	socket   int
	queue    []heldPacket // the first due first
	full     bool         // its socket took no more
	joined   bool         // see [simsock.OpJoin]
}

type heldPacket struct {
	due     time.Time
	packet  *simsock.Packet
	counted *address
}

// maxHeld is the most packets that wait for one client. Then its requests wait in its
// socket, and what others send it is lost.
const maxHeld = 1 << 16

func (s *Subnet) listen(name string) (stop func() error, err error) {
	v := &server{subnet: s, name: name, in: simsock.NewBatch(), out: simsock.NewBatch()}
	v.control, err = simsock.Bind(simsock.ServerControl(name))
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, errors.New("another simulator has that name; set IBSIM_SOCKNAME to one of your own")
	} else if err != nil {
		return nil, err
	}
	if v.alarm, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return nil, errors.Join(err, unix.Close(v.control))
	}
	done := make(chan error, 1)
	go func() { done <- v.run() }()
	return sync.OnceValue(func() error {
		s.mu.Lock()
		v.stopped = true
		v.wake()
		s.mu.Unlock()
		return <-done
	}), nil
}

func (v *server) run() error {
	runtime.LockOSThread() // the thread ends with the goroutine, and its timer slack with it
	v.subnet.mu.Lock()
	defer v.subnet.mu.Unlock()
	defer v.closeAll()
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return err
	}
	var fds []unix.PollFd
	for !v.stopped {
		fds = v.appendSockets(fds[:0])
		if err := v.wait(fds); err != nil {
			return err
		}
		for slot, fd := range fds[2:] {
			if c := v.clients[slot]; c != nil && fd.Revents != 0 {
				c.full = false
				c.receive()
			}
		}
		for _, c := range v.clients {
			if c != nil {
				c.flush()
			}
		}
		if fds[1].Revents != 0 {
			v.serveControl()
		}
	}
	return nil
}

// appendSockets appends what to wait for: the alarm, the control socket, and each slot.
func (v *server) appendSockets(fds []unix.PollFd) []unix.PollFd {
	fds = append(fds, unix.PollFd{Fd: int32(v.alarm), Events: unix.POLLIN}, unix.PollFd{Fd: int32(v.control), Events: unix.POLLIN})
	for _, c := range v.clients {
		fd := unix.PollFd{Fd: -1}
		if c != nil {
			fd.Fd = int32(c.socket)
			if len(c.queue) < maxHeld {
				fd.Events |= unix.POLLIN
			}
			if c.full {
				fd.Events |= unix.POLLOUT
			}
		}
		fds = append(fds, fd)
	}
	return fds
}

// wait lets go of the mutex until a socket is ready or a packet is due.
//
// A sleeping thread takes tens of microseconds to wake, which a client that waits for
// each reply would see as a slower device. If devices have a response time, it stays
// awake for such a client just after a reply, and just before the next.
func (v *server) wait(fds []unix.PollFd) error {
	const few, wakingTime = 4, 80 * time.Microsecond
	now, held := time.Now(), 0
	due := now.Add(time.Hour)
	for _, c := range v.clients {
		if c != nil && !c.full && len(c.queue) > 0 {
			if held += len(c.queue); c.queue[0].due.Before(due) {
				due = c.queue[0].due
			}
		}
	}
	awakeUntil, awakeFrom := now, due
	if v.subnet.responseTime > 0 && held+v.sent <= few {
		awakeFrom = due.Add(-wakingTime)
		if v.sent > 0 {
			awakeUntil = now.Add(wakingTime)
		}
	}
	v.waiting, v.sent = true, 0
	v.subnet.mu.Unlock()
	err := poll(fds, awakeUntil, awakeFrom, due)
	v.subnet.mu.Lock()
	if !v.waiting {
		_, _ = unix.Read(v.alarm, make([]byte, 8))
	}
	v.waiting = false
	return err
}

// poll returns when a socket is ready, or at the deadline. It sleeps only between the two other times.
func poll(fds []unix.PollFd, sleepFrom, sleepUntil, deadline time.Time) error {
	for now := time.Now(); ; {
		var timeout unix.Timespec
		if !now.Before(sleepFrom) && now.Before(sleepUntil) {
			timeout = unix.NsecToTimespec(int64(sleepUntil.Sub(now)))
		}
		ready, err := unix.Ppoll(fds, &timeout, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if now = time.Now(); ready > 0 || !now.Before(deadline) {
			return nil
		}
	}
}

func (v *server) wake() {
	if v.waiting {
		v.waiting = false
		_, _ = unix.Write(v.alarm, binary.NativeEndian.AppendUint64(nil, 1))
	}
}

func (v *server) closeAll() {
	for _, c := range v.clients {
		if c != nil {
			c.drop()
		}
	}
	unix.Close(v.control)
	unix.Close(v.alarm)
}

// receive handles a batch of the packets that a client has sent, and reports false if there
// were none. What is no MAD is ignored.
func (c *client) receive() bool {
	if len(c.queue) >= maxHeld {
		return false
	}
	receive := c.server.in.Receive
	if c.joined {
		receive = c.server.in.ReceiveJoined
	}
	n, _ := receive(uintptr(c.socket))
	for i := range n {
		if packet := &c.server.in.Packets[i]; len(packet.MAD()) >= ibmad.HeaderSize {
			c.handle(packet)
		}
	}
	return n > 0
}

func (c *client) handle(packet *simsock.Packet) {
	const trapRepress, forever = 0x07, 1 << 62
	mad, from := packet.MAD(), packet.Source().QP
	if c.qp == 0 && ibmad.Class(mad[1]) == ibmad.ClassDirectedSMP {
		// libumad2sim, which claims no queue pair, puts garbage in the last 32 bytes of
		// a MAD, where three 64-bit error counters are. A program that discovers the
		// subnet, as ibqueryerrors does, would then find errors on every port.
		c.hidden = pma.CapExtendedErrors
	}
	if method := ibmad.Method(mad[3]); method.IsResponse() || method == trapRepress {
		c.respond(ibmad.Packet{Peer: packet.To(), Data: mad}, from)
		return
	}
	clear(mad[len(mad):ibmad.Size])
	request := ibmad.Packet{Peer: packet.To(), Data: mad[:ibmad.Size], Timeout: forever}
	if c.port.node.dead || !c.send(request, from, &c.server.work) {
		packet.Drop()
		*c.hold(0, nil) = *packet
	}
}

func (c *client) post(m *message, delay time.Duration) {
	if len(c.queue) < maxHeld+simsock.BatchSize {
		c.hold(delay, m.counted).Set(m.from, m.to, m.data())
	}
	c.server.wake()
}

func (c *client) listens() bool {
	if c.reconnect() != nil {
		c.drop()
		return false
	}
	return len(c.queue) < maxHeld
}

// removed does nothing, as ibsim's protocol has no word for it. The client's requests time out.
func (*client) removed() {}

// hold returns a packet to fill in, which is sent after the delay.
func (c *client) hold(delay time.Duration, counted *address) *simsock.Packet {
	v, held := c.server, heldPacket{due: time.Now().Add(delay), counted: counted}
	if last := len(v.spare) - 1; last >= 0 {
		held.packet, v.spare = v.spare[last], v.spare[:last]
	} else {
		held.packet = new(simsock.Packet)
	}
	at := sort.Search(len(c.queue), func(i int) bool { return c.queue[i].due.After(held.due) })
	c.queue = slices.Insert(c.queue, at, held)
	return held.packet
}

// flush sends a batch of the packets that are due.
func (c *client) flush() {
	v, now, n := c.server, time.Now(), 0
	for ; !c.full && n < min(len(c.queue), simsock.BatchSize) && !c.queue[n].due.After(now); n++ {
		v.out.Packets[n] = *c.queue[n].packet
	}
	if n == 0 {
		return
	}
	send := v.out.Send
	if c.joined {
		send = v.out.SendJoined
	}
	sent, err := send(uintptr(c.socket), 0, n)
	if c.full = errors.Is(err, unix.EAGAIN); err != nil && !c.full {
		c.drop()
		return
	}
	for _, held := range c.queue[:sent] {
		v.spare = append(v.spare, held.packet)
		c.count(held.counted, -1)
	}
	c.queue, v.sent = slices.Delete(c.queue, 0, sent), v.sent+sent
}

// drop frees the client's slot.
func (c *client) drop() {
	if v := c.server; v.clients[c.slot] == c {
		v.clients[c.slot] = nil
		c.close()
		unix.Close(c.socket)
		v.wake()
	}
}
