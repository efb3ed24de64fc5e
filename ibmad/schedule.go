package ibmad

import "time"

// forever is the longest wait. Much more would overflow the clock.
const forever = 1 << 62

// growth is each attempt's wait as a multiple of the first attempt's. Further attempts use the last entry.
var growth = [...]float64{1, 1.5, 2.25, 3.375, 5.0625, 7.59375, 11.390625, 17.0859375}

// schedule says how often a request is sent, and how long each attempt waits.
// Attempts count from 0.
type schedule struct {
	first, least time.Duration
	retries      int
}

func (s *settings) scheduleOf(r *Request) schedule {
	retries := s.retries
	if r.MaxAttempts > 0 {
		retries = min(retries, r.MaxAttempts-1)
	}
	return schedule{first: s.timeout, least: r.MinTimeout, retries: retries}
}

// wait returns the time from attempt n to the next.
func (s schedule) wait(n int) time.Duration {
	grown := float64(s.first) * growth[min(n, len(growth)-1)]
	return time.Duration(min(max(grown, float64(s.least)), forever))
}

// overdue returns the time after which attempt n gives up its place in the window.
func (s schedule) overdue(n int) time.Duration {
	// This is far longer than any live device takes, yet short enough to get past many dead ones quickly.
	const most = 50 * time.Millisecond
	return min(s.wait(n)/4, most)
}

// rest returns the time from attempt n until the request is given up on.
func (s schedule) rest(n int) time.Duration {
	var sum float64
	for ; n < min(s.retries, len(growth)); n++ {
		sum += float64(s.wait(n))
	}
	sum += float64(s.wait(n)) * (float64(s.retries-n) + 1)
	return time.Duration(min(sum, forever))
}
