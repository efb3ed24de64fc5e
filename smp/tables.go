package smp

import "github.com/ibkit/ibkit/ibmad"

// LIDsPerLFTBlock is the number of entries in an [LFTBlock].
const LIDsPerLFTBlock = 64

// NoRoute is the entry of a forwarding table for a LID that the switch drops.
const NoRoute ibmad.PortNum = 255

// LFTBlock is one block of a switch's linear forwarding table: the output port
// for each of 64 LIDs (IBA 14.2.5.10). Its modifier is the first LID divided by 64.
//
//ib:wire size=64 id=0x0019
type LFTBlock struct {
	Ports [LIDsPerLFTBlock]ibmad.PortNum `ib:"0,512"`
}

// MFTBlock is one block of a switch's multicast forwarding table: for each of 32
// multicast LIDs, a bit for each of 16 ports (IBA 14.2.5.12). See [MFTModifier].
//
//ib:wire size=64 id=0x001b
type MFTBlock struct {
	PortMasks [32]uint16 `ib:"0,512"`
}

// MFTModifier picks the [MFTBlock] for the LIDs from 0xc000+32×block and the
// ports from 16×position.
func MFTModifier(block uint16, position uint8) ibmad.Modifier {
	return ibmad.Modifier(position)<<28 | ibmad.Modifier(block)
}

// SL2VLTable gives the VL on which each SL leaves a port (IBA 14.2.5.8). See
// [SL2VLModifier].
//
//ib:wire size=8 id=0x0017
type SL2VLTable struct {
	VLs [ibmad.NumSLs]ibmad.VL `ib:"0,64"`
}

// SL2VLModifier picks a switch's [SL2VLTable] for the packets that come in by
// one port and leave by another. Other nodes ignore it.
func SL2VLModifier(in, out ibmad.PortNum) ibmad.Modifier {
	return ibmad.Modifier(in)<<8 | ibmad.Modifier(out)
}

// VLArbEntry gives a VL one turn on the link.
//
//ib:wire size=2
type VLArbEntry struct {
	VL       ibmad.VL `ib:"4,4"`
	Weight   uint8    `ib:"8,8"` // units of 64 bytes; 0 skips the entry
	reserved [1]byte
}

// VLArbBlock is half of a port's low- or high-priority VL arbitration table
// (IBA 14.2.5.9). See [VLArbModifier].
//
//ib:wire size=64 id=0x0018
type VLArbBlock struct {
	Entries [32]VLArbEntry `ib:"0,512"`
}

// VLArbPart names one of a port's four [VLArbBlock]s.
type VLArbPart uint8

// Entries 0 to 31, and 32 to 63, of the two tables.
const (
	VLArbLowFirst VLArbPart = iota + 1
	VLArbLowSecond
	VLArbHighFirst
	VLArbHighSecond
)

// VLArbModifier picks a [VLArbBlock]. Only a switch uses the port's number.
func VLArbModifier(port ibmad.PortNum, part VLArbPart) ibmad.Modifier {
	return ibmad.Modifier(part)<<16 | ibmad.Modifier(port)
}

// PKeyBlock is one block of a port's partition table (IBA 14.2.5.7). See [PKeyModifier].
//
//ib:wire size=64 id=0x0016
type PKeyBlock struct {
	PKeys [32]ibmad.PKey `ib:"0,512"`
}

// PKeyModifier picks the [PKeyBlock] with the entries from 32×block. Only a switch uses
// the port's number.
func PKeyModifier(port ibmad.PortNum, block uint16) ibmad.Modifier {
	return ibmad.Modifier(port)<<16 | ibmad.Modifier(block)
}

// GUIDInfo is one block of a port's GUIDs (IBA 14.2.5.5). Its modifier is the
// index of the first divided by 8.
//
//ib:wire size=64 id=0x0014
type GUIDInfo struct {
	GUIDs [8]ibmad.GUID `ib:"0,512"`
}
