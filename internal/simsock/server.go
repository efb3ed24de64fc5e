package simsock

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
)

// The operations that only ibsim's library for C programs asks for.
const (
	OpVendor  Op = 4
	OpSetIsSM Op = 9
)

// Hello is the Data of an [OpConnect], in host byte order.
type Hello struct {
	ID   uint32 // the client's, in the names of its sockets; in the reply, its slot
	QP   uint32 // if above 1, the client takes the requests that are sent to it
	IsSM uint32
	Node [32]byte // an ID or description that ends in a NUL; empty for the default
}

// Vendor is the Data of the reply to [OpVendor], in host byte order.
type Vendor struct {
	VendorID, DeviceID, Revision, _ uint32
	Firmware                        uint64
}

// Set fills the packet with a MAD, of which it keeps the first [ibmad.Size] bytes.
func (p *Packet) Set(from, to ibmad.Endpoint, data []byte) {
	p.SetRequest(to, data)
	p.putLID(slid, from.LID)
	binary.BigEndian.PutUint32(p[sqp:], uint32(from.QP))
}

// To returns where the packet is sent to.
func (p *Packet) To() ibmad.Endpoint {
	return ibmad.Endpoint{LID: p.lid(dlid), QP: ibmad.QP(binary.BigEndian.Uint32(p[dqp:]))}
}

// Drop marks a request as undeliverable, as the kernel marks one that has timed out.
func (p *Packet) Drop() {
	const timedOut = 110 // ETIMEDOUT
	binary.BigEndian.PutUint32(p[status:], timedOut)
}
