package pma

import (
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/ibkit/ibkit/smp"
)

// ErrGone means that a port has left the subnet: its cable was pulled, or its node
// switched off. A port behind a node that does not answer is not gone, and is not forgotten.
var ErrGone = errors.New("no longer in the subnet")

// Accuracy says how far a [Total] can be trusted.
type Accuracy uint8

const (
	// Exact means that there is no sign of a lost count. A clear goes unnoticed if
	// every counter of the port has reached its old value again by the next sweep.
	Exact Accuracy = iota
	// LowerBound means that counts were lost, or may have been: the counter has been
	// stuck, the port was reset, or it went unread for long enough to hide a reset.
	// A total is also a lower bound while the port gives its other counters but not
	// this one.
	LowerBound
	// Uncertain means that the total may hold counts that were not the port's own: a
	// counter fell as the port got another LID, or fell to more than a reset explains.
	Uncertain
)

// String returns "exact", "lower bound" or "uncertain".
func (a Accuracy) String() string {
	return [...]string{"exact", "lower bound", "uncertain"}[min(a, Uncertain)]
}

// Total is one counter as a [Monitor] has added it up over its sweeps. Unlike a
// [Value], it gives PortXmitData and PortRcvData in bytes.
type Total struct {
	// Count starts at what the counter held when it was first read, and never falls.
	Count    uint64
	Accuracy Accuracy
	// Stuck means that the counter is at its maximum now, and counts nothing.
	Stuck bool
	// Invalid means that the counter's 64-bit form is just under 2^64 now: see [Value].
	Invalid bool

	// Rate is the growth per second between the last two readings. HasRate is false
	// if that is not known: in the first sweep, if the port was not read, and if
	// the counter is stuck, was reset, or rose by more than the link can carry.
	Rate    float64
	HasRate bool
}

// PortTotals is one port in a [Snapshot].
type PortTotals struct {
	// Port is the port as it was last seen. Peer is the other end of its cable, or of
	// the last cable that it had; it is nil if that end never answered.
	Port, Peer *smp.Port

	// State is as of the last discovery, and zero if that could not read the port. Link is
	// zero while the port is down, and is degraded if it differs from BestLink.
	State          smp.PortState
	Link, BestLink smp.Link

	Time   time.Time // of the last reading that was accepted
	Err    error     // why this sweep has none; the totals are then those of Time
	Resets uint64    // how many readings have shown a fall

	// Flaps is how often the link has gone down since the monitor first saw it, as its
	// LinkDownedCounter, the notices or the discoveries have shown, whichever saw most.
	Flaps uint64

	followed                                         CounterSet // has an entry in totals for each
	present, stuck, invalid, rated, lower, uncertain CounterSet
	totals                                           []tally

	stalled      float64 // seconds
	stalledTicks uint64  // how much of PortXmitWait's total is in stalled
}

type tally struct {
	count uint64
	rate  float64
}

// Get returns a counter's total, and false if the port never gave that counter.
func (p *PortTotals) Get(counter Counter) (Total, bool) {
	if !p.present.Has(counter) {
		return Total{}, false
	}
	kept := p.totals[p.index(counter)]
	t := Total{
		Count: kept.count, Stuck: p.stuck.Has(counter), Invalid: p.invalid.Has(counter), HasRate: p.rated.Has(counter),
	}
	if t.HasRate {
		t.Rate = kept.rate
	}
	if counter == PortXmitData || counter == PortRcvData {
		const bytesPerWord = 4
		t.Count, t.Rate = bytesPerWord*min(t.Count, math.MaxUint64/bytesPerWord), bytesPerWord*t.Rate
	}
	t.Accuracy = p.accuracyOf(SetOf(counter))
	return t, true
}

// Accuracy returns the accuracy of the port's least accurate total.
func (p *PortTotals) Accuracy() Accuracy { return p.accuracyOf(p.present) }

func (p *PortTotals) accuracyOf(set CounterSet) Accuracy {
	switch {
	case p.uncertain&set != 0:
		return Uncertain
	case p.lower&set != 0:
		return LowerBound
	}
	return Exact
}

