package sa

import "github.com/ibkit/ibkit/ibmad"

// PathRecord says how to get from one port to another (IBA 15.2.5.16).
//
//ib:wire size=64 id=0x0035
type PathRecord struct {
	ServiceID          uint64     `ib:"0,64" sa:"0-1"`
	DGID               ibmad.GID  `ib:"64,128" sa:"2"`
	SGID               ibmad.GID  `ib:"192,128" sa:"3"`
	DLID               ibmad.LID  `ib:"320,16" sa:"4"`
	SLID               ibmad.LID  `ib:"336,16" sa:"5"`
	RawTraffic         bool       `ib:"352,1" sa:"6"`
	FlowLabel          uint32     `ib:"356,20" sa:"8"`
	HopLimit           uint8      `ib:"376,8" sa:"9"`
	TrafficClass       uint8      `ib:"384,8" sa:"10"`
	Reversible         bool       `ib:"392,1" sa:"11"`
	NumbPath           uint8      `ib:"393,7" sa:"12"` // in a filter, the most paths for each pair of ports
	PKey               ibmad.PKey `ib:"400,16" sa:"13"`
	QoSClass           uint16     `ib:"416,12" sa:"14"`
	SL                 ibmad.SL   `ib:"428,4" sa:"15"`
	MTUSelector        Selector   `ib:"432,2,nonzero" sa:"16"`
	MTU                ibmad.MTU  `ib:"434,6" sa:"16-17"`
	RateSelector       Selector   `ib:"440,2,nonzero" sa:"18"`
	Rate               ibmad.Rate `ib:"442,6" sa:"18-19"`
	PacketLifeSelector Selector   `ib:"448,2,nonzero" sa:"20"`
	PacketLife         uint8      `ib:"450,6" sa:"20-21"` // 4.096 µs × 2^value
	Preference         uint8      `ib:"456,8" sa:"22"`    // the lowest is the best
	reserved           [7]byte
}

// MCMemberRecord is a multicast group, or one port's membership of it (IBA
// 15.2.5.17). Without an SM_Key the SA lists each group once, with no member.
//
//ib:wire size=52 id=0x0038
type MCMemberRecord struct {
	MGID               ibmad.GID  `ib:"0,128" sa:"0"`
	PortGID            ibmad.GID  `ib:"128,128" sa:"1"`
	QKey               ibmad.QKey `ib:"256,32" sa:"2"`
	MLID               ibmad.LID  `ib:"288,16" sa:"3"`
	MTUSelector        Selector   `ib:"304,2,nonzero" sa:"4"`
	MTU                ibmad.MTU  `ib:"306,6" sa:"4-5"`
	TrafficClass       uint8      `ib:"312,8" sa:"6"`
	PKey               ibmad.PKey `ib:"320,16" sa:"7"`
	RateSelector       Selector   `ib:"336,2,nonzero" sa:"8"`
	Rate               ibmad.Rate `ib:"338,6" sa:"8-9"`
	PacketLifeSelector Selector   `ib:"344,2,nonzero" sa:"10"`
	PacketLife         uint8      `ib:"346,6" sa:"10-11"` // 4.096 µs × 2^value
	SL                 ibmad.SL   `ib:"352,4" sa:"12"`
	FlowLabel          uint32     `ib:"356,20" sa:"13"`
	HopLimit           uint8      `ib:"376,8" sa:"14"`
	Scope              uint8      `ib:"384,4" sa:"15"`
	JoinState          uint8      `ib:"388,4" sa:"16"` // bits: 1 full member, 2 non-member, 4 and 8 send only
	ProxyJoin          bool       `ib:"392,1" sa:"17"`
	reserved           [3]byte
}
