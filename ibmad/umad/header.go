package umad

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
)

// header is the kernel's struct ib_user_mad_hdr, which stands before each MAD.
// Some of its fields are in the host's byte order, and some in the network's.
type header struct {
	agent     uint32
	status    uint32 // an errno, if this is the notice of a failed send
	timeoutMS uint32
	length    uint32 // with the header; the kernel sets it
	qp        ibmad.QP
	qkey      ibmad.QKey
	lid       ibmad.LID
	sl        ibmad.SL
	gid       ibmad.GID // zero for no global route header
	gidIndex  uint8
	pkeyIndex uint16
}

const headerSize = 64

// append leaves the kernel's retries at zero: retrying is the client's job.
func (h *header) append(b []byte) []byte {
	const hopLimit = 64

	var raw [headerSize]byte
	binary.NativeEndian.PutUint32(raw[0:], h.agent)
	binary.NativeEndian.PutUint32(raw[8:], h.timeoutMS)
	binary.BigEndian.PutUint32(raw[20:], uint32(h.qp))
	binary.BigEndian.PutUint32(raw[24:], uint32(h.qkey))
	binary.BigEndian.PutUint16(raw[28:], uint16(h.lid))
	raw[30] = byte(h.sl)
	if !h.gid.IsZero() {
		raw[32], raw[33], raw[34] = 1, h.gidIndex, hopLimit
		copy(raw[36:], h.gid[:])
	}
	binary.NativeEndian.PutUint16(raw[56:], h.pkeyIndex)
	return append(b, raw[:]...)
}

// parseHeader reads the fields that matter in a received message.
func parseHeader(raw []byte) header {
	h := header{
		agent:     binary.NativeEndian.Uint32(raw),
		status:    binary.NativeEndian.Uint32(raw[4:]),
		length:    binary.NativeEndian.Uint32(raw[16:]),
		qp:        ibmad.QP(binary.BigEndian.Uint32(raw[20:])),
		lid:       ibmad.LID(binary.BigEndian.Uint16(raw[28:])),
		sl:        ibmad.SL(raw[30]),
		pkeyIndex: binary.NativeEndian.Uint16(raw[56:]),
	}
	if raw[32] != 0 {
		h.gid = ibmad.GID(raw[36:])
	}
	return h
}
