package ibmad

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Pipeline keeps many requests under way for one goroutine. A request costs a fraction of
// a [Client.Do] on its own goroutine, and the code that handles the replies needs no
// locks. The client's retries and limits still apply.
//
// A pipeline is not safe for concurrent use, but a client may have any number of them.
type Pipeline struct {
	client    *Client
	added     []*call // not yet handed to the client
	taken     []*call // finished, and reported up to next
	next      int
	length    int
	late      int // a copy of overdue, made by the latest call of trade
	running   bool
	abandoned bool          // this run has ended its calls
	wake      chan struct{} // signals that a call has finished, or become overdue

	// The client's mutex guards these.
	ctx                context.Context // of the run
	underWay, finished []*call
	overdue            int // of those under way
}

// Pipeline returns an empty pipeline. It needs no closing.
func (c *Client) Pipeline() *Pipeline {
	return &Pipeline{client: c, wake: make(chan struct{}, 1)}
}

// Add adds a copy of a request, for [Pipeline.Run] to send. Run calls then exactly once,
// with what [Client.Do] would return. The reply's bytes are valid only during that call.
//
// Requests can arrive out of order, because two are in flight to one address and a lost
// one is sent again. If a request depends on another, add it only after the other has
// been answered.
func (p *Pipeline) Add(request *Request, then func(Reply, error)) {
	c, err := p.newCall(request)
	c.pipeline, c.then, c.err = p, then, err
	p.added = append(p.added, c)
	p.length++
}

func (p *Pipeline) newCall(request *Request) (*call, error) {
	switch {
	case !p.client.works():
		return new(call), errNoTransport
	case request == nil:
		return new(call), errors.New("the request is nil")
	}
	c, _ := p.client.calls.Get().(*call)
	return c, c.prepare(request)
}

// Len returns how many requests have been added, and not yet been reported.
func (p *Pipeline) Len() int { return p.length }

// Run sends the requests, and calls their functions as the replies come, one at a time
// and on the caller's goroutine. Those functions may add more requests. Run returns
// when no request is left. If one of the functions calls Run, that call does nothing.
//
// Once ctx ends or the client is closed, each request that is left gets that error.
func (p *Pipeline) Run(ctx context.Context) { p.Feed(ctx, 0, nil) }

// Feed is [Pipeline.Run] for a job that is too large to add at once. While fewer than n
// requests are under way, it calls more, which adds requests, or returns false if it has
// none at the moment. Overdue requests do not count towards n, so dead devices do not
// hold up the job.
func (p *Pipeline) Feed(ctx context.Context, n int, more func() bool) {
	if p.running {
		return
	}
	p.running, p.abandoned = true, false
	defer func() { p.running = false }()
	for {
		for p.next < len(p.taken) {
			p.next++
			p.report(p.taken[p.next-1])
		}
		p.taken, p.next = p.taken[:0], 0
		for has := more != nil && !p.abandoned; has && p.length-p.late < n; {
			has = more()
		}
		if p.length == 0 {
			p.ctx = nil
			return
		}
		late := p.late
		if p.trade(ctx); len(p.taken) == 0 && p.late == late {
			p.wait(ctx)
		}
	}
}

// trade hands the client the calls that were added, and takes those that have finished.
func (p *Pipeline) trade(ctx context.Context) {
	if !p.client.works() {
		p.added, p.taken, p.abandoned = p.taken, p.added, true
		return
	}
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	p.ctx = ctx
	ended := p.ended()
	for _, c := range p.added {
		if c.err = cmp.Or(c.err, ended); c.err != nil {
			p.finished = append(p.finished, c)
			continue
		}
		c.index, p.underWay = len(p.underWay), append(p.underWay, c)
		c.ask()
	}
	p.added = p.added[:0]
	if ended != nil {
		p.abandon(ended)
	}
	p.finished, p.taken, p.late = p.taken, p.finished, p.overdue
	drain(p.wake)
}

func (p *Pipeline) wait(ctx context.Context) {
	done := ctx.Done()
	if p.abandoned { // what is left is in a transport's Send
		done = nil
	}
	select {
	case <-p.wake:
	case <-done:
	}
}

func (p *Pipeline) report(c *call) {
	p.length--
	if c.then != nil {
		c.then(c.reply, c.err)
	}
	c.pipeline, c.then, c.reply = nil, nil, Reply{}
	if c.client != nil {
		c.client.calls.Put(c)
	}
}

// The callers of the methods below hold the client's mutex.

// ended returns the error that stops the pipeline from sending, or nil.
func (p *Pipeline) ended() error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	return p.client.err
}

// abandon finishes all calls.
func (p *Pipeline) abandon(err error) {
	p.abandoned = true
	for _, c := range slices.Clone(p.underWay) {
		c.finish(err)
	}
}

// waitsLong notes that a call is not going to finish soon.
func (p *Pipeline) waitsLong(c *call) {
	if !c.overdue {
		c.overdue = true
		p.overdue++
		signal(p.wake)
	}
}

// takeBack takes a call that has finished.
func (p *Pipeline) takeBack(c *call) {
	if c.overdue {
		c.overdue = false
		p.overdue--
	}
	last := p.underWay[len(p.underWay)-1]
	last.index, p.underWay[c.index] = c.index, last
	p.underWay = p.underWay[:len(p.underWay)-1]
	if p.finished = append(p.finished, c); len(p.finished) == 1 {
		signal(p.wake)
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
