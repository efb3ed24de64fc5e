package dump

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// PartitionConf is OpenSM's partitions.conf. Besides what it defines, every end port is
// a limited member of the default partition, and the manager's port a full one.
type PartitionConf struct {
	// Definitions is in the order of the file. Those with one key add up, and the last
	// word about a port holds.
	Definitions []PartitionDefinition

	// Manager is the subnet manager's port, for which SELF stands. If it is zero,
	// [PartitionConf.Compare] takes the one that the subnet's ports name.
	Manager ibmad.GUID
}

// PartitionDefinition is one rule of a [PartitionConf], up to its semicolon.
type PartitionDefinition struct {
	Name   string
	PKey   ibmad.PKey // without the top bit; where the file has none, the one that OpenSM picks
	Index0 bool       // indx0: the key goes first in its members' tables
	IPoIB  bool       // the partition has a broadcast group, with these settings
	GroupSettings

	Members []PartitionMember
	Groups  []PartitionGroup
	Line    int
}

// GroupSettings is how OpenSM creates a multicast group. What the file leaves out has
// OpenSM's default, except that a zero QKey stands for 0x0b1b in an IP group. A
// definition's SL is that of the partition's paths too, if QoS is on.
type GroupSettings struct {
	MTU          ibmad.MTU
	Rate         ibmad.Rate
	SL           ibmad.SL
	QKey         ibmad.QKey
	TrafficClass uint8
	FlowLabel    uint32
	Scopes       uint16 // a bit for each scope that gets a group; none stands for link-local
}

// PartitionGroup is a multicast group that a definition creates with mgid=.
type PartitionGroup struct {
	MGID ibmad.GID
	GroupSettings
}

// PartitionMember is one port of a definition, or a set of ports.
type PartitionMember struct {
	GUID       ibmad.GUID // zero for a set
	Set        PortSet
	Membership smp.Membership
	Line       int
}

// PortSet is a keyword of partitions.conf that stands for ports.
type PortSet string

// The sets of ports.
const (
	AllPorts    PortSet = "ALL"
	AllCAs      PortSet = "ALL_CAS"
	AllSwitches PortSet = "ALL_SWITCHES"
	AllRouters  PortSet = "ALL_ROUTERS"
	AllVirtual  PortSet = "ALL_VCAS" // NVIDIA's OpenSM only; it holds no physical port
	ManagerPort PortSet = "SELF"
)
