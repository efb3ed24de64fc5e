// Package qos sets up quality of service: which virtual lane (VL) each service
// level (SL) takes out of a port, and how the VLs share the link (IBA 7.6).
//
// A [Config] holds [Settings] for each [Class] of port. Make one in Go with
// [NewConfig], or from an opensm.conf with [ReadConfig]. [Read] fetches the
// tables that the ports have, [NewPlan] shows what each would get and what is
// wrong with that, and [Plan.Apply] writes what differs. The tables are those
// that "opensm -Q" builds from the same file.
//
// Which traffic gets which SL is up to OpenSM's QoS policy. [ReadPolicy] reads
// one, and [CheckPolicy] shows what OpenSM would make of it on a subnet.
package qos
