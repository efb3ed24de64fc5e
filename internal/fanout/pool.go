package fanout

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// firstGoroutines fills the client's window for SMPs. While replies come
	// quickly, more would only queue there, and make each request cost more.
	firstGoroutines = 64

	// patience is how long jobs may take before goroutines are added.
	patience = 25 * time.Millisecond
	// busyRequests is how many a goroutine makes in that time if nothing holds it up.
	busyRequests = 8
)

// inPool takes steps on few goroutines. It doubles them, up to [Devices], whenever most
// have stayed at one step for a while, and have sent little.
func inPool(steps int, sent func() uint64, step func() bool) {
	var (
		wg       sync.WaitGroup
		finished atomic.Int64
		running  int
		begun    = make(chan struct{}) // closed once no step is left to begin
		noneLeft = sync.OnceFunc(func() { close(begun) })
	)
	defer wg.Wait()
	staff := func(goroutines int) {
		for ; running < goroutines; running++ {
			wg.Go(func() {
				defer noneLeft()
				for step() {
					finished.Add(1)
				}
			})
		}
	}
	most := min(steps, Devices)
	before, review := sent(), time.Tick(patience)
	for staff(min(firstGoroutines, most)); running < most; {
		select {
		case <-begun:
			return
		case <-review:
		}
		now := sent()
		if finished.Swap(0) < int64(running/2) && now-before < uint64(busyRequests*running) {
			staff(min(2*running, most))
		}
		before = now
	}
}
