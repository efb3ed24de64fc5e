package check

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// addWaitsFor adds the waits, on one VL, of the paths from all sources to a LID that no port of the graph has.
func (w *walker) addWaitsFor(lid ibmad.LID) {
	seen := make([]bool, len(w.switches))
	for _, start := range w.starts {
		for sw := start.sw; sw != graph.NoSwitch && !seen[sw]; {
			port := w.rows.Port(sw, lid)
			next := w.g.Next(sw, port)
			if next != graph.NoSwitch {
				if onward := w.rows.Port(next, lid); w.g.Next(next, onward) != graph.NoSwitch {
					w.waits.Add(w.switches[sw].first+int32(port), int32(onward))
				}
			}
			seen[sw], sw = true, next
		}
	}
}
