package health

import (
	"errors"
	"slices"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// Facts is what is known of a subnet. What could not be read is absent, and Gaps
// says why.
type Facts struct {
	// Taken is when [Gather] last read the counters. It is zero for the facts of a
	// topology file or a db_csv.
	Taken time.Time

	Subnet *smp.Subnet
	// Holes has the nodes and ports that discovery, or the file, could not read. They
	// are not among the Gaps, since a node that does not answer is a finding.
	Holes []*smp.NodeError
	// Lost has the node that the SA remembers behind some ports that lead nowhere: those
	// of Holes, and those that have no link and are still routed to.
	Lost map[*smp.Port]*smp.Node

	Managers []dump.SubnetManager

	Counters []PortCounters
	Interval time.Duration // between their two readings; 0 if it is not known
	// WentDown has the switch ports that lost their link while the facts were gathered,
	// and so cut off the node that Subnet still has at their other end.
	WentDown []*smp.Port

	Tables    *lft.Tables
	Multicast *lft.Multicast
	Groups    []smp.MulticastGroup
	// Routing is the check of Tables and Multicast, for each VL if the routing needs that.
	Routing *lft.Result

	Devices []*mlx.Device
	PKeys   smp.PKeyTables

	// What the subnet should be like, or nil.
	Plan       *dump.CablingPlan
	Partitions *dump.PartitionConf

	// Gaps has an error for each topic that is not wholly known. With a
	// [*smp.PartialError] some of its facts are there, and with any other none is.
	Gaps map[Topic]error
}

// Topic names a part of the [Facts].
type Topic string

// The topics.
const (
	TopicSubnet      Topic = "subnet"       // that no node is left out of Subnet and Holes
	TopicPorts       Topic = "ports"        // their states, and the links that they support
	TopicManagers    Topic = "managers"     // Managers
	TopicPaths       Topic = "paths"        // that the SA tells the SL to each node
	TopicCounters    Topic = "counters"     // Counters
	TopicTables      Topic = "tables"       // Tables and Routing
	TopicCreditLoops Topic = "credit loops" // that Routing's credit loops are on the real VLs
	TopicMulticast   Topic = "multicast"    // Multicast and Groups
	TopicDevices     Topic = "devices"      // Devices
	TopicPKeys       Topic = "P_Keys"       // PKeys
	TopicPlan        Topic = "plan"         // that Plan can be compared with Subnet
)

// PortCounters is the error counters of one port. Ports that have the same counts
// may share one value, as most do, so do not change one.
type PortCounters struct {
	Port   *smp.Port
	Total  *pma.Counters // since they were last cleared
	Growth *pma.Counters // between two readings; empty if there was only one
}

// counterPool hands out one value for counters that equal the ones before.
type counterPool struct{ last *pma.Counters }

func (p *counterPool) share(counters pma.Counters) *pma.Counters {
	if p.last == nil || *p.last != counters {
		p.last = new(counters)
	}
	return p.last
}

// isLive reports whether the facts were read from a fabric, now or for a snapshot.
func (f *Facts) isLive() bool { return !f.Taken.IsZero() }

// gap returns why a check of these topics cannot run, or else what it will miss.
func (f *Facts) gap(topics ...Topic) (absent, partial error) {
	for _, topic := range topics {
		if err := f.Gaps[topic]; smp.IsPartial(err) {
			partial = errors.Join(partial, err)
		} else if err != nil {
			return err, nil
		}
	}
	return nil, partial
}

// setSubnet takes a subnet with the error that came with it.
func (f *Facts) setSubnet(subnet *smp.Subnet, err error) {
	f.Subnet = subnet
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		f.Holes = partial.Nodes
		if partial.Err != nil {
			f.Gaps[TopicSubnet] = incomplete(partial.Err)
		}
	}
}

// incomplete labels a cause as one that leaves a part of the result.
func incomplete(cause error) error {
	if cause == nil || smp.IsPartial(cause) {
		return cause
	}
	return &smp.PartialError{Op: "incomplete", Err: cause}
}

// holePorts returns the ports at which the subnet is not known.
func (f *Facts) holePorts() map[*smp.Port]bool {
	ports := make(map[*smp.Port]bool, len(f.Holes))
	for _, hole := range f.Holes {
		if port := hole.Node.Port(hole.Port); port != nil && !errors.Is(hole, smp.ErrDuplicateLID) {
			ports[port] = true
		}
	}
	return ports
}

// unsoundNodes returns the nodes that answer only in part or have another's GUID.
// Whatever else is wrong at them follows from that.
func (f *Facts) unsoundNodes() map[*smp.Node]bool {
	nodes := map[*smp.Node]bool{}
	for _, hole := range f.Holes {
		if twice, ok := errors.AsType[*smp.DuplicateGUIDError](hole); ok {
			nodes[f.Subnet.NodeByGUID(twice.GUID)] = true
		} else if !isLooseEnd(hole.Node.Port(hole.Port)) && !errors.Is(hole, smp.ErrDuplicateLID) {
			nodes[hole.Node] = true
		}
	}
	delete(nodes, nil)
	return nodes
}

// hasTwinSwitches reports whether two switches have one GUID.
func (f *Facts) hasTwinSwitches() bool {
	return slices.ContainsFunc(f.Holes, func(hole *smp.NodeError) bool {
		twice, ok := errors.AsType[*smp.DuplicateGUIDError](hole)
		return ok && f.Subnet.NodeByGUID(twice.GUID) != nil && f.Subnet.NodeByGUID(twice.GUID).Type == smp.Switch
	})
}