// Stuck returns the counters that are at their maximum now.
func (p *PortTotals) Stuck() CounterSet { return p.stuck }

// Invalid returns the counters whose 64-bit form is just under 2^64 now: see [Value].
func (p *PortTotals) Invalid() CounterSet { return p.invalid }

// All yields the totals of the counters that the port has given, in order, zeros too.
func (p *PortTotals) All() iter.Seq2[Counter, Total] {
	return func(yield func(Counter, Total) bool) {
		for counter := range p.present.All() {
			if t, _ := p.Get(counter); !yield(counter, t) {
				return
			}
		}
	}
}

// Stalled returns the total of PortXmitWait in seconds: the time for which the port had
// data to send and could not. It reports false if the port lacks the counter, or has
// waited and its [Tick] is not known. Each tick is timed at the speed that the link had
// when the monitor read it.
func (p *PortTotals) Stalled() (seconds float64, known bool) {
	wait, ok := p.Get(PortXmitWait)
	return p.stalled, ok && (wait.Count == 0 || p.stalledTicks > 0)
}

func (p *PortTotals) index(counter Counter) int {
	return bits.OnesCount64(uint64(p.followed) & (1<<counter - 1))
}

// history is all that a monitor keeps of one port.
type history struct {
	PortTotals
	last   []uint64   // what the counters held at Time, like totals
	recent CounterSet // those that the reading at Time had
	missed bool       // a later sweep had no reading of the port
	moved  bool       // its LID has changed, perhaps even before the reading at Time
	downs  [numWitnesses]uint64
}

// The ways to learn that a link has gone down. They may all see the same event.
const (
	byCounter = iota
	byDiscoveries
	byNotices
	numWitnesses
)

func newHistory(followed CounterSet) *history {
	n := bits.OnesCount64(uint64(followed))
	return &history{PortTotals: PortTotals{followed: followed, totals: make([]tally, n)}, last: make([]uint64, n)}
}

// report returns a copy that the history does not change.
func (h *history) report() PortTotals {
	p := h.PortTotals
	p.Flaps = slices.Max(h.downs[:])
	p.lower |= h.lapsed() // until they are read again
	if h.moved {
		p.uncertain = p.present // until the next reading at the new LID
	}
	return p
}

// lapsed returns the counters that the port once gave, and its last reading lacked.
func (h *history) lapsed() CounterSet { return h.present &^ h.recent }

// movement is how a reading differs from the one before.
type movement struct {
	rose, fell CounterSet
	impossible CounterSet // more than the link can have counted since, or since a reset
}

// saysNothing reports whether a counter only seems to have fallen. That happens when
// its wide form has failed or was cleared, and its narrow form is stuck or does not
// exist.
func (h *history) saysNothing(r *Reading, counter Counter) bool {
	v, _ := r.Counters.Get(counter)
	return v.Count < h.last[h.index(counter)] && (v.Stuck || v.Invalid && v.Count == 0)
}

func (h *history) compare(r *Reading) (m movement) {
	words := h.mostWords(r.Time)
	for counter := range (r.Counters.present & h.present).All() {
		now, last, bit := r.Counters.counts[counter], h.last[h.index(counter)], CounterSet(1)<<counter
		switch {
		case now == last || h.saysNothing(r, counter):
			continue
		case now < last:
			m.fell |= bit
		default:
			m.rose, now = m.rose|bit, now-last
		}
		// Nothing is counted more often than once for each bit.
		if float64(now) > 32*words || TrafficCounters.Has(counter) && float64(now) > words {
			m.impossible |= bit
		}
	}
	return m
}

// mostWords returns an upper bound on the 4-byte words that the link can have
// carried since the last reading. The margins are for nominal rates, and for
// replies that were held up.
func (h *history) mostWords(now time.Time) float64 {
	const faster, longer = 1.25, 3 * time.Second

	gbps := h.BestLink.Gbps()
	if gbps == 0 {
		gbps = smp.Link{Width: smp.Width12x, Speed: smp.XDR}.Gbps()
	}
	return faster * gbps * 1e9 / 32 * (now.Sub(h.Time) + longer).Seconds()
}

