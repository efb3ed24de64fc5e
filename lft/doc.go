// Package lft computes, checks and writes the linear forwarding tables of a
// subnet's switches, so that a routing can be tried offline, proved safe, and
// only then put on the fabric.
//
// [Tables] come from OpenSM's algorithms ([Route]), from one of your own
// ([RouteFunc], [Tables.Set]), from a dump ([Load]) or from the switches ([Read]).
// Whatever their source, [Tables.Check], [Tables.Trace], [Tables.Crossing] and
// [Diff] examine them, [WriteTables] saves them, and [NewPlan] and [Plan.Apply]
// put them on the switches.
package lft
