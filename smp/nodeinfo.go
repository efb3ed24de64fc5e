package smp

import (
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
)

// NodeType is the kind of a node.
type NodeType uint8

// The kinds of node. A host's adapter is a channel adapter, or CA.
const (
	CA NodeType = iota + 1
	Switch
	Router
)

// String returns "ca", "switch" or "router".
func (t NodeType) String() string { return nameOf(t, "NodeType", "", "ca", "switch", "router") }

// MarshalText returns the same text as [NodeType.String].
func (t NodeType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// nameOf returns names[code], or kind(code) for a code that has no name.
func nameOf[C ~uint8](code C, kind string, names ...string) string {
	if int(code) < len(names) && names[code] != "" {
		return names[code]
	}
	return fmt.Sprintf("%s(%d)", kind, uint8(code))
}

// NodeInfo identifies a node, and the port by which the request entered it
// (IBA 14.2.5.3).
//
//ib:wire size=40 id=0x0011
type NodeInfo struct {
	BaseVersion  uint8         `ib:"0,8"`
	ClassVersion uint8         `ib:"8,8"`
	Type         NodeType      `ib:"16,8"`
	NumPorts     ibmad.PortNum `ib:"24,8"`
	SystemGUID   ibmad.GUID    `ib:"32,64"`
	NodeGUID     ibmad.GUID    `ib:"96,64"`
	PortGUID     ibmad.GUID    `ib:"160,64"`
	PartitionCap uint16        `ib:"224,16"`
	DeviceID     uint16        `ib:"240,16"`
	Revision     uint32        `ib:"256,32"`
	LocalPort    ibmad.PortNum `ib:"288,8"`
	VendorID     uint32        `ib:"296,24"`
}

// NodeDescription is the name that a node gives itself (IBA 14.2.5.2).
//
//ib:wire size=64 id=0x0010
type NodeDescription struct {
	Text Description `ib:"0,512"`
}

// Description is a node's description, byte for byte. Any host sets its own, so
// it is neither unique nor to be trusted. Convert it to string for the raw bytes.
type Description string

// String returns the description made safe to print. As in the diagnostic tools,
// each byte that is not printable ASCII becomes a space.
func (d Description) String() string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' }
	if !strings.ContainsFunc(string(d), unsafe) {
		return string(d)
	}
	text := []byte(d)
	for i, b := range text {
		if unsafe(rune(b)) {
			text[i] = ' '
		}
	}
	return string(text)
}

// MarshalText returns the same text as [Description.String]: JSON lets some control
// characters through.
func (d Description) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// SwitchInfo holds a switch's table sizes and settings (IBA 14.2.5.4).
//
//ib:wire size=64 id=0x0012
type SwitchInfo struct {
	LinearFDBCap               uint16        `ib:"0,16"` // entries
	RandomFDBCap               uint16        `ib:"16,16"`
	MulticastFDBCap            uint16        `ib:"32,16"`
	LinearFDBTop               ibmad.LID     `ib:"48,16"`
	DefaultPort                ibmad.PortNum `ib:"64,8"`
	DefaultMulticastPrimary    ibmad.PortNum `ib:"72,8"`
	DefaultMulticastNotPrimary ibmad.PortNum `ib:"80,8"`
	LifeTimeValue              uint8         `ib:"88,5"`
	PortStateChange            bool          `ib:"93,1"` // a Set of true clears it, so the SM misses the change
	OptimizedSL2VL             uint8         `ib:"94,2"` // bit 0: one Set can program many SL2VL tables
	LIDsPerPort                uint16        `ib:"96,16"`
	PartitionEnforcementCap    uint16        `ib:"112,16"`
	InboundEnforcementCap      bool          `ib:"128,1"`
	OutboundEnforcementCap     bool          `ib:"129,1"`
	FilterRawInboundCap        bool          `ib:"130,1"`
	FilterRawOutboundCap       bool          `ib:"131,1"`
	EnhancedPort0              bool          `ib:"132,1"`
	MulticastFDBTop            ibmad.LID     `ib:"144,16"`
	reserved                   [46]byte
}

// SMState is the state of a subnet manager.
type SMState uint8

// The states of a subnet manager.
const (
	SMNotActive SMState = iota
	SMDiscovering
	SMStandby
	SMMaster
)

// String returns the IBA's name for the state.
func (s SMState) String() string {
	return nameOf(s, "SMState", "NotActive", "Discovering", "Standby", "Master")
}

// MarshalText returns the same text as [SMState.String].
func (s SMState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// SMInfo describes a subnet manager (IBA 14.2.5.13).
//
//ib:wire size=21 id=0x0020
type SMInfo struct {
	GUID          ibmad.GUID `ib:"0,64"`
	SMKey         ibmad.Key  `ib:"64,64"`
	ActivityCount uint32     `ib:"128,32"`
	Priority      uint8      `ib:"160,4"`
	State         SMState    `ib:"164,4"`
}
