package capture

import (
	"encoding/binary"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// The sizes in bytes of a packet's parts, and the codes by which each names the next.
const (
	erfSize  = 16
	lrhSize  = 8
	grhSize  = 40
	bthSize  = 12
	dethSize = 8
	icrcSize = 4
	vcrcSize = 2

	erfInfiniBand = 21
	lrhNextBTH    = 2
	lrhNextGRH    = 3
	grhNextBTH    = 0x1b
	opDatagram    = 0x64
)

// ERF is the header of Endace's record format, in which a pcap file of link type
// 197 holds each packet.
//
//ib:wire size=16
type ERF struct {
	section      `ib:"-"`
	Timestamp    [8]byte `ib:"0,64"` // see [ERF.Time]
	Extended     bool    `ib:"64,1"` // extension headers follow
	Type         uint8   `ib:"65,7"` // 21 for InfiniBand
	Flags        uint8   `ib:"72,8"`
	RecordLength uint16  `ib:"80,16"` // bytes, with this header
	LossCounter  uint16  `ib:"96,16"`
	WireLength   uint16  `ib:"112,16"` // bytes
}

// Time returns when the packet was captured.
func (e *ERF) Time() time.Time {
	stamp := binary.LittleEndian.Uint64(e.Timestamp[:]) // seconds, with 32 bits after the point
	return time.Unix(int64(stamp>>32), int64(((stamp&(1<<32-1))*1e9+1<<31)>>32)).UTC()
}

func (e *ERF) setTime(at time.Time) {
	binary.LittleEndian.PutUint64(e.Timestamp[:], uint64(at.Unix())<<32|uint64(at.Nanosecond())<<32/1e9)
}

// LRH is the local route header, with which every packet starts (IBA 7.7).
//
//ib:wire size=8
type LRH struct {
	section      `ib:"-"`
	VL           ibmad.VL  `ib:"0,4"`
	Version      uint8     `ib:"4,4"`
	SL           ibmad.SL  `ib:"8,4"`
	NextHeader   uint8     `ib:"14,2"` // 2 for a BTH, 3 for a GRH
	DLID         ibmad.LID `ib:"16,16"`
	PacketLength uint16    `ib:"37,11"` // 4-byte words, up to and with the invariant CRC
	SLID         ibmad.LID `ib:"48,16"`
	reserved     [2]byte
}

// GRH is the global route header (IBA 8.3).
//
//ib:wire size=40
type GRH struct {
	section       `ib:"-"`
	Version       uint8     `ib:"0,4"`
	TrafficClass  uint8     `ib:"4,8"`
	FlowLabel     uint32    `ib:"12,20"`
	PayloadLength uint16    `ib:"32,16"` // bytes, up to and with the invariant CRC
	NextHeader    uint8     `ib:"48,8"`  // 0x1b for a BTH
	HopLimit      uint8     `ib:"56,8"`
	SGID          ibmad.GID `ib:"64,128"`
	DGID          ibmad.GID `ib:"192,128"`
}

// BTH is the base transport header (IBA 9.2).
//
//ib:wire size=12
type BTH struct {
	section        `ib:"-"`
	Opcode         uint8      `ib:"0,8"` // 0x64 for a datagram, such as a MAD
	SolicitedEvent bool       `ib:"8,1"`
	MigReq         bool       `ib:"9,1"`
	PadCount       uint8      `ib:"10,2"`
	Version        uint8      `ib:"12,4"`
	PKey           ibmad.PKey `ib:"16,16"`
	FECN           bool       `ib:"32,1"`
	BECN           bool       `ib:"33,1"`
	DestQP         ibmad.QP   `ib:"40,24"`
	AckRequest     bool       `ib:"64,1"`
	PSN            uint32     `ib:"72,24"`
	reserved       [2]byte
}

// DETH is the datagram extended transport header (IBA 9.3.2).
//
//ib:wire size=8
type DETH struct {
	section  `ib:"-"`
	QKey     ibmad.QKey `ib:"0,32"`
	SourceQP ibmad.QP   `ib:"40,24"`
	reserved [1]byte
}

// MAD is one packet's management datagram. Its contents are the common header,
// and its payload the rest, with any keys in it.
type MAD struct {
	section
	ibmad.Header
}
