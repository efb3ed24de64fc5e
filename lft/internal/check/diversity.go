package check

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Diversity has the fields of lft.Diversity.
type Diversity struct {
	Port                                     *smp.Port
	Fewest, Most, SharedSwitch, SharedSystem int
}

// diversityWalk holds the paths from one switch to the LIDs of one port.
type diversityWalk struct {
	links    []int32   // the backing array of paths
	paths    [][]int32 // the different ones, as ports
	switches []int32   // that all of them pass
	systems  []int32   // likewise
}

// measureDiversity records how the paths to dest's LIDs differ. All of them must
// arrive.
func (w *walker) measureDiversity(dest graph.EndPort) {
	d, result := &w.diversity, Diversity{Port: dest.Port, Fewest: int(dest.LIDs)}
	for _, start := range w.starts {
		if start.sw == dest.Home {
			continue
		}
		w.comparePaths(start.sw, dest)
		result.Fewest, result.Most = min(result.Fewest, len(d.paths)), max(result.Most, len(d.paths))
		if len(d.switches) > 0 {
			result.SharedSwitch += len(start.sources)
		}
		if len(d.systems) > 0 {
			result.SharedSystem += len(start.sources)
		}
	}
	if result.Most > 0 {
		w.result.Diversity = append(w.result.Diversity, result)
	}
}

// comparePaths lists the switches and systems on the first path, but for those at
// its ends, and strikes out the ones that a later path avoids.
func (w *walker) comparePaths(from int32, dest graph.EndPort) {
	d := &w.diversity
	d.links, d.paths, d.switches, d.systems = d.links[:0], d.paths[:0], d.switches[:0], d.systems[:0]
	for offset := range ibmad.LID(dest.LIDs) {
		start := len(d.links)
		for sw := from; w.g.Next(sw, w.entry(sw, dest.Base+offset)) != graph.NoSwitch; {
			link := w.g.Switches[sw].First + int32(w.entry(sw, dest.Base+offset))
			d.links, sw = append(d.links, link), w.g.Peer[link]
			if offset == 0 && sw != dest.Home {
				d.switches = append(d.switches, sw)
			}
			if system := w.systems[sw]; offset == 0 && system != w.systems[from] && system != w.systems[dest.Home] {
				d.systems = append(d.systems, system)
			}
		}
		path := d.links[start:]
		if slices.ContainsFunc(d.paths, func(other []int32) bool { return slices.Equal(path, other) }) {
			continue
		}
		d.paths = append(d.paths, path)
		if offset == 0 {
			continue
		}
		d.switches = slices.DeleteFunc(d.switches, func(sw int32) bool {
			return !slices.ContainsFunc(path, func(link int32) bool { return w.g.Peer[link] == sw })
		})
		d.systems = slices.DeleteFunc(d.systems, func(system int32) bool {
			return !slices.ContainsFunc(path, func(link int32) bool { return w.systems[w.g.Peer[link]] == system })
		})
	}
}
