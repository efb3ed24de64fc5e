// Package simsock is the socket protocol of ibsim (include/ibsim.h), for the
// transport, for package sim, and for the relay that tests put in front of the simulator.
package simsock

import (
	"encoding/binary"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

// Slots is the number of clients that ibsim serves at a time.
const Slots = 10

// The names of the sockets: abstract, and with a NUL at the end.

// ServerControl names the socket that takes a [Control].
func ServerControl(base string) string { return "@" + base + ":ctl\x00" }

// ServerData names the socket that takes the packets of one slot.
func ServerData(base string, slot uint32) string { return fmt.Sprintf("@%s:out%d\x00", base, slot) }

// ClientControl names the socket from which a client sends a [Control].
func ClientControl(base string, id uint32) string { return fmt.Sprintf("@%s:ctl%d\x00", base, id) }

// ClientData names the socket by which a client sends and receives packets.
func ClientData(base string, id uint32) string { return fmt.Sprintf("@%s:in%d\x00", base, id) }

// Op is what a [Control] asks for.
type Op uint32

// The operations that we use.
const (
	OpError      Op = 0 // in a reply
	OpConnect    Op = 1
	OpDisconnect Op = 2
	OpVendor     Op = 4
	OpNodeInfo   Op = 7
	OpPortInfo   Op = 8
	OpSetIsSM    Op = 9
	OpPKeys      Op = 10
)

// Magic starts every [Control].
const Magic = 0xdeadbeef

// Control is a request to the simulator or its reply, in host byte order.
type Control struct {
	Magic, Slot uint32
	Op          Op
	Length      uint32
	Data        [64]byte
}

// Put sets the start of Data to a [Hello] or a [Vendor].
func (c *Control) Put(value any) { _, _ = binary.Encode(c.Data[:], binary.NativeEndian, value) }

// Get is the reverse of [Control.Put].
func (c *Control) Get(into any) { _, _ = binary.Decode(c.Data[:], binary.NativeEndian, into) }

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

// PacketSize is the length of a [Packet].
const PacketSize = 32 + ibmad.Size

// Packet is a MAD and its addresses. A LID is two big-endian bytes in the low
// half of a host-order word; the other fields are big-endian.
type Packet [PacketSize]byte

// Offsets in a Packet.
const (
	dlid, slid, dqp, sqp, status, length, mad = 0, 4, 8, 12, 16, 24, 32
)

// SetRequest fills the packet with a request.
func (p *Packet) SetRequest(to ibmad.Endpoint, data []byte) {
	clear(p[:])
	p.putLID(dlid, to.LID)
	if to.LID == ibmad.PermissiveLID { // otherwise ibsim fills in the source
		p.putLID(slid, to.LID)
	}
	binary.BigEndian.PutUint32(p[dqp:], uint32(to.QP))
	binary.BigEndian.PutUint32(p[sqp:], uint32(min(to.QP, ibmad.QP1)))
	binary.BigEndian.PutUint64(p[length:], uint64(copy(p[mad:], data)))
}

// SetSourceQP makes the packet leave by another queue pair than that of its class.
func (p *Packet) SetSourceQP(qp ibmad.QP) { binary.BigEndian.PutUint32(p[sqp:], uint32(qp)) }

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

// Source returns where the packet came from.
func (p *Packet) Source() ibmad.Endpoint {
	return ibmad.Endpoint{LID: p.lid(slid), QP: ibmad.QP(binary.BigEndian.Uint32(p[sqp:]))}
}

// Dropped reports whether this is a request that ibsim returns as undeliverable.
func (p *Packet) Dropped() bool { return binary.BigEndian.Uint32(p[status:]) != 0 }

// MAD returns the bytes that the sender wrote. The SA's replies can be short.
func (p *Packet) MAD() []byte {
	return p[mad:][:min(binary.BigEndian.Uint64(p[length:]), ibmad.Size)]
}

func (p *Packet) putLID(offset int, lid ibmad.LID) {
	half := binary.NativeEndian.Uint16([]byte{byte(lid >> 8), byte(lid)})
	binary.NativeEndian.PutUint32(p[offset:], uint32(half))
}

func (p *Packet) lid(offset int) ibmad.LID {
	var half [2]byte
	binary.NativeEndian.PutUint16(half[:], uint16(binary.NativeEndian.Uint32(p[offset:])))
	return ibmad.LID(binary.BigEndian.Uint16(half[:]))
}
