package sim

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// program is whoever has a port open: a transport in this process, or a client of a
// [Server]. The subnet's mutex guards it.
type program struct {
	subnet *Subnet
	port   *port
	mailbox

	// tag is its place among the programs of its port. It goes into the top of a
	// request's TID, so that another program's response finds its way back.
	tag    uint16
	awaits [256]bool // by class: whether it has sent another program a request

	// These say which requests the program takes.
	claims    []ibmad.RequestKind
	qp        ibmad.QP // all that are sent to this queue pair, if that is above 1
	isSM      bool     // those for a subnet manager and its SA
	isVendors bool     // those of the vendors' classes, as the server of ibping does

	hidden   pma.Capabilities // capabilities that performance agents hide from this program
	inFlight simsock.InFlight // kept only for hooks
}

// mailbox takes a program's packets. Its methods are called with the subnet's mutex held.
type mailbox interface {
	// post keeps a copy of m, and hands it over after the delay.
	post(m *message, delay time.Duration)
	// listens reports whether a request that is posted now would be read.
	listens() bool
	// removed says that the program's device has died.
	removed()
}

// message is a MAD on its way to a program.
type message struct {
	from, to ibmad.Endpoint
	mad      [ibmad.Size]byte
	other    []byte           // in place of mad, if it is longer or shorter
	counted  *simsock.Address // its place in inFlight, or nil
}

func (m *message) data() []byte {
	if m.other != nil {
		return m.other
	}
	return m.mad[:]
}

// trim makes the message as long as data, which is the start of its mad or has outgrown it.
func (m *message) trim(data []byte) {
	switch {
	case &data[0] != &m.mad[0]:
		m.other = data
	case len(data) < ibmad.Size:
		m.other = slices.Clone(data)
	}
}

// scratch is what send works on. It would otherwise be allocated for each MAD.
type scratch struct {
	x     exchange
	reply message
}

const tidOffset = 8

func (s *Subnet) open(at *port, box mailbox) *program {
	programs := s.programs[at]
	tag := slices.Index(programs, nil)
	if tag < 0 {
		tag, programs = len(programs), append(programs, nil)
	}
	p := &program{subnet: s, port: at, mailbox: box, tag: uint16(tag), inFlight: simsock.InFlight{}}
	programs[tag], s.programs[at] = p, programs
	return p
}

func (p *program) close() {
	programs := p.subnet.programs[p.port]
	if i := slices.Index(programs, p); i >= 0 {
		programs[i] = nil
		p.setSM(false)
	}
}

// setSM makes the port say whether a subnet manager runs on it.
func (p *program) setSM(runs bool) {
	if p.isSM == runs {
		return
	}
	p.isSM = runs
	s, info := p.subnet, p.port.edit()
	if info.Capabilities &^= smp.CapIsSM; p.port == s.sm || s.smProgramAt(p.port) != nil {
		info.Capabilities |= smp.CapIsSM
	}
	s.raisePortChanged(p.port, false)
}

// programAt returns the first program at an end port that matches, or nil.
func (s *Subnet) programAt(at *port, matches func(*program) bool) *program {
	for _, p := range s.programs[at] {
		if p != nil && matches(p) {
			return p
		}
	}
	return nil
}

func (s *Subnet) smProgramAt(at *port) *program {
	return s.programAt(at, func(p *program) bool { return p.isSM })
}

// takes reports whether a request that has reached its port is for this program.
func (p *program) takes(h *ibmad.Header, qp ibmad.QP) bool {
	if qp > ibmad.QP1 {
		return qp == p.qp
	}
	return slices.Contains(p.claims, ibmad.RequestKind{Class: h.Class, ClassVersion: h.ClassVersion, Method: h.Method}) ||
		p.isSM && (h.Class == ibmad.ClassSA ||
			h.Class.IsSMP() && (h.Attribute == idOf[smp.SMInfo]() || h.Method == ibmad.MethodTrap)) ||
		p.isVendors && h.Class.HasOUI()
}

