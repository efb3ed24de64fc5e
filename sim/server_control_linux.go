package sim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/smp"
)

const maxClients = 256

// serveControl answers one request on the control socket.
func (v *server) serveControl() {
	var request simsock.Control
	buffer := make([]byte, binary.Size(request))
	n, from, err := unix.Recvfrom(v.control, buffer, 0)
	sender, named := from.(*unix.SockaddrUnix)
	if err != nil || !named {
		return
	}
	if _, err := binary.Decode(buffer[:n], binary.NativeEndian, &request); err != nil || request.Magic != simsock.Magic {
		return
	}
	sender.Name += "\x00" // Recvfrom has cut it off
	if !v.answer(&request, sender.Name) {
		request.Op = simsock.OpError
	}
	_, _ = binary.Encode(buffer, binary.NativeEndian, &request)
	_ = unix.Sendto(v.control, buffer, 0, sender) // the client may have gone
}

// answer turns a request into its reply, and reports false to refuse it.
func (v *server) answer(request *simsock.Control, sender string) bool {
	if request.Op == simsock.OpConnect {
		return v.connect(request.Data[:], sender)
	}
	if uint64(request.Slot) >= uint64(len(v.clients)) {
		return false
	}
	c := v.clients[request.Slot]
	if c == nil || sender != simsock.ClientControl(v.name, c.id) {
		return false
	}
	var err error
	switch data, spec := request.Data[:0], c.port.spec; request.Op {
	case simsock.OpDisconnect:
		for more := true; more; { // it may have sent responses that others wait for
			more = c.receive()
		}
		c.drop()
	case simsock.OpJoin:
		c.joined = true
	case simsock.OpSetIsSM:
		c.setSM(binary.NativeEndian.Uint32(request.Data[:]) != 0)
	case simsock.OpVendor:
		_, err = binary.Append(data, binary.NativeEndian, simsock.Vendor{
			VendorID: spec.Node.VendorID, DeviceID: uint32(spec.Node.DeviceID), Revision: spec.Node.Revision,
			Firmware: 2, // ibsim says 1, so this tells our clients that more classes are answered here
		})
	case simsock.OpNodeInfo:
		info := c.port.nodeInfo()
		info.NodeGUID = spec.GUID - ibmad.GUID(spec.Num) // clients add the two to get the port's GUID
		_, err = info.AppendBinary(data)
	case simsock.OpPortInfo:
		info := *c.port.info
		info.LocalPort, info.MKey = spec.Num, 0
		_, err = info.AppendBinary(data)
	case simsock.OpPKeys:
		var block smp.PKeyBlock
		copy(block.PKeys[:], c.port.pkeys())
		_, err = block.AppendBinary(data)
	default:
		return false
	}
	return err == nil
}

// connect gives a client a slot, and writes that into data.
func (v *server) connect(data []byte, sender string) bool {
	var hello simsock.Hello
	_, _ = binary.Decode(data, binary.NativeEndian, &hello) // data has room for it
	if sender != simsock.ClientControl(v.name, hello.ID) {
		return false
	}
	v.dropDeadClients(hello.ID)
	name, _, _ := bytes.Cut(hello.Node[:], []byte{0})
	at, slot := v.subnet.attachmentAt(string(name)), slices.Index(v.clients, nil)
	if slot < 0 {
		slot = len(v.clients)
	}
	if at == nil || slot >= maxClients {
		return false
	}
	c := &client{server: v, slot: uint32(slot), id: hello.ID}
	if c.dial() != nil {
		return false
	}
	c.program = v.subnet.open(at, c)
	c.qp, c.isVendors = ibmad.QP(hello.QP), hello.IsSM != 0
	if slot == len(v.clients) {
		v.clients = append(v.clients, nil)
	}
	v.clients[slot] = c

	if hello.ID = c.slot; len(name) == 0 {
		copy(hello.Node[:], nodeID(at.node.spec))
	}
	_, _ = binary.Encode(data, binary.NativeEndian, &hello)
	return true
}

func (c *client) dial() (err error) {
	const room = 4 << 20 // so that a burst of replies seldom waits
	if c.socket, err = simsock.Bind(simsock.ServerData(c.server.name, c.slot)); err != nil {
		return err
	}
	if err = errors.Join(c.reconnect(), unix.SetsockoptInt(c.socket, unix.SOL_SOCKET, unix.SO_SNDBUF, room)); err != nil {
		unix.Close(c.socket)
	}
	return err
}

// reconnect fails if the client's socket is gone.
func (c *client) reconnect() error {
	return simsock.Connect(c.socket, simsock.ClientData(c.server.name, c.id))
}

// dropDeadClients frees the slots of the clients that have gone without a word, among
// them any whose ID a new one has taken.
func (v *server) dropDeadClients(newID uint32) {
	for _, c := range v.clients {
		if c != nil && (c.id == newID || c.reconnect() != nil) {
			c.drop()
		}
	}
}
