package capture

import (
	"iter"

	"github.com/ibkit/ibkit/ibmad"
)

// rmppHeader follows the common header in a class with RMPP (IBA 13.6.2.1).
//
//ib:wire size=12
type rmppHeader struct {
	Version  uint8  `ib:"0,8"`
	Type     uint8  `ib:"8,8"`
	RespTime uint8  `ib:"16,5"`
	Last     bool   `ib:"21,1"`
	First    bool   `ib:"22,1"`
	Active   bool   `ib:"23,1"`
	Status   uint8  `ib:"24,8"`
	Segment  uint32 `ib:"32,32"` // from 1
	// Length counts the bytes after this header: of all segments in the first,
	// and of itself in the last.
	Length uint32 `ib:"64,32"`
}

// Where the header ends in a MAD, and two of its types.
const (
	rmppEnd  = ibmad.HeaderSize + 12
	rmppData = 1
	rmppAck  = 2
)

// rmppOf returns the RMPP header of a MAD. It reports false if the class has
// none, or the MAD ends within its headers.
func rmppOf(mad []byte) (h rmppHeader, ok bool) {
	if len(mad) < rmppEnd || !ibmad.Class(mad[1]).HasRMPP() || len(mad) < ibmad.Class(mad[1]).DataOffset() {
		return h, false
	}
	return h, h.UnmarshalBinary(mad[ibmad.HeaderSize:]) == nil
}

// isJoined reports whether a transport's MAD was reassembled from a multi-packet
// transfer, and so is not a packet as it was on the wire. ibsim marks such a MAD
// only by the active flag.
func isJoined(mad []byte) bool {
	h, ok := rmppOf(mad)
	data := h.Active && h.Type <= rmppData
	return ok && (len(mad) > ibmad.Size || data && (len(mad) < ibmad.Size || h.Version == 0))
}

// segments yields the packets that carried a MAD. Each is valid until the next.
func segments(mad []byte) iter.Seq[[]byte] {
	const noRespTime = 0x1f

	return func(yield func([]byte) bool) {
		if !isJoined(mad) {
			yield(mad)
			return
		}
		offset := ibmad.Class(mad[1]).DataOffset()
		headers, data := mad[:offset], mad[offset:]
		room, classHeader := ibmad.Size-offset, offset-rmppEnd
		count := max(1, (len(data)+room-1)/room)
		packet := make([]byte, 0, ibmad.Size)
		for i := range count {
			part := data[i*room : min((i+1)*room, len(data))]
			h := rmppHeader{
				Version: 1, Type: rmppData, RespTime: noRespTime,
				Active: true, First: i == 0, Last: i == count-1, Segment: uint32(i + 1),
			}
			switch {
			case len(mad) == ibmad.Size: // ibsim cuts a table there, and it must not look whole
				h.Last = false
			case h.First:
				h.Length = uint32(count*classHeader + len(data))
			case h.Last:
				h.Length = uint32(classHeader + len(part))
			}
			packet, _ = h.AppendBinary(append(packet[:0], headers[:ibmad.HeaderSize]...)) // every field fits
			if !yield(append(append(packet, headers[rmppEnd:]...), part...)) {
				return
			}
		}
	}
}
