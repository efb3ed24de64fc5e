package pma

import (
	"cmp"
	"slices"
	"sort"
)

// markLookAlikes marks the devices that may have traded LIDs though no counter has
// fallen: each of a pair has a reading that could follow the other's last one.
func markLookAlikes(devices []*device) {
	undecided := map[*device]bool{}
	for _, d := range devices {
		if d.lookAlike = !d.checked && d.isBusy(); d.lookAlike {
			undecided[d] = true
		}
	}
	// Hosts that run one job send alike, but they wait and correct errors differently.
	for _, key := range [...]Counter{PortXmitData, PortXmitWait, PortFECCorrectedSymbolCounter, PortRcvData} {
		if len(undecided) == 0 {
			return
		}
		spans := spansOf(devices, key)
		for _, s := range spans {
			if !undecided[s.device] {
				continue
			}
			if found, sure := s.findMatch(spans); sure {
				s.device.lookAlike = found
				delete(undecided, s.device)
			}
		}
	}
}

// span is the values that one counter of a device's first port ran through between
// the last reading and this one. Look-alikes have spans that overlap.
type span struct {
	device   *device
	from, to uint64
	reach    uint64 // the highest to of this span and those before it
}

// spansOf returns the spans in the order of their starts.
func spansOf(devices []*device, key Counter) []span {
	spans := make([]span, 0, len(devices))
	for _, d := range devices {
		for h, r := range d.readPorts() {
			if (h.present & r.Counters.present).Has(key) {
				spans = append(spans, span{device: d, from: h.last[h.index(key)], to: r.Counters.counts[key]})
			}
			break
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var reach uint64
	for i := range spans {
		reach = max(reach, spans[i].to)
		spans[i].reach = reach
	}
	return spans
}

// findMatch seeks a look-alike among the spans that overlap s, and gives up if they
// are many.
func (s span) findMatch(spans []span) (found, sure bool) {
	const maxTries = 64

	start := sort.Search(len(spans), func(i int) bool { return spans[i].reach >= s.from })
	end := sort.Search(len(spans), func(i int) bool { return spans[i].from > s.to })
	if end-start > maxTries {
		return false, false
	}
	return slices.ContainsFunc(spans[start:max(start, end)], func(other span) bool {
		return other.device != s.device && s.device.couldGive(other.device) && other.device.couldGive(s.device)
	}), true
}

// couldGive reports whether the other's readings may be d's own, since none of them
// is below what d's port of that number held before.
func (d *device) couldGive(other *device) bool {
	for _, r := range other.readPorts() {
		if i, ok := d.find(r.Port.Num); ok && d.ports[i].compare(r).fell != 0 {
			return false
		}
	}
	return true
}

// isBusy reports whether a port has counted more than the MADs of a sweep and a
// look. Those reach all idle hosts alike, so each would else be checked every time.
func (d *device) isBusy() bool {
	const fewMADs, wordsPerMAD = 64, 72

	for h, r := range d.readPorts() {
		for counter := range h.compare(r).rose.All() {
			var idle uint64
			switch {
			case counter == PortXmitData || counter == PortRcvData:
				idle = fewMADs * wordsPerMAD
			case TrafficCounters.Has(counter):
				idle = fewMADs
			}
			if r.Counters.counts[counter]-h.last[h.index(counter)] > idle {
				return true
			}
		}
	}
	return false
}
