package ibmad

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// call is one request on its way through the client. Its methods run on the
// goroutine that called Do, except for answered and lost. They hold the client's
// mutex, and let go of it only to send and to sleep: on a busy client, each time it
// is taken costs more than the work that is done under it.
type call struct {
	client     *Client
	mad        [Size]byte
	request    Header
	route      Route
	minTimeout time.Duration
	sleeper

	// The client's mutex guards the rest.
	waitsAt       *gate    // the gate in whose queue it stands, if any
	before, after *call    // in that queue
	tids          []uint32 // one for each attempt; a late reply to any of them will do
	epoch         int      // of the SMP window, at the first attempt
	placed        *gate    // the window in which the call has a place, if any
	settled       bool     // the attempt was answered, or is known to be lost
	reply         Reply    // its Data is nil until there is one
}

func (c *call) prepare(request *Request) (err error) {
	c.route, c.minTimeout = Route{}, request.MinTimeout
	if request.Class == ClassDirectedSMP {
		c.route = request.Route
	}
	c.request, err = request.encode(&c.mad)
	return err
}

// askDevice takes one of the device's places and asks until it is not busy, for
// about 2 s at most.
func (c *call) askDevice(ctx context.Context, to Endpoint) (Reply, error) {
	const firstPause, lastPause = 2 * time.Millisecond, 2 * time.Second

	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	client := c.client
	addr := address{route: c.route, lid: to.LID, sa: c.request.Class == ClassSA}
	client.mu.Lock()
	defer client.mu.Unlock()
	client.watch(ctx, &c.sleeper)
	defer client.unwatch(&c.sleeper)

	device := client.devices.at(addr)
	if err := c.enter(ctx, device); err != nil {
		return Reply{}, err
	}
	defer client.devices.leave(addr, device)

	for pause := firstPause; ; pause *= 2 {
		reply, err := c.exchange(ctx, to)
		if err != nil || reply.Status&StatusBusy == 0 || pause > lastPause {
			return reply, err
		}
		// The jitter keeps hosts that started together from returning together.
		if err := c.wait(ctx, client.now()+pause/2+rand.N(pause)); err != nil {
			return Reply{}, err
		}
	}
}

// exchange sends the MAD until it is answered or the retries are used up.
func (c *call) exchange(ctx context.Context, to Endpoint) (Reply, error) {
	const maxGrowth = 16
	const forever = 1 << 62 // more would overflow the clock

	client := c.client
	defer func() {
		c.forgetTIDs()
		c.reply, c.settled = Reply{}, false
	}()
	timeout := client.timeout
	for attempt := 0; ; attempt++ {
		err := c.attempt(ctx, to, min(max(timeout, c.minTimeout), forever))
		switch {
		case c.reply.Data != nil:
			return c.reply, nil
		case err != nil:
			return Reply{}, err
		case attempt == client.retries:
			client.stats.Timeouts++
			return Reply{}, ErrTimeout
		case timeout/maxGrowth < client.timeout:
			timeout += timeout / 2
		}
	}
}

// attempt sends the MAD once, when the window has room, and waits until that
// attempt is settled or its time is up.
func (c *call) attempt(ctx context.Context, to Endpoint, timeout time.Duration) error {
	// Far above any live device's time, and short enough to pass many dead ones.
	const maxOverdue = 50 * time.Millisecond

	defer c.leaveWindow()
	if send, err := c.begin(ctx); !send {
		return err
	}
	overdue := min(timeout/4, maxOverdue)
	sent, err := c.send(Packet{Peer: to, Data: c.mad[:], Timeout: timeout}, overdue)
	if err == nil {
		err = c.wait(ctx, sent+overdue)
	}
	if err != nil {
		return err
	}
	c.leaveWindow()
	return c.wait(ctx, sent+timeout)
}

// send returns when the packet was sent. It goes on to sleep for up to d, since
// there is nothing to take the mutex for until something has happened.
func (c *call) send(packet Packet, d time.Duration) (sent time.Duration, err error) {
	client := c.client
	client.mu.Unlock()
	defer client.mu.Lock()
	if err := client.transport.Send(packet); err != nil {
		return 0, err
	}
	sent = client.now()
	c.setAlarm(sent, sent+d)
	<-c.woken
	return sent, nil
}

// begin takes a place in the window and gives the MAD a new TID, since the
// kernel refuses one that is in flight. It reports false if there is nothing to
// send, because of an error or because an earlier attempt was answered after all.
func (c *call) begin(ctx context.Context) (send bool, err error) {
	client := c.client
	window := &client.others
	if c.request.Class.IsSMP() {
		window = &client.smps.gate
	}
	if err := c.enter(ctx, window); err != nil {
		return false, err
	}
	c.placed = window
	if err := c.interrupted(ctx); err != nil || c.reply.Data != nil {
		return false, err
	}
	c.settled = false
	if len(c.tids) == 0 {
		c.epoch = client.smps.epoch
	} else {
		client.stats.Retries++
	}
	client.stats.Sent++
	client.lastTID++
	c.tids = append(c.tids, client.lastTID)
	client.pending[client.lastTID] = c
	binary.BigEndian.PutUint64(c.mad[8:], uint64(client.lastTID))
	return true, nil
}

// enter takes a place in g.
func (c *call) enter(ctx context.Context, g *gate) error {
	for g.enter(c); c.waitsAt != nil; c.sleep() {
		if err := c.interrupted(ctx); err != nil {
			g.remove(c)
			return err
		}
	}
	return nil
}

// wait waits for the attempt to be settled, at most until the given time.
func (c *call) wait(ctx context.Context, until time.Duration) error {
	for ; !c.settled; c.sleep() {
		now := c.client.now()
		if err := c.interrupted(ctx); err != nil || now >= until {
			return err
		}
		c.setAlarm(now, until)
	}
	return nil
}

// sleep returns when something may have happened.
func (c *call) sleep() {
	c.client.mu.Unlock()
	<-c.woken
	c.client.mu.Lock()
}

func (c *call) interrupted(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.client.err
}

// answered stores the reply to the attempt with this TID.
func (c *call) answered(tid uint32, reply Reply) {
	if c.request.Class.IsSMP() {
		if tid == c.tids[0] {
			c.client.smps.grow()
		} else {
			c.client.smps.shrink(c.epoch)
		}
	}
	c.reply = reply
	c.forgetTIDs()
	c.leaveWindow()
	c.settle()
}

// lost ends the wait for the attempt with this TID, if it is still the latest.
func (c *call) lost(tid uint32) {
	if tid == c.tids[len(c.tids)-1] {
		c.settle()
	}
}

func (c *call) settle() {
	c.settled = true
	c.wake()
}

func (c *call) forgetTIDs() {
	for _, tid := range c.tids {
		delete(c.client.pending, tid)
	}
	c.tids = c.tids[:0]
}

func (c *call) leaveWindow() {
	if c.placed != nil {
		c.placed.leave()
		c.placed = nil
	}
}
