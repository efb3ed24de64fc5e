package dump

import (
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// PartitionConf is OpenSM's partitions.conf. Besides what it defines, every end port is
// a limited member of the default partition, and the manager's port a full one.
type PartitionConf struct {
	// Definitions is in the order of the file. Definitions with the same key add up,
	// and the last entry for a port counts.
	Definitions []PartitionDefinition

	// Manager is the subnet manager's port, for which SELF stands. If it is zero,
	// [PartitionConf.Compare] takes the one that the subnet's ports name.
	Manager ibmad.GUID
}

// ManagerIn returns the subnet manager's port: the one in [PartitionConf.Manager], or else
// the one that the subnet's ports name. It returns nil if neither gives one. c may be nil.
func (c *PartitionConf) ManagerIn(subnet *smp.Subnet) *smp.Port {
	if subnet == nil {
		return nil
	} else if c != nil && c.Manager != 0 {
		return subnet.PortByGUID(c.Manager)
	}
	for port := range subnet.EndPorts() {
		if manager := subnet.PortByLID(port.Info.SMLID); manager != nil {
			return manager
		}
	}
	return nil
}

// Tables returns the keys that the file gives each end port of a subnet, in rising order.
// A port that is both kinds of member gets the full key, as it does without allow_both_pkeys.
// If [PartitionConf.ManagerIn] finds no port, the manager's own keys are missing.
func (c *PartitionConf) Tables(subnet *smp.Subnet) smp.PKeyTables {
	if c == nil || subnet == nil {
		return nil
	}
	const fullMember = ibmad.DefaultPKey &^ defaultPartition
	w, tables := c.wanted(subnet), smp.PKeyTables{}
	for port := range subnet.EndPorts() {
		wanted := w.ports[port.GUID].keys
		keys := slices.Sorted(maps.Keys(wanted))
		for i, key := range keys {
			if wanted[key].membership != smp.LimitedMember {
				keys[i] |= fullMember
			}
		}
		tables[port] = smp.PKeyTable{Keys: keys}
	}
	return tables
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
