package simsock

import (
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Server takes ibsim's place. It is one thread that waits for all sockets, and for the
// next packet that is due: Go's timers are too coarse for a device's response time.
type Server struct {
	Name string
	// Mutex guards the server and its clients, and is held during each call from them.
	Mutex *sync.Mutex
	// Accept sets up a new client, or reports false to refuse it. The request becomes the reply.
	Accept func(c *Client, request *Control, hello *Hello) bool
	// Punctual reports whether to keep a core busy in order to send replies exactly on time: see wait.
	Punctual func() bool

	control, alarm int            // a socket, and an eventfd that ends the wait
	clients        []*Client      // by slot; nil where it is free
	sockets        map[uint32]int // by slot
	waiting        bool
	stopped        bool
	sent           int // packets, since the last wait

	in, out *Batch
	spare   []*Packet
}

// Session is what the user of a [Server] does for one client.
type Session interface {
	// Answer turns a request into its reply, and reports false to refuse it.
	Answer(request *Control) bool
	// Handle takes the client's packets, which are the first n of the batch.
	Handle(packets *Batch, n int)
	// End says that the client has lost its slot.
	End()
}

// Client is a process that has a slot. [Server.Accept] sets its exported fields.
type Client struct {
	Session  Session
	InFlight InFlight
	Slot     uint32 // at first the lowest that is free
	// If Readable is not nil, it is called when Watched has something to read.
	Watched  int
	Readable func()

	server *Server
	id     uint32
	socket int
	queue  []heldPacket // the first due first
	full   bool         // its socket took no more
}

type heldPacket struct {
	due     time.Time
	packet  *Packet
	counted *Address
}

// maxHeld is the most packets that wait for one client. At that limit the client's
// requests stay in its socket, and packets from other clients to it are lost.
const maxHeld = 1 << 16

// Start binds the sockets, and serves until stop is called.
func (v *Server) Start() (stop func() error, err error) {
	v.in, v.out, v.sockets = NewBatch(), NewBatch(), map[uint32]int{}
	v.control, err = Bind(ServerControl(v.Name))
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
		v.Mutex.Lock()
		v.stopped = true
		v.wake()
		v.Mutex.Unlock()
		return <-done
	}), nil
}