// source returns where the program's packets come from.
func (p *program) source(to ibmad.Endpoint, qp ibmad.QP) ibmad.Endpoint {
	if to.LID == ibmad.PermissiveLID {
		return ibmad.Endpoint{LID: to.LID, QP: qp}
	}
	return ibmad.Endpoint{LID: p.port.info.LID, SL: to.SL, QP: qp}
}

// send takes a request of [ibmad.Size] bytes to its agent, and posts the reply. It
// reports false if there will be none. It lets go of the mutex while hooks run.
func (p *program) send(packet ibmad.Packet, from ibmad.QP, work *scratch) bool {
	x, reply := &work.x, &work.reply
	reply.from, reply.to, reply.other, reply.counted = packet.Peer, p.source(packet.Peer, from), nil, nil
	*x = exchange{
		subnet: p.subnet, sender: p, from: p.port, fromQP: from, to: packet.Peer, request: packet.Data, reply: reply.mad[:],
	}
	if !p.subnet.deliver(x) {
		return false
	}
	fault := p.runHooks(x, reply)
	delay, answered := p.subnet.answer(x, &fault)
	if !answered || delay > 0 && delay >= packet.Timeout { // as the kernel drops a late reply
		p.inFlight.Add(reply.counted, -1)
		return x.passedOn
	}
	if fault.Cut > 0 {
		x.reply = x.reply[:min(fault.Cut, len(x.reply))]
	}
	reply.trim(x.reply)
	for range 1 + max(fault.Repeat, 0) {
		p.post(reply, delay)
		reply.counted = nil
	}
	return true
}

func (p *program) runHooks(x *exchange, reply *message) Fault {
	if len(p.subnet.hooks) == 0 {
		return Fault{}
	}
	request := x.describe()
	reply.counted = &simsock.Address{Route: request.Route, LID: x.to.LID, SA: x.Class == ibmad.ClassSA}
	request.InFlight = p.inFlight.Add(reply.counted, +1)
	return p.subnet.callHooks(request)
}

// passOn gives a request to the program that takes it, and reports whether there is one.
func (x *exchange) passOn(delay time.Duration) bool {
	taker := x.subnet.programAt(x.entry.end(), func(p *program) bool { return p.takes(&x.Header, x.to.QP) && p.listens() })
	if taker == nil || x.Class.IsSMP() && x.Method != ibmad.MethodTrap && !x.passesMKey() {
		return false
	}
	m := &message{from: x.sender.source(x.to, x.fromQP), to: x.to}
	copy(m.mad[:], x.request)
	if x.Class == ibmad.ClassDirectedSMP {
		copy(m.mad[returnPath:], x.reply[returnPath:])
	}
	binary.BigEndian.PutUint16(m.mad[tidOffset:], x.sender.tag)
	x.sender.awaits[x.Class], x.passedOn = true, true
	taker.post(m, delay)
	return true
}

// respond takes a response to whoever sent the request.
func (p *program) respond(packet ibmad.Packet, from ibmad.QP) {
	s, m := p.subnet, &message{from: p.source(packet.Peer, from), to: packet.Peer}
	var header ibmad.Header
	if header.UnmarshalBinary(packet.Data) != nil {
		return
	}
	m.trim(append(m.mad[:0], packet.Data...))
	var at *port
	if header.Class == ibmad.ClassDirectedSMP {
		at = followReturnPath(p.port, m.mad[:])
	} else {
		at = s.followLID(p.port, packet.Peer.LID)
	}
	switch {
	case at == nil:
	case at.end() == s.sm && header.Method == ibmad.MethodReportResp:
		delete(s.sa.unanswered, header.TID)
	default:
		tag := binary.BigEndian.Uint16(m.mad[tidOffset:])
		asked := func(p *program) bool { return p.tag == tag && p.awaits[header.Class] }
		if asker := s.programAt(at.end(), asked); asker != nil {
			asker.post(m, 0)
		}
	}
}
