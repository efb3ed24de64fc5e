package sa

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// NodeRecord describes a node as seen at one of its end ports (IBA 15.2.5.2). A
// switch has one, and any other node one for each port.
//
//ib:wire size=108 id=0x0011
type NodeRecord struct {
	LID          ibmad.LID `ib:"0,16" sa:"0"`
	smp.NodeInfo `ib:"32,320" sa:"2+"`
	Description  smp.Description `ib:"352,512" sa:"14"`
	reserved     [2]byte
}

// PortInfoRecord is the SA's copy of a port's PortInfo (IBA 15.2.5.3). A filter's
// Capabilities must be equal, unless the query has [WithModifier]([HasCapabilities]).
//
//ib:wire size=68 id=0x0012
type PortInfoRecord struct {
	EndPortLID   ibmad.LID     `ib:"0,16" sa:"0"`
	Port         ibmad.PortNum `ib:"16,8" sa:"1"`
	Options      uint8         `ib:"24,8" sa:"2"` // in a filter, 0x80 says that extended speeds are understood
	smp.PortInfo `ib:"32,512" sa:"3+,-LinkSpeedExt2Active,-LinkSpeedExt2Supported,-LinkSpeedExt2Enabled"`
}

// LinkRecord is one direction of a cable (IBA 15.2.5.10).
//
//ib:wire size=6 id=0x0020
type LinkRecord struct {
	FromLID  ibmad.LID     `ib:"0,16" sa:"0"`
	FromPort ibmad.PortNum `ib:"16,8" sa:"1"`
	ToPort   ibmad.PortNum `ib:"24,8" sa:"2"`
	ToLID    ibmad.LID     `ib:"32,16" sa:"3"`
}

// SwitchInfoRecord is the SA's copy of a switch's SwitchInfo (IBA 15.2.5.5).
//
//ib:wire size=24 id=0x0014
type SwitchInfoRecord struct {
	LID            ibmad.LID `ib:"0,16" sa:"0"`
	smp.SwitchInfo `ib:"32,160,cut"`
	reserved       [2]byte
}

// SMInfoRecord describes one of the subnet's managers (IBA 15.2.5.11).
//
//ib:wire size=25 id=0x0018
type SMInfoRecord struct {
	LID        ibmad.LID `ib:"0,16" sa:"0"`
	smp.SMInfo `ib:"32,168" sa:"2+"`
	reserved   [2]byte
}

// LFTRecord is one block of a switch's linear forwarding table (IBA 15.2.5.6).
//
//ib:wire size=72 id=0x0015
type LFTRecord struct {
	LID          ibmad.LID `ib:"0,16" sa:"0"`
	Block        uint16    `ib:"16,16" sa:"1"`
	smp.LFTBlock `ib:"64,512"`
	reserved     [4]byte
}

// MFTRecord is one block of a switch's multicast forwarding table (IBA 15.2.5.8).
// Block and Position are those of [smp.MFTModifier].
//
//ib:wire size=72 id=0x0017
type MFTRecord struct {
	LID          ibmad.LID `ib:"0,16" sa:"0"`
	Position     uint8     `ib:"16,4" sa:"1"`
	Block        uint16    `ib:"23,9" sa:"3"`
	smp.MFTBlock `ib:"64,512"`
	reserved     [5]byte
}

// SL2VLRecord is the SL2VL table of a port or, on a switch, of a pair of ports
// (IBA 15.2.5.4).
//
//ib:wire size=16 id=0x0013
type SL2VLRecord struct {
	LID            ibmad.LID     `ib:"0,16" sa:"0"`
	InPort         ibmad.PortNum `ib:"16,8" sa:"1"`
	OutPort        ibmad.PortNum `ib:"24,8" sa:"2"`
	smp.SL2VLTable `ib:"64,64"`
	reserved       [4]byte
}

// VLArbRecord is one block of a port's VL arbitration tables (IBA 15.2.5.9).
//
//ib:wire size=72 id=0x0036
type VLArbRecord struct {
	LID            ibmad.LID     `ib:"0,16" sa:"0"`
	Port           ibmad.PortNum `ib:"16,8" sa:"1"`
	Block          smp.VLArbPart `ib:"24,8" sa:"2"`
	smp.VLArbBlock `ib:"64,512"`
	reserved       [4]byte
}

// PKeyRecord is one block of a port's partition table (IBA 15.2.5.13). The SA
// gives it only to a query that has [WithSMKey].
//
//ib:wire size=72 id=0x0033
type PKeyRecord struct {
	LID           ibmad.LID     `ib:"0,16" sa:"0"`
	Block         uint16        `ib:"16,16" sa:"1"`
	Port          ibmad.PortNum `ib:"32,8" sa:"2"`
	smp.PKeyBlock `ib:"64,512"`
	reserved      [3]byte
}

// GUIDInfoRecord is one block of a port's GUIDs (IBA 15.2.5.18).
//
//ib:wire size=72 id=0x0030
type GUIDInfoRecord struct {
	LID      ibmad.LID     `ib:"0,16" sa:"0"`
	Block    uint8         `ib:"16,8" sa:"1"`
	GUIDs    [8]ibmad.GUID `ib:"64,512" sa:"4+"`
	reserved [5]byte
}

// ServiceRecord is a service that a port has registered (IBA 15.2.5.14).
//
//ib:wire size=176 id=0x0031
type ServiceRecord struct {
	ID       uint64          `ib:"0,64" sa:"0"`
	GID      ibmad.GID       `ib:"64,128" sa:"1"`
	PKey     ibmad.PKey      `ib:"192,16" sa:"2"`
	Lease    uint32          `ib:"224,32" sa:"4"` // seconds; all ones is for ever
	Key      [2]ibmad.Key    `ib:"256,128" sa:"5"`
	Name     smp.Description `ib:"384,512" sa:"6"`
	Data8    [16]uint8       `ib:"896,128" sa:"7+"`
	Data16   [8]uint16       `ib:"1024,128" sa:"23+"`
	Data32   [4]uint32       `ib:"1152,128" sa:"31+"`
	Data64   [2]uint64       `ib:"1280,128" sa:"35+"`
	reserved [2]byte
}
