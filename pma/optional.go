package pma

import "github.com/ibkit/ibkit/ibmad"

// PortOpRcvCounters counts what a port received with one opcode (IBA 16.1.4.3).
//
//ib:wire size=12 id=0x0017
type PortOpRcvCounters struct {
	OpCode        uint8         `ib:"0,8"`
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	PortOpRcvPkts uint32        `ib:"32,32"`
	PortOpRcvData uint32        `ib:"64,32"` // 4-byte words
}

// PortFlowCtlCounters counts a port's flow control packets (IBA 16.1.4.4).
//
//ib:wire size=12 id=0x0018
type PortFlowCtlCounters struct {
	PortSelect       ibmad.PortNum `ib:"8,8"`
	CounterSelect    uint16        `ib:"16,16"`
	PortXmitFlowPkts uint32        `ib:"32,32"`
	PortRcvFlowPkts  uint32        `ib:"64,32"`
	reserved         [1]byte
}

// PortVLOpPackets counts the packets received with one opcode, by VL (IBA 16.1.4.5).
//
//ib:wire size=36 id=0x0019
type PortVLOpPackets struct {
	OpCode        uint8         `ib:"0,8"`
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	ByVL          [16]uint16    `ib:"32,256"`
}

// PortVLOpData counts the data received with one opcode, by VL (IBA 16.1.4.6).
//
//ib:wire size=68 id=0x001a
type PortVLOpData struct {
	OpCode        uint8         `ib:"0,8"`
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	ByVL          [16]uint32    `ib:"32,512"` // 4-byte words
}

// PortVLXmitFlowCtlUpdateErrors counts missed flow control updates, by VL
// (IBA 16.1.4.7). Each counter sticks at 3.
//
//ib:wire size=8 id=0x001b
type PortVLXmitFlowCtlUpdateErrors struct {
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	ByVL          [16]uint8     `ib:"32,32"`
	reserved      [1]byte
}

// PortVLXmitWaitCounters counts the ticks in which a port had data to send and sent
// none, by VL (IBA 16.1.4.8).
//
//ib:wire size=36 id=0x001c
type PortVLXmitWaitCounters struct {
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	ByVL          [16]uint16    `ib:"32,256"`
	reserved      [1]byte
}

// SwPortVLCongestion counts the packets that a switch discarded because of
// congestion, by VL (IBA 16.1.4.9).
//
//ib:wire size=36 id=0x0030
type SwPortVLCongestion struct {
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	ByVL          [16]uint16    `ib:"32,256"`
	reserved      [1]byte
}

// PortRcvConCtrl counts the packets received with a forward or a backward
// congestion notice (IBA annex A10).
//
//ib:wire size=12 id=0x0031
type PortRcvConCtrl struct {
	PortSelect     ibmad.PortNum `ib:"8,8"`
	CounterSelect  uint16        `ib:"16,16"`
	PortPktRcvFECN uint32        `ib:"32,32"`
	PortPktRcvBECN uint32        `ib:"64,32"`
	reserved       [1]byte
}

// PortSLRcvFECN counts forward congestion notices, by SL (IBA annex A10).
//
//ib:wire size=68 id=0x0032
type PortSLRcvFECN struct {
	PortSelect    ibmad.PortNum        `ib:"8,8"`
	CounterSelect uint16               `ib:"16,16"`
	BySL          [ibmad.NumSLs]uint32 `ib:"32,512"`
	reserved      [1]byte
}

// PortSLRcvBECN counts backward congestion notices, by SL (IBA annex A10).
//
//ib:wire size=68 id=0x0033
type PortSLRcvBECN struct {
	PortSelect    ibmad.PortNum        `ib:"8,8"`
	CounterSelect uint16               `ib:"16,16"`
	BySL          [ibmad.NumSLs]uint32 `ib:"32,512"`
	reserved      [1]byte
}

// PortXmitConCtrl counts the time for which a port was congested (IBA annex A10).
//
//ib:wire size=8 id=0x0034
type PortXmitConCtrl struct {
	PortSelect       ibmad.PortNum `ib:"8,8"`
	CounterSelect    uint16        `ib:"16,16"`
	PortXmitTimeCong uint32        `ib:"32,32"`
	reserved         [1]byte
}

// PortVLXmitTimeCong counts the time for which each data VL was congested
// (IBA annex A10).
//
//ib:wire size=64 id=0x0035
type PortVLXmitTimeCong struct {
	PortSelect    ibmad.PortNum `ib:"8,8"`
	CounterSelect uint16        `ib:"16,16"`
	ByVL          [15]uint32    `ib:"32,480"`
	reserved      [1]byte
}

// PortXmitDataSL counts the data sent, by SL (IBA annex A13).
//
//ib:wire size=68 id=0x0036
type PortXmitDataSL struct {
	PortSelect    ibmad.PortNum        `ib:"8,8"`
	CounterSelect uint16               `ib:"16,16"`
	BySL          [ibmad.NumSLs]uint32 `ib:"32,512"` // 4-byte words
	reserved      [1]byte
}

// PortRcvDataSL counts the data received, by SL (IBA annex A13).
//
//ib:wire size=68 id=0x0037
type PortRcvDataSL struct {
	PortSelect    ibmad.PortNum        `ib:"8,8"`
	CounterSelect uint16               `ib:"16,16"`
	BySL          [ibmad.NumSLs]uint32 `ib:"32,512"` // 4-byte words
	reserved      [1]byte
}
