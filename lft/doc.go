// Package lft computes, checks and writes the linear forwarding tables of a
// subnet's switches, so that a routing can be tried offline, proved safe, and
// only then put on the fabric.
//
// [Tables] come from [Route], by our own engine ([WithAuto]) or one of OpenSM's;
// from a routing of your own ([RouteFunc], [Tables.Set]); from a dump ([Load]); or
// from the switches ([Read]). Whatever their source, [Tables.Check], [Tables.Trace],
// [Tables.Crossing], [Tables.Congestion] and [Diff] examine them, [WriteTables]
// saves them, and [NewPlan] and [Plan.Apply] put them on the switches.
// [Follow] keeps the routing file of a running OpenSM right as the subnet changes.
// [ReadMulticast] and [WithMulticast] read and check multicast tables.
package lft
