// Package capture lets you see the packets. [Record] wraps any
// [ibmad.Transport] and writes what goes through it to a pcap file that
// Wireshark opens. [ReadMADs] reads such files, and those of ibdump and
// Wireshark. [ReadPackets] gives their packets as gopacket layers: [ERF], [LRH], [GRH],
// [BTH], [DETH] and [MAD].
//
// M_Keys, SM_Keys and the like are set to zero in what is recorded, so a capture
// can go with a bug report. It still shows the subnet's GUIDs and names.
package capture

//go:generate go run ../../internal/codecgen
