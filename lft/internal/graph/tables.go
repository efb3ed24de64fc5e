package graph

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Tables holds the output port for each switch and LID. A table may be short, or nil.
type Tables [][]ibmad.PortNum

// Port returns an entry, or [smp.NoRoute] if there is none.
func (t Tables) Port(sw int32, lid ibmad.LID) ibmad.PortNum {
	if int(sw) >= len(t) || int(lid) >= len(t[sw]) {
		return smp.NoRoute
	}
	return t[sw][lid]
}
