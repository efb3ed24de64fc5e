package recording

import (
	"cmp"
	"encoding/binary"
	"io"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// fileHeader starts a pcap file: little-endian, nanoseconds, version 2.4, packets of
// up to 65,535 bytes, link type 197 (ERF).
const fileHeader = "\x4d\x3c\xb2\xa1\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\x00\x00\xc5\x00\x00\x00"

// The sizes in bytes of a packet's parts, and the codes by which each names the next.
const (
	ERFSize  = 16
	LRHSize  = 8
	GRHSize  = 40
	BTHSize  = 12
	DETHSize = 8
	ICRCSize = 4

	ERFInfiniBand = 21
	LRHNextBTH    = 2
	LRHNextGRH    = 3
	GRHNextBTH    = 0x1b
	OpDatagram    = 0x64
)

// framer makes the records of a pcap file from MADs.
type framer struct {
	local ibmad.LocalPort
	out   []byte // not yet written
}

// write blanks the keys in a batch, and writes it.
func (f *framer) write(w io.Writer, b *batch) error {
	data := b.data
	for _, seen := range b.seen {
		mad, at := data[:seen.length], b.start.Add(seen.after)
		data = data[seen.length:]
		BlankKeys(mad) // before the cut, since a key can lie across two segments
		if !isJoined(mad) {
			f.add(mad, &seen, at)
			continue
		}
		for segment := range segments(mad) {
			f.add(segment, &seen, at)
		}
	}
	if len(f.out) == 0 {
		return nil
	}
	_, err := w.Write(f.out)
	f.out = f.out[:0]
	return err
}

// add appends the record of one packet. A transport does not show the headers around
// a MAD, so they are made up from its addresses. Package capture has their layouts.
func (f *framer) add(mad []byte, seen *sighting, at time.Time) {
	const (
		vcrcSize, erfVaryingLength, grhVersion, hopLimit = 2, 0x04, 6, 64
		transport                                        = BTHSize + DETHSize + ibmad.Size + ICRCSize
	)
	var padded [ibmad.Size + ICRCSize + vcrcSize]byte
	copy(padded[:ibmad.Size], mad)
	from, to, vl := f.ends(ibmad.Class(padded[1]), seen.peer)
	if !seen.sent {
		from, to = to, from
	}
	next, length := byte(LRHNextBTH), uint16(LRHSize+transport)
	if !seen.peer.GID.IsZero() {
		next, length = LRHNextGRH, length+GRHSize
	}
	le, be, b := binary.LittleEndian, binary.BigEndian, f.out
	seconds, nanoseconds, record := uint32(at.Unix()), uint32(at.Nanosecond()), ERFSize+length+vcrcSize

	for _, word := range [...]uint32{seconds, nanoseconds, uint32(record), uint32(record)} { // pcap
		b = le.AppendUint32(b, word)
	}
	b = le.AppendUint64(b, uint64(seconds)<<32|uint64(nanoseconds)<<32/1e9) // ERF
	b = appendHalves(append(b, ERFInfiniBand, erfVaryingLength), record, 0, length+vcrcSize)
	b = appendHalves(append(b, byte(vl)<<4, byte(to.SL)<<4|next), uint16(to.LID), length/4, uint16(from.LID)) // LRH
	if next == LRHNextGRH {
		b = append(appendHalves(b, grhVersion<<12, 0, transport), GRHNextBTH, hopLimit)
		b = append(append(b, from.GID[:]...), to.GID[:]...)
	}
	b = appendHalves(append(b, OpDatagram, 0), uint16(to.PKey)) // BTH
	b = be.AppendUint32(be.AppendUint32(b, uint32(to.QP)), 0)
	b = be.AppendUint32(be.AppendUint32(b, uint32(to.QKey)), uint32(from.QP)) // DETH
	b = append(b, padded[:]...)
	f.out = b
}

func appendHalves(b []byte, halves ...uint16) []byte {
	for _, half := range halves {
		b = binary.BigEndian.AppendUint16(b, half)
	}
	return b
}

// ends fills in the local port's address and the peer's, and gives both the packet's
// SL and keys. The VL is the port's choice, and shows as 0 but for SMPs.
func (f *framer) ends(class ibmad.Class, peer ibmad.Endpoint) (here, there ibmad.Endpoint, vl ibmad.VL) {
	there = peer
	there.QP, there.QKey = cmp.Or(peer.QP, ibmad.QP1), cmp.Or(peer.QKey, ibmad.GSIQKey)
	there.PKey = cmp.Or(peer.PKey, f.local.PKey, ibmad.DefaultPKey)
	if class.IsSMP() {
		there.QP, there.QKey, there.PKey, vl = ibmad.QP0, 0, ibmad.DefaultPKey, ibmad.VL15
	}
	here = there
	here.LID, here.GID, here.QP = f.local.LID, f.local.GID, min(there.QP, ibmad.QP1)
	if class == ibmad.ClassDirectedSMP {
		here.LID, there.LID = ibmad.PermissiveLID, cmp.Or(peer.LID, ibmad.PermissiveLID)
	}
	return here, there, vl
}