func (v *Server) run() error {
	runtime.LockOSThread() // the thread ends with the goroutine, and its settings with it
	v.Mutex.Lock()
	defer v.Mutex.Unlock()
	defer v.closeAll()
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0); err != nil {
		return err
	}
	// With this policy, a client that wakes the thread is not pushed off its core, and goes
	// on to send its other requests. The policy only gains speed, so it is not an error if
	// a sandbox refuses it.
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Policy = unix.SCHED_BATCH
		_ = unix.SchedSetAttr(0, attr, 0)
	}
	var fds []unix.PollFd
	for !v.stopped {
		fds = v.appendSockets(fds[:0])
		if err := v.wait(fds); err != nil {
			return err
		}
		for slot, c := range v.clients {
			if c != nil && fds[2+2*slot].Revents != 0 {
				c.full = false
				c.receive()
			}
			if c != nil && fds[3+2*slot].Revents != 0 {
				c.Readable()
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

// appendSockets appends what to wait for: the alarm, the control socket, and two for each slot.
func (v *Server) appendSockets(fds []unix.PollFd) []unix.PollFd {
	fds = append(fds, unix.PollFd{Fd: int32(v.alarm), Events: unix.POLLIN},
		unix.PollFd{Fd: int32(v.control), Events: unix.POLLIN})
	for _, c := range v.clients {
		fd, watched := unix.PollFd{Fd: -1}, unix.PollFd{Fd: -1, Events: unix.POLLIN}
		if c != nil {
			fd.Fd = int32(c.socket)
			if len(c.queue) < maxHeld {
				fd.Events |= unix.POLLIN
			}
			if c.full {
				fd.Events |= unix.POLLOUT
			}
			if c.Readable != nil {
				watched.Fd = int32(c.Watched)
			}
		}
		fds = append(fds, fd, watched)
	}
	return fds
}

// wait lets go of the mutex until a socket is ready or a packet is due.
//
// A sleeping thread takes tens of microseconds to wake, which a client that waits for
// each reply would see as a slower device. A punctual server stays awake for such a
// client just after a reply, and just before the next.
func (v *Server) wait(fds []unix.PollFd) error {
	const few, wakingTime = 4, 80 * time.Microsecond
	now, held := time.Now(), 0
	due := now.Add(never)
	for _, c := range v.clients {
		if c != nil && !c.full && len(c.queue) > 0 {
			if held += len(c.queue); c.queue[0].due.Before(due) {
				due = c.queue[0].due
			}
		}
	}
	awakeUntil, awakeFrom := now, due
	punctual := v.Punctual != nil && v.Punctual() && held+v.sent <= few
	if punctual {
		awakeFrom = due.Add(-wakingTime)
	}
	if punctual && v.sent > 0 {
		awakeUntil = now.Add(wakingTime)
	}
	v.waiting, v.sent = true, 0
	v.Mutex.Unlock()
	err := poll(fds, awakeUntil, awakeFrom, due)
	v.Mutex.Lock()
	if !v.waiting {
		_, _ = unix.Read(v.alarm, make([]byte, 8))
	}
	v.waiting = false
	return err
}

// never is how far away the deadline is if there is none.
const never = 1 << 62

// poll returns when a socket is ready, or at the deadline. It sleeps only from sleepFrom to
// sleepUntil, and spins otherwise.
func poll(fds []unix.PollFd, sleepFrom, sleepUntil, deadline time.Time) error {
	for now := time.Now(); ; {
		timeout := new(unix.Timespec)
		switch left := sleepUntil.Sub(now); {
		case now.Before(sleepFrom) || left <= 0:
		case left > never/2:
			timeout = nil // spares the kernel a timer
		default:
			*timeout = unix.NsecToTimespec(int64(left))
		}
		ready, err := unix.Ppoll(fds, timeout, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if now = time.Now(); ready > 0 || !now.Before(deadline) {
			return nil
		}
	}
}

func (v *Server) wake() {
	if v.waiting {
		v.waiting = false
		_, _ = unix.Write(v.alarm, binary.NativeEndian.AppendUint64(nil, 1))
	}
}

func (v *Server) closeAll() {
	for _, c := range v.clients {
		if c != nil {
			c.drop()
		}
	}
	for _, socket := range v.sockets {
		unix.Close(socket)
	}
	unix.Close(v.control)
	unix.Close(v.alarm)
}

// receive handles a batch of the packets that a client has sent, and reports false if there
// were none.
func (c *Client) receive() bool {
	if len(c.queue) >= maxHeld {
		return false
	}
	n, _ := c.server.in.Receive(uintptr(c.socket))
	c.Session.Handle(c.server.in, n)
	return n > 0
}

// Listens reports whether the client is still there, and has room for a packet.
func (c *Client) Listens() bool {
	if c.reconnect() != nil {
		c.drop()
		return false
	}
	return len(c.queue) < maxHeld
}

// Hold returns a packet to fill in, which is sent when it is due. Sending it takes one
// off the requests in flight to the counted address, unless counted is nil.
func (c *Client) Hold(due time.Time, counted *Address) *Packet {
	v, held := c.server, heldPacket{due: due, counted: counted}
	v.wake()
	if len(c.queue) >= maxHeld+BatchSize {
		return new(Packet)
	}
	if last := len(v.spare) - 1; last >= 0 {
		held.packet, v.spare = v.spare[last], v.spare[:last]
	} else {
		held.packet = new(Packet)
	}
	at := sort.Search(len(c.queue), func(i int) bool { return c.queue[i].due.After(held.due) })
	c.queue = slices.Insert(c.queue, at, held)
	return held.packet
}

// flush sends a batch of the packets that are due.
func (c *Client) flush() {
	v, now, n := c.server, time.Now(), 0
	for ; !c.full && n < min(len(c.queue), BatchSize) && !c.queue[n].due.After(now); n++ {
		v.out.Packets[n] = *c.queue[n].packet
	}
	if n == 0 {
		return
	}
	sent, err := v.out.Send(uintptr(c.socket), 0, n)
	if c.full = errors.Is(err, unix.EAGAIN); err != nil && !c.full {
		c.drop()
		return
	}
	c.release(sent)
	v.sent += sent
}

// release takes the first n packets off the queue.
func (c *Client) release(n int) {
	for _, held := range c.queue[:n] {
		c.server.spare = append(c.server.spare, held.packet)
		c.InFlight.Add(held.counted, -1)
	}
	c.queue = slices.Delete(c.queue, 0, n)
}

// drop frees the client's slot.
func (c *Client) drop() {
	if v := c.server; v.clients[c.Slot] == c {
		v.clients[c.Slot] = nil
		c.release(len(c.queue))
		c.Session.End()
		v.wake()
	}
}
