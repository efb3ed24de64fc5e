package fanout

import "sync"

// Pool runs jobs that may start more jobs, in the order they came, on at most
// [Devices] goroutines. The zero Pool is ready for use.
type Pool struct {
	mu      sync.Mutex
	queue   []func()
	running int
	wg      sync.WaitGroup
}

// Go queues a job. It never blocks.
func (p *Pool) Go(job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, job)
	if p.running < Devices {
		p.running++
		p.wg.Go(p.work)
	}
}

// Wait returns when no job is queued or running.
func (p *Pool) Wait() { p.wg.Wait() }

func (p *Pool) work() {
	for job := p.next(); job != nil; job = p.next() {
		job()
	}
}

// next takes a job off the queue. If there is none, it retires the caller.
func (p *Pool) next() func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		p.running--
		return nil
	}
	job := p.queue[0]
	p.queue[0], p.queue = nil, p.queue[1:]
	return job
}
