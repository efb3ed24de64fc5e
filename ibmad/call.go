package ibmad

import (
	"container/list"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// call is one request on its way through the client. Its methods run on the
// goroutine that called Do, except for answered and lost.
type call struct {
	client     *Client
	mad        [Size]byte
	request    Header
	route      Route
	minTimeout time.Duration
	timer      *time.Timer
	admitted   chan struct{} // a gate has let the call in
	settled    chan struct{} // the attempt was answered, or is known to be lost

	// The client's mutex guards the rest.
	queued *list.Element
	tids   []uint32 // one for each attempt; a late reply to any of them will do
	epoch  int      // of the SMP window, at the first attempt
	placed *gate    // the window in which the call has a place, if any
	reply  Reply    // its Data is nil until there is one
}

// maxSpareCalls bounds the memory that a burst of callers leaves behind.
const maxSpareCalls = 1024

func (c *Client) newCall() *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.spare) - 1; n >= 0 {
		spare := c.spare[n]
		c.spare = c.spare[:n]
		return spare
	}
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return &call{client: c, timer: timer, admitted: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
}

func (c *Client) recycle(done *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.spare) < maxSpareCalls {
		c.spare = append(c.spare, done)
	}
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

	client := c.client
	addr := address{route: c.route, lid: to.LID, sa: c.request.Class == ClassSA}
	client.mu.Lock()
	device := client.devices.at(addr)
	err := c.enter(ctx, device)
	if err != nil && device.used == 0 {
		delete(client.devices, addr)
	}
	client.mu.Unlock()
	if err != nil {
		return Reply{}, err
	}
	defer func() {
		client.mu.Lock()
		defer client.mu.Unlock()
		client.devices.leave(addr, device)
	}()

	for pause := firstPause; ; pause *= 2 {
		reply, err := c.exchange(ctx, to)
		if err != nil || reply.Status&StatusBusy == 0 || pause > lastPause {
			return reply, err
		}
		// The jitter keeps hosts that started together from returning together.
		if _, err := c.wait(ctx, pause/2+rand.N(pause)); err != nil {
			return Reply{}, err
		}
	}
}

// exchange sends the MAD until it is answered or the retries are used up.
func (c *call) exchange(ctx context.Context, to Endpoint) (Reply, error) {
	const maxGrowth = 16

	client := c.client
	timeout := client.timeout
	for attempt := 0; ; attempt++ {
		err := c.attempt(ctx, to, max(timeout, c.minTimeout))

		client.mu.Lock()
		c.leaveWindow()
		reply := c.reply
		done := reply.Data != nil || err != nil || attempt == client.retries
		if done {
			c.forgetTIDs()
			c.reply = Reply{}
			c.drain()
		}
		if done && reply.Data == nil && err == nil {
			client.stats.Timeouts++
			err = ErrTimeout
		}
		client.mu.Unlock()

		if reply.Data != nil {
			return reply, nil
		}
		if done {
			return Reply{}, err
		}
		if timeout/maxGrowth < client.timeout {
			timeout += timeout / 2
		}
	}
}

// attempt sends the MAD once, when the window has room, and waits until that
// attempt is settled or its time is up.
func (c *call) attempt(ctx context.Context, to Endpoint, timeout time.Duration) error {
	// Far above any live device's time, and short enough to pass many dead ones.
	const maxOverdue = 50 * time.Millisecond

	if send, err := c.begin(ctx); !send {
		return err
	}
	if err := c.client.transport.Send(Packet{Peer: to, Data: c.mad[:], Timeout: timeout}); err != nil {
		return err
	}
	overdue := min(timeout/4, maxOverdue)
	if settled, err := c.wait(ctx, overdue); settled || err != nil {
		return err
	}
	c.client.mu.Lock()
	c.leaveWindow()
	c.client.mu.Unlock()
	_, err := c.wait(ctx, timeout-overdue)
	return err
}

// begin takes a place in the window and gives the MAD a new TID, since the
// kernel refuses one that is in flight. It reports false if there is nothing to
// send, because of an error or because an earlier attempt was answered after all.
func (c *call) begin(ctx context.Context) (send bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	client := c.client
	window := &client.others
	if c.request.Class.IsSMP() {
		window = &client.smps.gate
	}
	client.mu.Lock()
	defer client.mu.Unlock()
	if err := c.enter(ctx, window); err != nil {
		return false, err
	}
	c.placed = window
	if c.reply.Data != nil {
		return false, nil
	}
	c.drain()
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

// enter takes a place in g. The caller holds the client's mutex, which enter
// lets go of while it waits.
func (c *call) enter(ctx context.Context, g *gate) (err error) {
	if g.enter(c) {
		return nil
	}
	c.client.mu.Unlock()
	select {
	case <-c.admitted:
	case <-ctx.Done():
		err = ctx.Err()
	case <-c.client.failed:
		err = c.client.err
	}
	c.client.mu.Lock()
	if err != nil {
		g.abandon(c)
	}
	return err
}

// wait waits at most d for the attempt to be settled.
func (c *call) wait(ctx context.Context, d time.Duration) (settled bool, err error) {
	c.timer.Reset(d)
	defer c.timer.Stop()
	select {
	case <-c.settled:
		return true, nil
	case <-c.timer.C:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	case <-c.client.failed:
		return false, c.client.err
	}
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
	c.settle()
}

// lost ends the wait for the attempt with this TID, if it is still the latest.
func (c *call) lost(tid uint32) {
	if tid == c.tids[len(c.tids)-1] {
		c.settle()
	}
}

func (c *call) settle() {
	select {
	case c.settled <- struct{}{}:
	default:
	}
}

// drain drops a signal that came too late for the attempt that it was meant for.
func (c *call) drain() {
	select {
	case <-c.settled:
	default:
	}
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
