package fanout

import (
	"sync"
	"time"
)

const (
	// firstGoroutines fills the client's window for SMPs. While replies come
	// quickly, more would only queue there, and make each request cost more.
	firstGoroutines = 64

	// patience is how long jobs may take before the pool adds goroutines.
	patience = 25 * time.Millisecond
	// busyRequests is how many a goroutine makes in that time if nothing holds it up.
	busyRequests = 8
)

// Pool runs jobs that may start more jobs, in the order they came. It starts with
// few goroutines, and doubles them, up to [Devices], while slow or dead devices
// hold them up. The zero Pool is ready for use.
type Pool struct {
	// Sent, if set, counts the jobs' requests. It tells long jobs from held-up ones.
	Sent func() uint64

	mu        sync.Mutex
	queue     []func()
	running   int
	doublings int
	finished  int         // jobs, since the watch was set
	sent      uint64      // when it was set
	watch     *time.Timer // set while jobs wait for a goroutine
	wg        sync.WaitGroup
}

// Go queues a job. It never blocks.
func (p *Pool) Go(job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, job)
	p.staff(1)
}

// Busy reports whether a new job would have to wait for a goroutine.
func (p *Pool) Busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running >= firstGoroutines<<p.doublings
}

// Wait returns when no job is queued or running.
func (p *Pool) Wait() { p.wg.Wait() }

// staff starts goroutines for that many jobs, as far as the limit allows.
func (p *Pool) staff(jobs int) {
	limit := firstGoroutines << p.doublings
	for ; jobs > 0 && p.running < limit; jobs-- {
		p.running++
		p.wg.Go(p.work)
	}
	if jobs > 0 && p.watch == nil && limit < Devices {
		p.finished, p.sent, p.watch = 0, p.requests(), time.AfterFunc(patience, p.review)
	}
}

// review doubles the limit if most goroutines are still at the job that they had
// when the watch was set, and are sending little.
func (p *Pool) review() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) > 0 && p.finished < p.running/2 && p.requests()-p.sent < uint64(busyRequests*p.running) {
		p.doublings++
	}
	p.watch = nil
	p.staff(len(p.queue))
}

func (p *Pool) requests() uint64 {
	if p.Sent == nil {
		return 0
	}
	return p.Sent()
}

func (p *Pool) work() {
	for job := p.next(0); job != nil; job = p.next(1) {
		job()
	}
}

// next counts the jobs that the caller has finished, and takes one off the queue.
// If there is none, it retires the caller.
func (p *Pool) next(finished int) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished += finished
	if len(p.queue) == 0 {
		p.running--
		return nil
	}
	job := p.queue[0]
	p.queue[0], p.queue = nil, p.queue[1:]
	return job
}
