package pma

import (
	"cmp"
	"slices"
)

// likeness is a device with a key to sort it by: what its first port has sent.
type likeness struct {
	device *device

	sentBefore, sent uint64 // PortXmitData, at the last reading and now
	mostSent         uint64 // by this one and all before it in the order of sentBefore
}

// markLookAlikes marks the devices that may have traded LIDs though no counter has
// fallen: each of a pair has a reading that could follow the other's last one.
func markLookAlikes(devices []*device) {
	all := make([]likeness, 0, len(devices))
	for _, d := range devices {
		d.lookAlike = false
		for h, r := range d.readPorts() {
			if h.present.Has(PortXmitData) {
				all = append(all, likeness{device: d, sentBefore: h.last[h.index(PortXmitData)], sent: r.Counters.counts[PortXmitData]})
			}
			break
		}
	}
	slices.SortFunc(all, func(a, b likeness) int { return cmp.Compare(a.sentBefore, b.sentBefore) })
	var most uint64
	for i := range all {
		most = max(most, all[i].sent)
		all[i].mostSent = most
	}
	for i := range all {
		if l := &all[i]; !l.device.checked && l.device.isBusy() {
			l.device.lookAlike = l.hasMatch(all)
		}
	}
}

// hasMatch searches only those whose PortXmitData ran through some of the same values.
func (l *likeness) hasMatch(sorted []likeness) bool {
	// Past this, to check the LID is cheaper than to go on.
	const maxTries = 256

	end, _ := slices.BinarySearchFunc(sorted, l.sent, func(other likeness, sent uint64) int {
		return cmp.Or(cmp.Compare(other.sentBefore, sent), -1)
	})
	for i := end - 1; i >= 0 && sorted[i].mostSent >= l.sentBefore; i-- {
		other := &sorted[i]
		if end-i > maxTries || other != l && l.device.couldGive(other.device) && other.device.couldGive(l.device) {
			return true
		}
	}
	return false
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
