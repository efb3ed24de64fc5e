package sim

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// client is a process that has a slot of a [Server].
type client struct {
	*program
	slot *simsock.Client
	work scratch

	waiting map[transaction]*time.Timer // its requests that another program has taken
}

// transaction is what a request and its response have in common.
type transaction struct {
	class ibmad.Class
	tid   uint32
}

// isAnswer reports whether a MAD is a response, or what answers a trap.
func isAnswer(mad []byte) bool {
	const trapRepress = 0x07
	return ibmad.Method(mad[3]).IsResponse() || mad[3] == trapRepress
}

func transactionOf(mad []byte) transaction {
	return transaction{ibmad.Class(mad[1]), binary.BigEndian.Uint32(mad[tidOffset+4:])}
}

func (s *Subnet) listen(name string) (stop func() error, err error) {
	punctual := func() bool { return s.responseTime > 0 }
	server := &simsock.Server{Name: name, Mutex: &s.mu, Accept: s.accept, Punctual: punctual}
	return server.Start()
}

func (s *Subnet) accept(slot *simsock.Client, _ *simsock.Control, hello *simsock.Hello) bool {
	name, _, _ := bytes.Cut(hello.Node[:], []byte{0})
	at := s.attachmentAt(string(name))
	if at == nil {
		return false
	}
	c := &client{slot: slot, waiting: map[transaction]*time.Timer{}}
	c.program = s.open(at, c)
	c.qp, c.isVendors = ibmad.QP(hello.QP), hello.IsSM != 0
	slot.Session, slot.InFlight = c, c.inFlight
	if len(name) == 0 {
		copy(hello.Node[:], nodeID(at.node.spec))
	}
	return true
}

func (c *client) Answer(request *simsock.Control) bool {
	var err error
	switch data, spec := request.Data[:0], c.port.spec; request.Op {
	case simsock.OpDisconnect:
	case simsock.OpSetIsSM:
		c.setSM(binary.NativeEndian.Uint32(request.Data[:]) != 0)
	case simsock.OpVendor:
		request.Put(simsock.Vendor{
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

// Handle serves the client's packets, and ignores those that are too short to be a MAD.
func (c *client) Handle(batch *simsock.Batch, n int) {
	for i := range n {
		if packet := &batch.Packets[i]; len(packet.MAD()) >= ibmad.HeaderSize {
			c.handle(packet)
		}
	}
}

func (c *client) handle(packet *simsock.Packet) {
	const forever = 1 << 62
	mad, from := packet.MAD(), packet.Source().QP
	if c.qp == 0 && ibmad.Class(mad[1]) == ibmad.ClassDirectedSMP {
		// libumad2sim, which claims no queue pair, puts garbage in the last 32 bytes of
		// a MAD, where three 64-bit error counters are. A program that discovers the
		// subnet, as ibqueryerrors does, would then find errors on every port.
		c.hidden = pma.CapExtendedErrors
	}
	if isAnswer(mad) {
		c.respond(ibmad.Packet{Peer: packet.To(), Data: mad}, from)
		return
	}
	clear(mad[len(mad):ibmad.Size])
	request := ibmad.Packet{Peer: packet.To(), Data: mad[:ibmad.Size], Timeout: forever}
	if c.port.node.dead || !c.send(request, from, &c.work) {
		c.giveBack(packet)
	} else if c.work.x.passedOn && c.qp == 0 {
		c.await(*packet)
	}
}

func (c *client) giveBack(request *simsock.Packet) {
	request.Drop()
	*c.slot.Hold(time.Now(), nil) = *request
}

// await gives a request back as timed out if the program that took it does not answer,
// as one that dies or hangs. libumad2sim has no timeouts, and OpenSM would wait for good.
func (c *client) await(request simsock.Packet) {
	const patience = 2 * time.Second
	key := transactionOf(request.MAD())
	if c.waiting[key] != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(patience, func() {
		c.subnet.mu.Lock()
		defer c.subnet.mu.Unlock()
		if c.waiting[key] == timer {
			delete(c.waiting, key)
			c.giveBack(&request)
		}
	})
	c.waiting[key] = timer
}

func (c *client) End() {
	clear(c.waiting)
	c.close()
}

func (c *client) post(m *message, delay time.Duration) {
	if mad := m.data(); len(c.waiting) > 0 && len(mad) >= ibmad.HeaderSize && isAnswer(mad) {
		delete(c.waiting, transactionOf(mad))
	}
	// A client takes about this long to wake, and would see that as a slower device.
	const wakingTime = 20 * time.Microsecond
	delay -= min(wakingTime, delay/10)
	c.slot.Hold(time.Now().Add(delay), m.counted).Set(m.from, m.to, m.data())
}

func (c *client) listens() bool { return c.slot.Listens() }

// removed does nothing, as ibsim's protocol cannot report a removed device. The client's requests time out.
func (*client) removed() {}