// isOdd reports whether a reading is the first after a missed one or at a new LID, has new
// errors, or cannot follow from the one before.
func (h *history) isOdd(r *Reading) bool {
	m := h.compare(r)
	return h.missed || h.moved || m.fell|m.impossible|m.rose&ErrorCounters&^SetOf(PortXmitWait) != 0
}

// isBusy reports whether the port has carried more than the MADs of a sweep and a
// discovery. Its readings may then resemble those of another busy port.
func (h *history) isBusy(r *Reading) bool {
	const fewMADs, wordsPerMAD = 64, 72

	for counter := range (h.compare(r).rose & dataAndPackets).All() {
		idle := uint64(fewMADs)
		if counter == PortXmitData || counter == PortRcvData {
			idle *= wordsPerMAD
		}
		if r.Counters.counts[counter]-h.last[h.index(counter)] > idle {
			return true
		}
	}
	return false
}

// add adds a reading to the totals. The reading must be known to be the port's own.
func (h *history) add(r *Reading) {
	m, c := h.compare(r), &r.Counters
	seconds := r.Time.Sub(h.Time).Seconds()

	// A fall is a reset, unless the value before it was another port's.
	foreign := m.fell & m.impossible
	if h.moved {
		foreign = m.fell
	}
	h.totals = slices.Clone(h.totals) // snapshots share the old ones
	for counter := range c.present.All() {
		i, now := h.index(counter), c.counts[counter]
		t, grown := &h.totals[i], now
		switch {
		case h.saysNothing(r, counter):
			continue
		case foreign.Has(counter):
			grown = 0
		case m.impossible.Has(counter): // it was set, or is back from a false zero
			grown -= min(now, t.count)
		case !m.fell.Has(counter):
			grown -= h.last[i]
		}
		t.count, t.rate = t.count+min(grown, math.MaxUint64-t.count), float64(grown)/seconds
		h.last[i] = now
		if counter == LinkDownedCounter && h.present.Has(counter) && !m.impossible.Has(counter) {
			h.downs[byCounter] += grown
		}
	}

	if r.Tick > 0 {
		ticks := h.totals[h.index(PortXmitWait)].count
		h.stalled += float64(ticks-h.stalledTicks) * float64(r.Tick)
		h.stalledTicks = ticks
	}

	h.uncertain |= foreign
	h.lower |= c.stuck | c.invalid
	// A clear shows only in counters that have not reached their old values again, so one fall makes
	// every total a lower bound.
	if m.fell != 0 || h.moved || h.missed && !h.outlasts(r) {
		h.lower |= h.present
	}
	if m.fell != 0 {
		h.Resets++
	}
	h.rated = c.present & h.recent &^ (c.stuck | h.stuck | c.invalid | h.invalid | m.fell | m.impossible)
	if h.moved || seconds <= 0 {
		h.rated = 0
	}
	h.stuck = h.stuck&^c.present | c.stuck
	h.invalid = h.invalid&^c.present | c.invalid
	h.present, h.recent = h.present|c.present, c.present
	h.Time, h.Err, h.missed, h.moved = r.Time, nil, false, false
}

// outlasts reports whether the port holds more than it can have counted since the
// last reading, which proves that its node has not been restarted.
func (h *history) outlasts(r *Reading) bool {
	return float64(max(r.Counters.counts[PortXmitData], r.Counters.counts[PortRcvData])) > h.mostWords(r.Time)
}

// miss notes a sweep that has no reading of the port.
func (h *history) miss(why error) { h.Err, h.rated, h.missed = why, 0, true }

// cleared notes that the monitor has cleared some counters itself.
func (h *history) cleared(set CounterSet) {
	for counter := range set.All() {
		h.last[h.index(counter)] = 0
	}
}
