//nolint:thelper // the functions given to bubble are tests, not helpers
package endtoend_test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// attempts measures how often a client with the default settings sends a request.
func attempts(t *testing.T) (n int) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, sim.FatTree(1, 2)).suffer(0, 1, lost)
		log := j.fabric.Record()
		j.discover(t.Context())
		n = len(log.Requests())
	})
	return n
}

// A port goes unread only if every attempt at one request is lost. That is too rare to count at
// 1%, so the chance is worked out from the requests of a job and the attempts of a
// request. The next test checks that formula where unread ports are common.
func TestOnePercentLoss(t *testing.T) {
	const loss = 0.01
	topology := sim.FatTree(2048, 64)
	_, requests := requestsOf(t, topology)
	tries := attempts(t)
	chance := float64(requests) * math.Pow(loss, float64(tries))
	t.Logf("%d requests of %d attempts: an unread port in 1 of %.0f jobs", requests, tries, 1/chance)
	if chance >= 1.0/1000 {
		t.Error("that is too often")
	}
	for seed := range uint64(3) {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			j := newJob(t, topology).suffer(seed, loss, lost).run(t.Context())
			j.mustBeWhole()
			stats := j.client.Stats()
			if share := float64(stats.Retries) / float64(stats.Sent); share < 0.7*loss || share > 1.3*loss {
				t.Errorf("%+v: the retries do not match the loss", stats)
			}
		})
	}
}

func TestChanceOfAnUnreadPort(t *testing.T) {
	const loss = 0.4
	tries := attempts(t)
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, sim.FatTree(648, 36)).suffer(1, loss, lost).run(t.Context())
		stats := j.client.Stats()
		want := float64(stats.Sent-stats.Retries) * math.Pow(loss, float64(tries))
		t.Logf("%d requests failed, %.0f expected", stats.Timeouts, want)
		if want < 30 || math.Abs(float64(stats.Timeouts)-want) > 5*math.Sqrt(want) {
			t.Errorf("%+v", stats)
		}
	})
}

func TestHundredDeadHosts(t *testing.T) {
	const dead, limit = 100, 3 * time.Second
	topology := sim.FatTree(2048, 64)
	// run returns how long the job takes if every nth host dies, before or after discovery.
	run := func(t *testing.T, count, stride int, early bool) (took time.Duration) {
		t.Helper()
		synctest.Test(t, func(t *testing.T) {
			j := newJob(t, topology).suffer(0, 0)
			kill := func(now bool) {
				for i := 0; now && i < count; i++ {
					j.fabric.Kill(topology.Nodes[1+i*stride])
				}
			}
			start := time.Now()
			kill(early)
			j.discover(t.Context())
			kill(!early)
			j.sweep(t.Context())
			took = time.Since(start)
			if err := smp.Partial("job", append(j.discovery, j.sweepUnread...)); j.unread() != count || j.fatal != nil {
				t.Errorf("%d unread, want %d: %v, %v", j.unread(), count, err, j.fatal)
			}
			if timeouts := j.client.Stats().Timeouts; timeouts != uint64(count) {
				t.Errorf("%d requests ended in %q, want one for each dead host", timeouts, ibmad.ErrTimeout)
			}
		})
		return took
	}
	healthy := run(t, 0, 0, false)
	for _, c := range []struct {
		name   string
		stride int
		early  bool
	}{
		{"scattered, before discovery", 20, true},
		{"side by side, before discovery", 1, true},
		{"scattered, before the sweep", 20, false},
		{"side by side, before the sweep", 1, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			added := run(t, dead, c.stride, c.early) - healthy
			t.Logf("they add %v to %v", added, healthy)
			if added >= limit {
				t.Errorf("that is not under %v", limit)
			}
		})
	}
}
