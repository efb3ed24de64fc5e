package health

import (
	"fmt"
	"time"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// The rates, per second, from which the growth of a counter is a warning.
const (
	// About what a bit error rate of 1e-14 gives on a link of 400 Gb/s.
	maxErrorRate = 10.0 / 3600
	// A lossless fabric discards only in a reroute, or toward a host that has stopped.
	maxDiscardRate = 10
)

// period is a time over which it is known how the counters grew.
type period struct {
	length time.Duration // 0 if it is not known
	growth map[*smp.Port]*pma.Counters
	// broken has the ports whose link is known to have been lost. That has a finding of
	// its own, and explains their link downs and discards.
	broken map[*smp.Port]bool
	// sinceSnapshot is true for the time since Facts.Earlier, in which hosts may have rebooted.
	sinceSnapshot bool
	// stayedUp has the hosts' ports whose adapter is known to have run all the time.
	stayedUp map[*smp.Port]bool
}

// periods returns the times over which the counters can be judged, the longest first.
func (f *Facts) periods() []period {
	run := period{length: f.Interval, growth: map[*smp.Port]*pma.Counters{}, broken: map[*smp.Port]bool{}}
	for _, c := range f.Counters {
		if largest(c.Growth, pma.ErrorCounters) > 0 {
			run.growth[c.Port] = c.Growth
		}
	}
	for _, p := range f.WentDown {
		run.broken[p] = true
	}
	if since, ok := f.sinceEarlier(); ok {
		return []period{since, run}
	}
	return []period{run}
}

// sinceEarlier returns the period from the Earlier facts until now, if both have counters.
func (f *Facts) sinceEarlier() (_ period, ok bool) {
	before := f.Earlier
	if before == nil || len(before.Counters) == 0 || f.checkEarlier() != nil {
		return period{}, false
	}
	since := period{growth: map[*smp.Port]*pma.Counters{}, broken: map[*smp.Port]bool{}, sinceSnapshot: true}
	if f.isLive() && before.isLive() {
		since.length = f.Taken.Sub(before.Taken)
	}
	totals := make(map[*smp.Port]*pma.Counters, len(before.Counters))
	for _, c := range before.Counters {
		if now := samePort(f.Subnet, c.Port); now != nil && c.Total != nil {
			totals[now] = c.Total
			if c.Port.Peer != nil && now.Peer == nil || samePort(f.Subnet, c.Port.Peer) != now.Peer {
				since.broken[now] = true
			}
		}
	}
	for _, c := range f.Counters {
		if first := totals[c.Port]; first != nil && *first != *c.Total {
			since.growth[c.Port] = new(growth(first, c.Total))
		}
	}
	since.stayedUp = f.stayedUp(since.length, totals)
	for _, p := range f.WentDown {
		since.broken[p] = true
	}
	return since, true
}

// seconds returns the time by which to divide a count.
func (p period) seconds() float64 {
	if p.length <= 0 {
		return time.Minute.Seconds() // about as long as ibdiagnet runs
	}
	return max(p.length, time.Second).Seconds() // a few counts in a few milliseconds are no high rate
}

// shown returns the length as a message gives it.
func (p period) shown() time.Duration {
	if p.length > time.Minute {
		return p.length.Round(time.Second)
	}
	return max(p.length.Round(time.Second/10), time.Second/10)
}

func (p period) during() string {
	switch {
	case p.length > 0:
		return fmt.Sprint("in ", p.shown())
	case p.sinceSnapshot:
		return "since the earlier file"
	}
	return "between two readings"
}

func (p period) addLength(figures Figures) {
	if p.length > 0 {
		figures["seconds"] = p.shown().Seconds()
	}
}

// judge returns the worst that the growth of one port's counters says.
func (p period) judge(port *smp.Port) (_ rankedFinding, found bool) {
	grown := p.growth[port]
	if grown == nil || p.broken[port] {
		return rankedFinding{}, false
	}
	rate := func(set pma.CounterSet) float64 { return float64(largest(grown, set)) / p.seconds() }
	rebooted, shown := p.rebooted(port), damage|flaps|refusals|discards
	f := rankedFinding{Finding: Finding{Severity: Warning, Port: port, Advice: mendCable}, rate: rate(damage | flaps)}
	remark := ""
	switch {
	case rate(flaps) > 0 && !rebooted:
		f.Severity = Error
	case rate(damage) >= maxErrorRate:
	case rate(refusals) >= maxErrorRate:
		f.rate = rate(refusals)
		f.Advice = "something sends with a P_Key that this port lacks: compare the job's partition with partitions.conf"
	case rebooted && rate(shown) > 0:
		f.Severity, f.Advice, f.rate = Note, "nothing, if the host was rebooted", rate(shown)
		remark = "; the link is back, as after a reboot"
	case rate(discards) >= maxDiscardRate && port.Peer != nil:
		f.Advice = "what lies beyond this port takes packets too slowly: " +
			"look for a hung host, a slow link or a credit loop there"
	case rate(damage|refusals) > 0:
		f.Severity, f.Advice, f.rate = Note, "nothing, unless they come faster", rate(damage|refusals)
	default:
		return f, false
	}
	f.rate = max(f.rate, rate(discards))
	f.Message, f.Figures = counts(grown, shown, "+")
	f.Message += " " + p.during() + remark
	p.addLength(f.Figures)
	named := map[string]pma.CounterSet{"errors": damage, "link_downs": flaps, "refusals": refusals, "discards": discards}
	for name, set := range named {
		if rate(set) > 0 {
			f.Figures[name+"_per_second"] = rate(set)
		}
	}
	return f, true
}

// growth returns by how much the counters have grown from one reading to another.
func growth(first, second *pma.Counters) (grown pma.Counters) {
	for counter, now := range second.All() {
		before, known := first.Get(counter)
		switch {
		case !known:
		case now.Count >= before.Count && (now.Invalid || !before.Invalid):
			grown.Put(counter, pma.Value{Count: now.Count - before.Count})
		case now.Stuck || now.Invalid || before.Invalid: // the two counts are of different forms of the counter
			grown.Put(counter, pma.Value{})
		default: // it was cleared, and all of it is new
			grown.Put(counter, pma.Value{Count: now.Count})
		}
	}
	return grown
}
