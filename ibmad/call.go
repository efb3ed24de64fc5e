package ibmad

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// call is one request on its way through the client, in three nested steps:
//
//	ask       holds a place at the agent's address, and repeats while it is busy
//	exchange  repeats while there is no reply
//	attempt   holds a place in the window, sends the MAD once, and waits
//
// These run on the goroutine that called [Client.Do]. The client's receiver finds
// the call by its TID, and ends the wait with answered or lost.
type call struct {
	client   *Client
	mad      [Size]byte
	request  Header
	route    Route
	schedule schedule
	timer    *time.Timer
	settled  chan struct{} // signals that there is no more to wait for

	// The client's mutex guards the rest.
	ticket   ticket   // to queue at a gate
	window   *gate    // the window in which the call has a place, if any
	attempts int      // made in this exchange
	open     []uint32 // the TIDs of those that may yet be answered
	firstTID uint32
	epoch    int   // of the SMP window, at the first attempt
	reply    Reply // its Data is nil until there is one
	refusal  error // why the transport would not send a packet from the outbox
}

func newCall(client *Client) *call {
	return &call{client: client, timer: time.NewTimer(forever), settled: make(chan struct{}, 1), ticket: newTicket()}
}

// prepare readies a call, new or used, for a request.
func (c *call) prepare(request *Request) (err error) {
	c.route, c.schedule = Route{}, c.client.scheduleOf(request)
	if request.Class == ClassDirectedSMP {
		c.route = request.Route
	}
	c.request, err = request.encode(&c.mad)
	return err
}

// ask asks one agent until it is not busy, for about 2 s at most.
func (c *call) ask(ctx context.Context, to Endpoint) (Reply, error) {
	const firstPause, lastPause = 2 * time.Millisecond, 2 * time.Second

	client := c.client
	addr := address{route: c.route, lid: to.LID, sa: c.request.Class == ClassSA}
	client.mu.Lock()
	agent := client.agents.at(addr)
	err := agent.enter(ctx, &c.ticket, &client.mu)
	client.mu.Unlock()
	if err != nil {
		return Reply{}, err
	}
	defer func() {
		client.mu.Lock()
		defer client.mu.Unlock()
		client.agents.leave(addr, agent)
	}()

	for pause := firstPause; ; pause *= 2 {
		reply, err := c.exchange(ctx, to)
		if err != nil || reply.Status&StatusBusy == 0 || pause > lastPause {
			return reply, err
		}
		// The jitter keeps hosts that started together from returning together. If the
		// pause is cut short, the next exchange gives the reason.
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
		case <-client.failed:
		}
	}
}

// exchange sends the MAD until it is answered or the attempts are used up.
func (c *call) exchange(ctx context.Context, to Endpoint) (Reply, error) {
	for n := 0; ; n++ {
		err := c.attempt(ctx, to, n)
		reply, done, err := c.conclude(err, n == c.schedule.retries)
		if done {
			return reply, err
		}
	}
}

// attempt makes attempt n, and returns when it is settled or its time is up.
func (c *call) attempt(ctx context.Context, to Endpoint, n int) error {
	// Far above any live device's time, and short enough to pass many dead ones.
	const maxOverdue = 50 * time.Millisecond

	// The transport must take a reply to this attempt during the later ones too.
	packet := Packet{Peer: to, Data: c.mad[:], Timeout: c.schedule.rest(n)}
	begun, err := c.begin(ctx, packet)
	if begun && c.client.outbox == nil {
		err = c.client.transport.Send(packet)
	}
	if !begun || err != nil {
		return err
	}
	timeout := c.schedule.wait(n)
	overdue := min(timeout/4, maxOverdue)
	if !c.waitInVain(ctx, overdue) {
		return ctx.Err()
	}
	c.client.mu.Lock()
	c.leaveWindow()
	c.client.mu.Unlock()
	c.waitInVain(ctx, timeout-overdue)
	return ctx.Err()
}

// begin takes a place in the window, gives the MAD a new TID, since the kernel
// refuses one that is in flight, and puts it in the outbox if there is one. It
// reports false if the exchange came to an end while it waited for that place.
func (c *call) begin(ctx context.Context, packet Packet) (begun bool, err error) {
	client := c.client
	window := &client.others
	if c.request.Class.IsSMP() {
		window = &client.smps.gate
	}
	client.mu.Lock()
	defer client.mu.Unlock()
	if err := window.enter(ctx, &c.ticket, &client.mu); err != nil {
		return false, err
	}
	c.window = window
	if ctx.Err() != nil || client.err != nil || c.reply.Data != nil || c.refusal != nil {
		return false, ctx.Err()
	}

	client.lastTID++
	client.stats.Sent++
	if c.attempts == 0 {
		c.firstTID, c.epoch = client.lastTID, client.smps.epoch
	} else {
		client.stats.Retries++
	}
	c.attempts++
	c.open = append(c.open, client.lastTID)
	client.pending[client.lastTID] = c
	putTID(c.mad[:], client.lastTID)
	drain(c.settled)
	if client.outbox != nil {
		client.outbox.add(client.lastTID, packet)
	}
	return true, nil
}

// waitInVain reports whether d passes before the call is settled or ctx ends.
func (c *call) waitInVain(ctx context.Context, d time.Duration) bool {
	c.timer.Reset(d)
	select {
	case <-c.timer.C:
		return true
	case <-c.settled:
	case <-ctx.Done():
	}
	return false
}

// conclude follows each attempt, and reports whether the exchange is done. If so,
// it returns the outcome and clears the call for the next.
func (c *call) conclude(failure error, last bool) (reply Reply, done bool, err error) {
	client := c.client
	client.mu.Lock()
	defer client.mu.Unlock()
	c.leaveWindow()
	switch {
	case c.reply.Data != nil:
		reply = c.reply
	case failure != nil:
		err = failure
	case c.refusal != nil:
		err = c.refusal
	case client.err != nil:
		err = client.err
	case last:
		client.stats.Timeouts++
		err = ErrTimeout
	default:
		return Reply{}, false, nil
	}
	c.closeAttempts()
	c.reply, c.refusal, c.attempts = Reply{}, nil, 0
	return reply, true, err
}

// The callers of the methods below hold the client's mutex.

// answered takes the reply to the attempt with this TID.
func (c *call) answered(tid uint32, reply Reply) {
	switch {
	case !c.request.Class.IsSMP():
	case tid == c.firstTID:
		c.client.smps.grow()
	default: // the device lives, so the first attempt was lost on the way
		c.client.smps.shrink(c.epoch)
	}
	c.reply = reply
	c.closeAttempts()
	c.leaveWindow()
	signal(c.settled)
}

// lost takes the transport's word that the attempt with this TID gets no reply.
func (c *call) lost(tid uint32) {
	delete(c.client.pending, tid)
	c.open = slices.DeleteFunc(c.open, func(open uint32) bool { return open == tid })
	if len(c.open) == 0 {
		signal(c.settled)
	}
}

func (c *call) closeAttempts() {
	for _, tid := range c.open {
		delete(c.client.pending, tid)
	}
	c.open = c.open[:0]
}

func (c *call) leaveWindow() {
	if c.window != nil {
		c.window.leave()
		c.window = nil
	}
}

// signal and drain set and clear a flag that one can wait for: a channel with
// room for one.
func signal(flag chan<- struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}

func drain(flag <-chan struct{}) {
	select {
	case <-flag:
	default:
	}
}
