package ibmad

import (
	"encoding"
	"fmt"
)

const (
	// Size is the length in bytes of a MAD on the wire.
	Size = 256
	// HeaderSize is the length in bytes of a [Header].
	HeaderSize = 24
)

// Header is the start of every MAD (IBA 13.4.3).
//
//ib:wire size=24
type Header struct {
	BaseVersion   uint8       `ib:"0,8"`
	Class         Class       `ib:"8,8"`
	ClassVersion  uint8       `ib:"16,8"`
	Method        Method      `ib:"24,8"`
	Status        Status      `ib:"32,16"` // in a directed-route SMP, with [StatusReturning]
	ClassSpecific uint16      `ib:"48,16"` // in a directed-route SMP, the hop pointer and hop count
	TID           TID         `ib:"64,64"`
	Attribute     AttributeID `ib:"128,16"`
	Modifier      Modifier    `ib:"160,32"`
	reserved      [2]byte
}

// TID is a transaction ID, which ties a reply to its request. The kernel owns
// the upper 32 bits.
type TID uint64

// AttributeID names an attribute within its class.
type AttributeID uint16

// String returns 0x and four hexadecimal digits.
func (id AttributeID) String() string { return fmt.Sprintf("0x%04x", uint16(id)) }

// Modifier picks one instance of an attribute, such as a port or a block of a table.
type Modifier uint32

// Attribute is a value that a MAD can carry. Pointers to the attribute types of
// this library implement it, and so can a type of yours.
type Attribute interface {
	AttributeID() AttributeID
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// Class is a management class (IBA 13.4.4).
type Class uint8

// The classes that this library has packages for.
const (
	ClassSMP         Class = 0x01 // subnet management, routed by LID
	ClassSA          Class = 0x03 // subnet administration
	ClassPMA         Class = 0x04 // performance management
	ClassDirectedSMP Class = 0x81 // subnet management, on a directed route
)

// IsSMP reports whether MADs of this class go to queue pair 0, on VL15.
func (c Class) IsSMP() bool { return c == ClassSMP || c == ClassDirectedSMP }

// HasRMPP reports whether MADs of this class have a header for the multi-packet
// protocol (IBA 13.6), so that a reply can be of any length.
func (c Class) HasRMPP() bool {
	const deviceManagement, deviceAdministration, bootInformation = 0x06, 0x10, 0x12
	return c == ClassSA || c == deviceManagement || c == deviceAdministration || c == bootInformation || c.HasOUI()
}

// HasOUI reports whether this is a vendor class whose MADs name the vendor, in
// bytes 37 to 39 (IBA 16.5).
func (c Class) HasOUI() bool { return c >= 0x30 && c <= 0x4f }

// DataOffset returns where the attribute starts in a MAD of this class.
func (c Class) DataOffset() int {
	const communicationManagement, firstVendor, lastVendor = 0x07, 0x09, 0x0f
	switch {
	case c == ClassSA:
		return 56
	case c.HasOUI():
		return 40
	case c == communicationManagement, c >= firstVendor && c <= lastVendor:
		return HeaderSize
	}
	return 64
}

var classNames = map[Class]string{ClassSMP: "SMP", ClassSA: "SA", ClassPMA: "PMA", ClassDirectedSMP: "DR-SMP"}

// String returns a short name, or the number of a class that has none here.
func (c Class) String() string {
	if name, ok := classNames[c]; ok {
		return name
	}
	return fmt.Sprintf("class 0x%02x", uint8(c))
}

// Method is what a MAD asks for, or answers (IBA 13.4.5).
type Method uint8

// The common methods, and the SA's own.
const (
	MethodGet          Method = 0x01
	MethodSet          Method = 0x02
	MethodTrap         Method = 0x05
	MethodReport       Method = 0x06
	MethodGetTable     Method = 0x12
	MethodDelete       Method = 0x15
	MethodGetResp      Method = 0x81
	MethodReportResp   Method = 0x86
	MethodGetTableResp Method = 0x92
	MethodDeleteResp   Method = 0x95
)

const responseBit Method = 0x80

// IsResponse reports whether m answers a request.
func (m Method) IsResponse() bool { return m&responseBit != 0 }

// Response returns the method that answers m.
func (m Method) Response() Method {
	if m == MethodSet {
		return MethodGetResp
	}
	return m | responseBit
}

var methodNames = map[Method]string{
	MethodGet: "Get", MethodSet: "Set", MethodTrap: "Trap", MethodReport: "Report",
	MethodGetTable: "GetTable", MethodDelete: "Delete",
	MethodGetResp: "GetResp", MethodReportResp: "ReportResp",
	MethodGetTableResp: "GetTableResp", MethodDeleteResp: "DeleteResp",
}

// String returns the IBA's name, or the number of a method that has none here.
func (m Method) String() string {
	if name, ok := methodNames[m]; ok {
		return name
	}
	return fmt.Sprintf("method 0x%02x", uint8(m))
}
