package ibmad

// ClassPortInfo says what a class's agent on a port can do and, in a reply that
// redirects, where the agent is (IBA 13.4.8.1). Each class gives the capability
// bits its own meaning.
//
//ib:wire size=72 id=0x0001
type ClassPortInfo struct {
	BaseVersion          uint8  `ib:"0,8"`
	ClassVersion         uint8  `ib:"8,8"`
	CapabilityMask       uint16 `ib:"16,16"`
	CapabilityMask2      uint32 `ib:"32,27"`
	RespTimeValue        uint8  `ib:"59,5"` // the longest answer takes 4.096 µs × 2^value
	RedirectGID          GID    `ib:"64,128"`
	RedirectTrafficClass uint8  `ib:"192,8"`
	RedirectSL           SL     `ib:"200,4"`
	RedirectFlowLabel    uint32 `ib:"204,20"`
	RedirectLID          LID    `ib:"224,16"`
	RedirectPKey         PKey   `ib:"240,16"`
	RedirectQP           QP     `ib:"264,24"`
	RedirectQKey         QKey   `ib:"288,32"`
	TrapGID              GID    `ib:"320,128"`
	TrapTrafficClass     uint8  `ib:"448,8"`
	TrapSL               SL     `ib:"456,4"`
	TrapFlowLabel        uint32 `ib:"460,20"`
	TrapLID              LID    `ib:"480,16"`
	TrapPKey             PKey   `ib:"496,16"`
	TrapHopLimit         uint8  `ib:"512,8"`
	TrapQP               QP     `ib:"520,24"`
	TrapQKey             QKey   `ib:"544,32"`
	reserved             [1]byte
}
