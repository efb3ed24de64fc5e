// Package pma reads and clears ports' performance counters (IBA 16.1).
//
// [Sweep] reads every port of a subnet, and [Read] one port. Both choose the
// widest counters that a device has, and give them as [Counters]: a counter that
// the device lacks is absent, and one that has hit its maximum is marked as
// stuck. [Get] reads one attribute as it is on the wire. A [Monitor] sweeps all
// day, and gives totals that only grow, and rates.
//
// Every request travels on the destination's own service level, since a wrong
// one can deadlock some fabrics. See [SLSource], and [Keyed] for a PM_Key.
package pma

//go:generate go run ../internal/codecgen
