package ibmad

import (
	"fmt"
	"time"
)

// Request is one MAD to be sent and answered.
type Request struct {
	// To is the agent's address, for every class but [ClassDirectedSMP].
	To Endpoint
	// Route is the way to the node, for [ClassDirectedSMP].
	Route Route

	Class        Class
	ClassVersion uint8
	Method       Method
	Attribute    AttributeID
	Modifier     Modifier

	// ClassHeader is what the class puts between the common header and
	// [Class.DataOffset], such as an M_Key. Data is the attribute. Both are
	// padded with zeros.
	ClassHeader, Data []byte

	// MinTimeout makes each attempt wait at least this long, for a request that
	// is known to be slow.
	MinTimeout time.Duration

	// MaxAttempts, if above zero, limits how many times the request is sent when
	// no reply comes. Use it for a request that costs its agent much work.
	MaxAttempts int
}

// Reply is the answer to a [Request].
type Reply struct {
	Header

	// ClassHeader is the bytes between the common header and [Class.DataOffset],
	// and Data all the bytes after that.
	ClassHeader, Data []byte
}

// encode writes the MAD, all but its TID, and returns the header.
func (r *Request) encode(mad *[Size]byte) (Header, error) {
	if r.Method.IsResponse() {
		return Header{}, fmt.Errorf("%v is not a request", r.Method)
	}
	header := Header{
		BaseVersion: 1, Class: r.Class, ClassVersion: r.ClassVersion,
		Method: r.Method, Attribute: r.Attribute, Modifier: r.Modifier,
	}
	err := encodeMAD(mad, &header, r.ClassHeader, r.Data)
	if err == nil && r.Class == ClassDirectedSMP {
		err = r.Route.put(mad)
	}
	return header, err
}

func encodeMAD(mad *[Size]byte, header *Header, classHeader, data []byte) error {
	offset := header.Class.DataOffset()
	if len(classHeader) > offset-HeaderSize || len(data) > Size-offset {
		return fmt.Errorf("a %v MAD holds %d bytes of class header and %d of data, not %d and %d",
			header.Class, offset-HeaderSize, Size-offset, len(classHeader), len(data))
	}
	*mad = [Size]byte{}
	copy(mad[HeaderSize:], classHeader)
	copy(mad[offset:], data)
	_, err := header.AppendBinary(mad[:0])
	return err
}

// resolve checks the address of an agent of this class and fills in its defaults.
func (to Endpoint) resolve(class Class) (Endpoint, error) {
	switch {
	case class == ClassDirectedSMP:
		return Endpoint{LID: PermissiveLID}, nil
	case !to.LID.IsUnicast() && to.GID.IsZero():
		return to, ErrNoLID
	case to.SL >= NumSLs:
		return to, fmt.Errorf("there is no SL %d", to.SL)
	case class == ClassSMP:
		return Endpoint{LID: to.LID}, nil
	}
	if to.QP == QP0 {
		to.QP = QP1
	}
	if to.QKey == 0 {
		to.QKey = GSIQKey
	}
	return to, nil
}

// minSize returns the length of the shortest MAD of this class that is whole.
func (c Class) minSize() int {
	if c.HasRMPP() {
		return c.DataOffset()
	}
	return Size
}

// answeredBy reports whether a MAD with the request's TID and this header is a
// reply to the request h.
func (h *Header) answeredBy(reply *Header) bool {
	// Some devices clear the top bit, by which a sender says what it supports.
	const instance = 1<<31 - 1
	switch {
	case reply.Class != h.Class:
		return false
	case h.Class.IsSMP():
		return reply.Method == h.Method.Response() && reply.Attribute == h.Attribute &&
			(reply.Modifier^h.Modifier)&instance == 0
	case reply.Status&StatusRedirect != 0:
		return reply.Method.IsResponse() // it carries ClassPortInfo, whatever was asked
	case reply.Status != 0:
		return reply.Method.IsResponse() && reply.Attribute == h.Attribute
	}
	return reply.Method == h.Method.Response() && reply.Attribute == h.Attribute
}

// newReply splits a MAD that has all its headers, and copies nothing.
func newReply(header *Header, mad []byte) Reply {
	split := header.Class.DataOffset()
	reply := Reply{Header: *header, ClassHeader: mad[HeaderSize:split:split], Data: mad[split:]}
	if header.Class == ClassDirectedSMP {
		reply.Status &^= StatusReturning
	}
	return reply
}

// detach copies the reply's bytes out of the call's buffer. A reply that is longer than one MAD
// already has its own.
func (r *Reply) detach() {
	if split := len(r.ClassHeader); r.Data != nil && HeaderSize+split+len(r.Data) <= Size {
		body := append(append(make([]byte, 0, split+len(r.Data)), r.ClassHeader...), r.Data...)
		r.ClassHeader, r.Data = body[:split:split], body[split:]
	}
}

// redirection returns the address that a redirecting reply points to (IBA 13.5.2).
func (r *Reply) redirection() (Endpoint, error) {
	const classNVIDIA, vendorKeySize = 0x0a, 8

	data := r.Data
	if r.Class == classNVIDIA { // its key stands before every attribute
		data = data[vendorKeySize:]
	}
	var info ClassPortInfo
	if err := info.UnmarshalBinary(data); err != nil {
		return Endpoint{}, fmt.Errorf("%w: %w", StatusRedirect, err)
	}
	if !info.RedirectLID.IsUnicast() {
		return Endpoint{}, fmt.Errorf("%w to %v, with no LID", StatusRedirect, info.RedirectGID)
	}
	return Endpoint{
		LID: info.RedirectLID, SL: info.RedirectSL, QP: info.RedirectQP, QKey: info.RedirectQKey,
		PKey: info.RedirectPKey, GID: info.RedirectGID,
	}.resolve(r.Class)
}
