// Package engine computes forwarding tables. Each engine is a file with a type
// that implements [Engine]; one suite in package lft runs them all on every shape.
package engine

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Engine is a routing algorithm.
type Engine interface {
	// Route returns a table for each switch, with an entry for each LID. The
	// result does not depend on the number of CPUs.
	Route(g *graph.Graph) graph.Tables
}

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
