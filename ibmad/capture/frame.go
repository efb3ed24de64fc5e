package capture

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibkit/ibkit/ibmad"
)

// framer makes the records of a pcap file from MADs.
type framer struct {
	local  ibmad.LocalPort
	pcap   *pcapgo.Writer
	out    bytes.Buffer // output of pcap that is not yet written to the file
	packet []byte
}

func newFramer() *framer {
	f := new(framer)
	f.pcap = pcapgo.NewWriterNanos(&f.out)
	_ = f.pcap.WriteFileHeader(math.MaxUint16, linkTypeERF) // a buffer takes everything
	return f
}

// write blanks the keys in a batch, and writes it.
func (f *framer) write(w io.Writer, b *batch) error {
	data := b.data
	for _, seen := range b.seen {
		mad, at := data[:seen.length], b.start.Add(seen.after)
		data = data[seen.length:]
		blankKeys(mad) // before splitting, since a key can lie across two segments
		for segment := range segments(mad) {
			if err := f.add(segment, &seen, at); err != nil {
				return err
			}
		}
	}
	_, err := f.out.WriteTo(w)
	return err
}

// add makes the record of one packet. A transport does not show the headers around
// a MAD, so they are made up from its addresses.
func (f *framer) add(mad []byte, seen *sighting, at time.Time) error {
	const (
		erfVaryingLength, grhVersion, hopLimit = 0x04, 6, 64
		transport                              = bthSize + dethSize + ibmad.Size + icrcSize
	)
	var padded [ibmad.Size + icrcSize + vcrcSize]byte
	copy(padded[:ibmad.Size], mad)
	from, to, vl := f.ends(ibmad.Class(padded[1]), seen.peer)
	if !seen.sent {
		from, to = to, from
	}
	next, length := uint8(lrhNextBTH), uint16(lrhSize+transport)
	if !seen.peer.GID.IsZero() {
		next, length = lrhNextGRH, length+grhSize
	}
	erf := ERF{Type: erfInfiniBand, Flags: erfVaryingLength,
		RecordLength: erfSize + length + vcrcSize, WireLength: length + vcrcSize}
	erf.setTime(at)
	lrh := LRH{VL: vl, SL: to.SL, NextHeader: next, DLID: to.LID, PacketLength: length / 4, SLID: from.LID}
	grh := GRH{Version: grhVersion, PayloadLength: transport,
		NextHeader: grhNextBTH, HopLimit: hopLimit, SGID: from.GID, DGID: to.GID}
	bth := BTH{Opcode: opDatagram, PKey: to.PKey, DestQP: to.QP}
	deth := DETH{QKey: to.QKey, SourceQP: from.QP}

	var errs [5]error
	b := f.packet[:0]
	b, errs[0] = erf.AppendBinary(b)
	b, errs[1] = lrh.AppendBinary(b)
	if next == lrhNextGRH {
		b, errs[2] = grh.AppendBinary(b)
	}
	b, errs[3] = bth.AppendBinary(b)
	b, errs[4] = deth.AppendBinary(b)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	b = append(b, padded[:]...)
	f.packet = b
	return f.pcap.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(b), Length: len(b)}, b)
}

// ends fills in the local port's address and the peer's, and gives both the packet's
// SL and keys. The port chooses the VL, so the capture shows VL15 for SMPs and 0 for
// everything else.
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
