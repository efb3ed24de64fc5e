package lft

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// diversityWalk finds what all the paths of a pair have in common. Each path has
// a serial number, and a switch or system holds the number of the last path of
// the unbroken run, from the pair's first, that passed it.
type diversityWalk struct {
	serial            int64
	switches, systems []int64
	prints            []uint64
}

// measureDiversity needs all paths to dest to arrive.
func (w *walker) measureDiversity(dest endpoint) {
	d := &w.diversity
	if d.switches == nil {
		d.switches, d.systems = make([]int64, len(w.rows)), make([]int64, len(w.rows))
	}
	result := Diversity{Port: dest.port, Fewest: int(dest.lids)}
	for _, start := range w.starts {
		if start.sw == dest.home {
			continue
		}
		d.prints = d.prints[:0]
		var sameSwitch, sameSystem bool
		for offset := range ibmad.LID(dest.lids) {
			sameSwitch, sameSystem = w.comparePath(start.sw, dest, offset)
		}
		result.Fewest, result.Most = min(result.Fewest, len(d.prints)), max(result.Most, len(d.prints))
		if sameSwitch {
			result.SharedSwitch += len(start.sources)
		}
		if sameSystem {
			result.SharedSystem += len(start.sources)
		}
	}
	if result.Most > 0 {
		w.result.Diversity = append(w.result.Diversity, result)
	}
}

// comparePath walks one path of a pair, and reports whether it shares a switch
// or a system with all those at lower offsets.
func (w *walker) comparePath(from int32, dest endpoint, offset ibmad.LID) (sameSwitch, sameSystem bool) {
	d := &w.diversity
	d.serial++
	extend := func(run *int64) bool {
		if offset == 0 || *run == d.serial-1 {
			*run = d.serial
		}
		return *run == d.serial
	}
	var fingerprint uint64
	for sw := from; sw != dest.home; {
		link := w.g.switches[sw].first + int32(w.entry(sw, dest.base+offset))
		fingerprint = (fingerprint + uint64(link) + 1) * 0x9e3779b97f4a7c15
		fingerprint ^= fingerprint >> 32
		if sw = w.g.beyond[link]; sw != dest.home && extend(&d.switches[sw]) {
			sameSwitch = true
		}
		if system := w.systems[sw]; system != w.systems[from] && system != w.systems[dest.home] && extend(&d.systems[system]) {
			sameSystem = true
		}
	}
	if !slices.Contains(d.prints, fingerprint) {
		d.prints = append(d.prints, fingerprint)
	}
	return sameSwitch, sameSystem
}
