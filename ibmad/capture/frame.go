package capture

import (
	"cmp"
	"io"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// framer makes the records of a pcap file from MADs.
type framer struct {
	envelope
	local ibmad.LocalPort
	out   []byte // not yet written
}

// write blanks the keys in a batch, and writes it.
func (f *framer) write(w io.Writer, b *batch) (err error) {
	data := b.data
	for i := 0; i < len(b.seen) && err == nil; i++ {
		seen := &b.seen[i]
		err = f.addMAD(data[:seen.length], seen, b.start.Add(seen.after))
		data = data[seen.length:]
	}
	if len(f.out) > 0 {
		_, failed := w.Write(f.out)
		f.out, err = f.out[:0], cmp.Or(failed, err)
	}
	return err
}

func (f *framer) addMAD(mad []byte, seen *sighting, at time.Time) error {
	var class ibmad.Class
	if len(mad) > 1 {
		class = ibmad.Class(mad[1])
	}
	f.address(&f.local, seen.peer, class, seen.sent, at)
	blankKeys(mad) // before the cut, since a key can lie across two segments
	if !isJoined(mad) {
		return f.addPacket(mad, at)
	}
	for segment := range segments(mad) {
		if err := f.addPacket(segment, at); err != nil {
			return err
		}
	}
	return nil
}

func (f *framer) addPacket(mad []byte, at time.Time) error {
	out, err := f.appendHeaders(appendRecordHeader(f.out, at, int(f.erf.RecordLength)))
	if err == nil {
		f.out = appendMAD(out, mad)
	}
	return err
}

// envelope is the headers around a MAD. A transport does not show them, so they
// are made up from its addresses.
type envelope struct {
	erf  ERF
	lrh  LRH
	grh  GRH
	bth  BTH
	deth DETH
}

// address sets the headers for a MAD between the local port and a peer.
func (e *envelope) address(local *ibmad.LocalPort, peer ibmad.Endpoint, class ibmad.Class, sent bool, now time.Time) {
	const managementVL, hopLimit = 15, 64

	here := ibmad.Endpoint{LID: local.LID, GID: local.GID, QP: ibmad.QP1}
	peer.QP = cmp.Or(peer.QP, ibmad.QP1)
	e.lrh.VL, e.lrh.SL = 0, peer.SL // the VL is the port's choice
	e.bth.PKey, e.deth.QKey = cmp.Or(peer.PKey, local.PKey, ibmad.DefaultPKey), cmp.Or(peer.QKey, ibmad.GSIQKey)
	if class.IsSMP() {
		here.QP, peer.QP = ibmad.QP0, ibmad.QP0
		e.lrh.VL, e.bth.PKey, e.deth.QKey = managementVL, ibmad.DefaultPKey, 0
	}
	if class == ibmad.ClassDirectedSMP {
		here.LID, peer.LID = ibmad.PermissiveLID, cmp.Or(peer.LID, ibmad.PermissiveLID)
	}
	from, to := &peer, &here
	if sent {
		from, to = to, from
	}
	e.lrh.SLID, e.lrh.DLID = from.LID, to.LID
	e.bth.Opcode, e.bth.DestQP, e.deth.SourceQP = opDatagram, to.QP, from.QP

	length := bthSize + dethSize + ibmad.Size + icrcSize
	e.lrh.NextHeader = lrhNextBTH
	if !peer.GID.IsZero() {
		e.lrh.NextHeader = lrhNextGRH
		e.grh = GRH{Version: 6, PayloadLength: uint16(length), NextHeader: grhNextBTH, HopLimit: hopLimit, SGID: from.GID, DGID: to.GID}
		length += grhSize
	}
	length += lrhSize
	e.lrh.PacketLength = uint16(length / 4)

	e.erf.setTime(now)
	e.erf.Type, e.erf.Flags = erfInfiniBand, erfVaryingLength
	e.erf.WireLength, e.erf.RecordLength = uint16(length+vcrcSize), uint16(erfSize+length+vcrcSize)
}

// appendHeaders fails only if an address had an SL or a queue pair too wide.
func (e *envelope) appendHeaders(b []byte) (_ []byte, err error) {
	if b, err = e.erf.AppendBinary(b); err == nil {
		b, err = e.lrh.AppendBinary(b)
	}
	if err == nil && e.lrh.NextHeader == lrhNextGRH {
		b, err = e.grh.AppendBinary(b)
	}
	if err == nil {
		b, err = e.bth.AppendBinary(b)
	}
	if err == nil {
		b, err = e.deth.AppendBinary(b)
	}
	return b, err
}

// appendMAD appends a MAD, padded to its size, and zeros for the CRCs.
func appendMAD(b, mad []byte) []byte {
	mad = mad[:min(len(mad), ibmad.Size)]
	return append(append(b, mad...), make([]byte, ibmad.Size-len(mad)+icrcSize+vcrcSize)...)
}
