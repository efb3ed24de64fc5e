package sim

import (
	"encoding"
	"encoding/binary"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// exchange is one request and its reply.
type exchange struct {
	ibmad.Header
	subnet   *Subnet
	sender   *program
	from     *port
	fromQP   ibmad.QP
	to       ibmad.Endpoint
	start    *port // of a directed route, whose first part may go by LID
	entry    *port // by which the request entered its destination node
	wrongSL  bool
	passedOn bool          // to a program, which may respond
	cutOff   bool          // the request has taken down a link on the reply's way
	took     time.Duration // what the agent needed beyond the device's response time

	request, reply []byte
}

// noReply is what an agent returns in place of a status when it stays silent.
const noReply ibmad.Status = 0xffff

// deliver finds the port at which a request arrives, and reports false if there is none.
func (s *Subnet) deliver(x *exchange) bool {
	if x.UnmarshalBinary(x.request) != nil || x.Method.IsResponse() {
		return false
	}
	copy(x.reply, x.request)
	if x.Class == ibmad.ClassDirectedSMP {
		if x.start = x.from; x.byLID() {
			x.start = s.followLID(x.from, x.to.LID)
		}
		x.entry = followRoute(x.start, x.reply)
		return x.entry != nil
	}
	if x.entry = s.followLID(x.from, x.to.LID); x.entry == nil || x.Class.IsSMP() {
		return x.entry != nil
	}
	x.wrongSL = x.to.SL != s.sls[x.to.LID] && (x.Class != ibmad.ClassSA || x.to.SL != x.from.info.SMSL)
	// Only SMPs pass a port that is not yet active.
	return x.entry == x.from || x.from.info.State == smp.StateActive && x.entry.info.State == smp.StateActive
}

// answer makes the reply and returns how long it takes, or false if there is none.
func (s *Subnet) answer(x *exchange, fault *Fault) (time.Duration, bool) {
	const smpDataSize = 64
	if fault.Drop {
		return 0, false
	}
	if data := x.reply[x.Class.DataOffset():]; x.Class.IsSMP() {
		clear(data[:smpDataSize])
	} else {
		clear(data)
	}
	status, delay := s.serve(x, fault)
	if status == noReply || fault.DropReply || x.cutOff || s.routing.written && x.byLID() && !x.hasWayBack() {
		return 0, false
	}
	header := x.Header
	header.Method, header.Status = x.Method.Response(), status
	if x.Class == ibmad.ClassDirectedSMP {
		header.Status |= ibmad.StatusReturning
	}
	_, _ = header.AppendBinary(x.reply[:0]) // each field is as wide as its type
	return delay + x.took + fault.Delay, true
}

func (s *Subnet) serve(x *exchange, fault *Fault) (ibmad.Status, time.Duration) {
	n := x.entry.node
	if n.dead {
		return noReply, 0
	}
	var delay time.Duration
	if s.responseTime > 0 {
		delay = workOff(&n.busyUntil, s.responseTime)
	}
	switch {
	case fault.Status != 0:
		return fault.Status, delay
	case fault.Redirect != ibmad.Endpoint{}:
		return x.redirect(fault.Redirect), delay
	case x.BaseVersion != 1:
		return ibmad.StatusBadVersion, delay
	case x.passOn(delay + fault.Delay):
		return noReply, 0
	case x.Class.IsSMP():
		return serveSMP(x), delay
	case x.Class == ibmad.ClassPMA:
		return servePMA(x), delay
	case x.Class == mlx.Class:
		return serveVendor(x), delay
	case x.Class == ibmad.ClassSA:
		return s.serveSA(x), delay
	}
	return ibmad.StatusUnsupportedAttribute, delay
}

// workOff puts a job that takes d behind the others, and returns how long until it is done.
func workOff(busyUntil *time.Time, d time.Duration) time.Duration {
	now := time.Now()
	d += max(busyUntil.Sub(now), 0)
	*busyUntil = now.Add(d)
	return d
}

func (x *exchange) redirect(to ibmad.Endpoint) ibmad.Status {
	info := ibmad.ClassPortInfo{
		BaseVersion: 1, ClassVersion: x.ClassVersion, RedirectGID: to.GID, RedirectSL: to.SL,
		RedirectLID: to.LID, RedirectPKey: to.PKey, RedirectQP: to.QP, RedirectQKey: to.QKey,
	}
	x.Attribute = info.AttributeID()
	out := x.out()
	if x.Class == mlx.Class {
		out = out[:mlxreg.KeySize]
	}
	return ibmad.StatusRedirect | encoded(info.AppendBinary(out))
}

func (x *exchange) describe() Request {
	route, _ := ibmad.RouteOf(x.request)
	end := x.entry.end().spec
	return Request{
		Header: x.Header, Node: end.Node, Port: end, To: x.to, Route: route,
		WrongSL: x.wrongSL, Data: slices.Clone(x.in()),
	}
}

// byLID reports whether the forwarding tables take the request, all or part of the way.
func (x *exchange) byLID() bool { return x.Class != ibmad.ClassDirectedSMP || x.to.LID.IsUnicast() }

// key returns the M_Key, PM_Key or vendor's key.
func (x *exchange) key() ibmad.Key {
	return ibmad.Key(binary.BigEndian.Uint64(x.request[ibmad.HeaderSize:]))
}

func (x *exchange) isSet() bool { return x.Method == ibmad.MethodSet }

// in returns the request's attribute, and out the place to append the reply's to.
func (x *exchange) in() []byte  { return x.request[x.Class.DataOffset():] }
func (x *exchange) out() []byte { return x.reply[x.Class.DataOffset():][:0] }

// decode reads the request's attribute. That cannot fail, since a MAD has room for any.
func (x *exchange) decode(into encoding.BinaryUnmarshaler) { _ = into.UnmarshalBinary(x.in()) }

// encoded turns the result of AppendBinary into a status. It fails only if the
// topology has a value that does not fit its field.
func encoded(_ []byte, err error) ibmad.Status {
	if err != nil {
		return ibmad.StatusInvalidField
	}
	return 0
}
