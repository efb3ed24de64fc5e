package ibmad

import (
	"context"
	"errors"
	"slices"
)

// Pipeline keeps many requests under way for one goroutine. Each then costs a fraction
// of what [Client.Do] on a goroutine of its own does, and what takes the replies needs no
// locks. The client's retries and limits apply as ever.
//
// A pipeline is not safe for concurrent use, but a client may have any number of them.
type Pipeline struct {
	client             *Client
	added              []*call // not yet handed to the client
	taken              []*call // finished, and about to be reported
	length             int
	running, abandoned bool
	ctx                context.Context // of Run
	wake               chan struct{}   // signals that a call has finished, or that the client has failed

	// The client's mutex guards these.
	underWay, finished []*call
}

// Pipeline returns an empty pipeline. It needs no closing.
func (c *Client) Pipeline() *Pipeline {
	return &Pipeline{client: c, wake: make(chan struct{}, 1)}
}

// Add adds a copy of a request, for [Pipeline.Run] to send. Run calls then exactly once,
// with what [Client.Do] would return. The reply's bytes are good only during that call.
//
// Requests to one address are sent in the order in which they were added. Each takes
// about 600 bytes until it is done, so in a large job let each reply add the next.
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

// Run sends the requests, and calls their functions as the replies come, one at a
// time and on the caller's goroutine. Those may add more. It returns when none is left.
//
// Once ctx ends or the client is closed, each request that is left gets that error.
func (p *Pipeline) Run(ctx context.Context) {
	if p.running { // called by one of the functions
		return
	}
	p.running, p.abandoned, p.ctx = true, false, ctx
	for p.length > 0 {
		if p.trade(); len(p.taken) == 0 {
			p.wait()
		}
		for _, c := range p.taken {
			p.report(c)
		}
		p.taken = p.taken[:0]
	}
	p.running, p.ctx = false, nil
}

// trade hands the client the calls that were added, and takes those that have finished.
func (p *Pipeline) trade() {
	if !p.client.works() {
		p.added, p.taken = p.taken, p.added
		return
	}
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	for _, c := range p.added {
		if c.err != nil {
			p.finished = append(p.finished, c)
			continue
		}
		c.index, p.underWay = len(p.underWay), append(p.underWay, c)
		c.ask()
	}
	p.added = p.added[:0]
	if err := p.ended(); err != nil {
		p.abandon(err)
	}
	p.finished, p.taken = p.taken, p.finished
	drain(p.wake)
}

// wait returns when a call has finished, or there is a reason to end them all.
func (p *Pipeline) wait() {
	done := p.ctx.Done()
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

// ended returns why no more is to be sent, or nil.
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
		if !c.finished {
			c.finish(err)
		}
	}
}

// takeBack takes a call that has finished.
func (p *Pipeline) takeBack(c *call) {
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
