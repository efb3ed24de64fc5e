package ibmad

import (
	"math/rand/v2"
	"slices"
	"time"
)

// call is one request on its way through the client. It has no goroutine. It advances
// when a reply arrives, a timer fires, or another call frees a place. It goes through
// three nested steps:
//
//	ask       holds a place at the agent's address, and repeats while it is busy
//	exchange  repeats while there is no reply
//	attempt   holds a place in the window, and sends the MAD once
//
// The client's mutex guards a call from ask until its pipeline takes it back.
type call struct {
	client   *Client
	pipeline *Pipeline
	then     func(Reply, error)
	index    int // among the pipeline's calls under way

	request  Header
	route    Route
	to       Endpoint
	schedule schedule

	ticket
	alarm
	agent, window *gate // the gates in which the call holds a place

	redirections      int
	pause             time.Duration // the latest wait for a busy agent
	attempts          int           // made in this exchange
	open              []uint32      // the TIDs of the attempts that may yet be answered
	firstTID, lastTID uint32
	epoch             int // of the SMP window, at the first attempt

	sending  bool // a plain transport's Send has yet to return
	overdue  bool
	finished bool
	reply    Reply
	err      error
	mad      [Size]byte // the request, and later the reply if it fits
}

// prepare readies a call, new or used, for a request.
func (c *call) prepare(request *Request) (err error) {
	c.route, c.schedule, c.redirections, c.finished = Route{}, c.client.scheduleOf(request), 0, false
	if request.Class == ClassDirectedSMP {
		c.route = request.Route
	}
	if c.to, err = request.To.resolve(request.Class); err != nil {
		return err
	}
	c.request, err = request.encode(&c.mad)
	return err
}

func (c *call) address() address {
	return address{route: c.route, lid: c.to.LID, sa: c.request.Class == ClassSA}
}

func (c *call) ask() {
	c.pause = 0
	c.client.agents.at(c.address()).enter(c, (*call).exchange)
}

func (c *call) exchange(agent *gate) {
	c.agent, c.attempts = agent, 0
	c.attempt()
}

func (c *call) attempt() {
	window := &c.client.others
	if c.request.Class.IsSMP() {
		window = &c.client.smps.gate
	}
	window.enter(c, (*call).post)
}

// post gives the MAD a new TID, since the kernel refuses one that is in flight, and puts
// it in the outbox.
func (c *call) post(window *gate) {
	client := c.client
	c.window = window
	if err := c.pipeline.ended(); err != nil {
		// Finish from the clock. Finishing here would admit the next call, and so recurse once for each
		// queued call.
		client.clock.set(c, 0, func(c *call) { c.finish(err) })
		return
	}
	client.lastTID++
	client.stats.Sent++
	if c.attempts == 0 {
		c.firstTID, c.epoch = client.lastTID, client.smps.epoch
	} else {
		client.stats.Retries++
	}
	c.attempts++
	c.lastTID = client.lastTID
	c.open = append(c.open, client.lastTID)
	client.pending[client.lastTID] = c
	client.outbox.add(client.lastTID)
	if client.outbox.batches != nil {
		c.awaitReply()
	}
}

// packet returns the latest attempt. Its timeout covers the later attempts too, so
// that a late reply still arrives.
func (c *call) packet() Packet {
	return Packet{Peer: c.to, Data: c.mad[:], Timeout: c.schedule.rest(c.attempts - 1)}
}

func (c *call) awaitReply() {
	c.client.clock.set(c, c.schedule.overdue(c.attempts-1), (*call).makeWay)
}

// makeWay gives up the place in the window, so that a dead device does not hold up others.
func (c *call) makeWay() {
	n := c.attempts - 1
	c.client.clock.set(c, c.schedule.wait(n)-c.schedule.overdue(n), (*call).retry)
	c.leaveWindow()
	c.pipeline.waitsLong(c)
}

// retry follows an attempt that got no reply.
func (c *call) retry() {
	if c.attempts > c.schedule.retries {
		c.client.stats.Timeouts++
		c.finish(ErrTimeout)
		return
	}
	c.client.clock.unset(c)
	c.leaveWindow()
	c.attempt()
}

// lost handles the transport's report that the attempt with this TID will get no reply.
func (c *call) lost(tid uint32) {
	delete(c.client.pending, tid)
	c.open = slices.DeleteFunc(c.open, func(open uint32) bool { return open == tid })
	if len(c.open) == 0 && c.queuesAt == nil {
		c.retry()
	}
}

// answered takes the reply to the attempt with this TID. It keeps the reply's bytes
// only if they are longer than one MAD.
func (c *call) answered(tid uint32, header *Header, mad []byte) {
	const maxRedirections = 4
	const firstPause, lastPause = 2 * time.Millisecond, 2 * time.Second // about 2 s in all

	isSMP := c.request.Class.IsSMP()
	switch {
	case !isSMP:
	case tid == c.firstTID:
		c.client.smps.grow()
	default: // the device lives, so the first attempt was lost on the way
		c.client.smps.shrink(c.epoch)
	}
	reply := newReply(header, mad)
	var err error
	switch pause := max(2*c.pause, firstPause); {
	case reply.Status == 0:
	case reply.Status&StatusBusy != 0 && pause <= lastPause:
		// The jitter keeps hosts that started together from returning together.
		c.endExchange()
		c.pause = pause
		c.pipeline.waitsLong(c)
		c.client.clock.set(c, pause/2+rand.N(pause), func(c *call) { c.exchange(c.agent) })
		return
	case reply.Status&StatusRedirect == 0 || isSMP || c.redirections == maxRedirections:
		err = reply.Status
	default:
		var to Endpoint
		if to, err = reply.redirection(); err == nil {
			c.redirect(to)
			return
		}
	}
	if c.reply = reply; len(mad) <= Size {
		c.reply = newReply(header, append(c.mad[:0], mad...))
	}
	c.finish(err)
}

func (c *call) redirect(to Endpoint) {
	c.endExchange()
	c.leaveAgent()
	c.to = to
	c.redirections++
	c.ask()
}

// finish gives back all that the call holds, and hands it to its pipeline.
func (c *call) finish(err error) {
	if c.finished {
		return
	}
	c.endExchange()
	c.leaveAgent()
	c.finished, c.err = true, err
	if !c.sending {
		c.pipeline.takeBack(c)
	}
}

// sent is called when a plain transport's Send returns. The timeout starts here, so time spent in
// Send does not count.
func (c *call) sent(tid uint32) {
	c.sending = false
	switch {
	case c.finished:
		c.pipeline.takeBack(c)
	case tid == c.lastTID && len(c.open) > 0:
		c.awaitReply()
	}
}

func (c *call) endExchange() {
	for _, tid := range c.open {
		delete(c.client.pending, tid)
	}
	c.open = c.open[:0]
	c.client.clock.unset(c)
	c.leaveQueue()
	c.leaveWindow()
}

func (c *call) leaveWindow() {
	if window := c.window; window != nil {
		c.window = nil
		window.leave()
	}
}

func (c *call) leaveAgent() {
	if agent := c.agent; agent != nil {
		c.agent = nil
		c.client.agents.leave(c.address(), agent)
	}
}
