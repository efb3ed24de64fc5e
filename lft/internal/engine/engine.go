// Package engine computes forwarding tables. Each engine is a type whose Route method
// returns a table for each switch, with an entry for each LID. No result depends on
// the number of CPUs. One suite in package lft runs every engine on every shape.
package engine

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// newTable returns a switch's table with only the LIDs that it delivers itself.
func newTable(g *graph.Graph, sw int32) []ibmad.PortNum {
	table, v := make([]ibmad.PortNum, int(g.Subnet.MaxLID())+1), &g.Switches[sw]
	graph.Fill(table, smp.NoRoute)
	for _, e := range v.Attached() {
		graph.Fill(table[e.Base:][:e.LIDs], e.Exit)
	}
	if v.Self.LIDs > 0 {
		graph.Fill(table[v.Self.Base:][:v.Self.LIDs], 0)
	}
	return table
}
