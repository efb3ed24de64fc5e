package sa

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// InformInfo asks the SA to report notices, or to stop (IBA 13.4.8.3). [Subscribe]
// sends it for you. All ones in LIDBegin, Type, Trap or Producer stand for any.
//
//ib:wire size=36 id=0x0003
type InformInfo struct {
	GID       ibmad.GID `ib:"0,128"` // of the issuer; if it is zero, the range of LIDs counts
	LIDBegin  ibmad.LID `ib:"128,16"`
	LIDEnd    ibmad.LID `ib:"144,16"`
	Generic   uint8     `ib:"176,8"` // 1 for the IBA's traps, 0 for a vendor's
	Subscribe uint8     `ib:"184,8"` // 1 to begin, 0 to end
	Type      uint16    `ib:"192,16"`
	Trap      smp.Trap  `ib:"208,16"`
	QP        ibmad.QP  `ib:"224,24"` // to end a subscription, the queue pair that it came from
	RespTime  uint8     `ib:"251,5"`  // 4.096 µs × 2^value
	Producer  uint32    `ib:"264,24"`
	reserved  [4]byte
}

// InformInfoRecord is a subscription that the SA holds (IBA 15.2.5.12).
//
//ib:wire size=60 id=0x00f3
type InformInfoRecord struct {
	SubscriberGID ibmad.GID `ib:"0,128" sa:"0"`
	Enum          uint16    `ib:"128,16" sa:"1"`
	InformInfo    `ib:"192,288"`
	reserved      [6]byte
}

// Notice is the attribute of a Report (IBA 13.4.8.2). It is for programs that show
// or send Reports; a [Subscription] gives what it says, as an [smp.Notice].
//
//ib:wire size=80 id=0x0002
type Notice struct {
	Generic   bool          `ib:"0,1"`
	Type      uint8         `ib:"1,7"`  // 0 fatal, 1 urgent, 2 security, 3 subnet management, 4 informational
	Producer  uint32        `ib:"8,24"` // 1 adapter, 2 switch, 3 router, 4 class manager
	Trap      smp.Trap      `ib:"32,16"`
	IssuerLID ibmad.LID     `ib:"48,16"`
	Toggle    bool          `ib:"64,1"`
	Count     uint16        `ib:"65,15"`
	Details   NoticeDetails `ib:"80,432"`
	IssuerGID ibmad.GID     `ib:"512,128"`
}

// These are the offsets in a notice's details of the LID, port or GID that it is about.
const (
	switchLIDAt = 0
	lidAt       = 2
	portAt      = 4
	gidAt       = 6
)

// NewNotice returns the attribute that reports n.
func NewNotice(n smp.Notice) Notice {
	const urgent, security, management, informational = 1, 2, 3, 4
	const byAdapter, bySwitch, byManager = 1, 2, 4

	out := Notice{
		Generic: true, Type: informational, Producer: byAdapter,
		Trap: n.Trap, IssuerLID: n.IssuerLID, IssuerGID: n.IssuerGID,
	}
	switch n.Trap {
	case smp.TrapPortUp, smp.TrapPortDown, smp.TrapGroupCreated, smp.TrapGroupDeleted:
		out.Type, out.Producer = management, byManager
		copy(out.Details[gidAt:], n.GID[:])
		return out
	case smp.TrapLinkChanged:
		out.Type, out.Producer = urgent, bySwitch
		binary.BigEndian.PutUint16(out.Details[switchLIDAt:], uint16(n.LID))
		return out
	case smp.TrapLinkErrors, smp.TrapBufferOverrun, smp.TrapFlowControlTimeout:
		out.Type, out.Producer = urgent, bySwitch
		out.Details[portAt] = byte(n.Port)
	case smp.TrapBadMKey, smp.TrapBadPKey, smp.TrapBadQKey, smp.TrapBadSwitchPKey:
		out.Type = security
	}
	binary.BigEndian.PutUint16(out.Details[lidAt:], uint16(n.LID))
	return out
}

// Decode returns what a generic notice says. It reads only the bytes of the details
// that the trap defines, as the others may hold anything.
func (n *Notice) Decode() smp.Notice {
	out := smp.Notice{Trap: n.Trap, IssuerLID: n.IssuerLID, IssuerGID: n.IssuerGID}
	lid := func(at int) ibmad.LID { return ibmad.LID(binary.BigEndian.Uint16(n.Details[at:])) }
	switch n.Trap {
	case smp.TrapPortUp, smp.TrapPortDown, smp.TrapGroupCreated, smp.TrapGroupDeleted:
		copy(out.GID[:], n.Details[gidAt:])
	case smp.TrapLinkChanged:
		out.LID = lid(switchLIDAt)
	case smp.TrapLinkErrors, smp.TrapBufferOverrun, smp.TrapFlowControlTimeout:
		out.LID, out.Port = lid(lidAt), ibmad.PortNum(n.Details[portAt])
	case smp.TrapPortChanged, smp.TrapSystemImageChanged, smp.TrapBadMKey, smp.TrapBadPKey, smp.TrapBadQKey:
		out.LID = lid(lidAt)
	}
	return out
}

// NoticeDetails is the part of a [Notice] whose layout depends on the trap. The
// details of a security trap hold a key, so the type prints and marshals as an
// [ibmad.Key] does.
type NoticeDetails [54]byte

// String returns "0" or "hidden".
func (d NoticeDetails) String() string {
	if d == (NoticeDetails{}) {
		return ibmad.Key(0).String()
	}
	return ibmad.Key(1).String()
}

// MarshalText returns the same text as [NoticeDetails.String].
func (d NoticeDetails) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
