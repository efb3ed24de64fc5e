package health

import (
	"errors"
	"slices"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// Facts is what is known of a subnet. What could not be read is absent, and Gaps
// says why. [Facts.Save] writes them as a snapshot, and [Load] reads them back.
type Facts struct {
	// Taken is when [Gather] last read the counters. It is zero for the facts of a
	// topology file or a db_csv.
	Taken time.Time `json:"taken,omitzero"`

	Subnet *smp.Subnet `json:"subnet,omitzero"`
	// Holes lists the nodes and ports that discovery could not read, or that the file
	// lacks. They are not among the Gaps, since a node that does not answer is a finding.
	Holes []*smp.NodeError `json:"holes,omitzero"`
	// Lost has the node that the SA remembers behind some ports that have no peer. Those
	// are the ports in Holes, and the ports that have no link but are still routed to.
	Lost map[*smp.Port]*smp.Node `json:"lost,omitzero"`

	Managers []dump.SubnetManager `json:"managers,omitzero"`

	Counters []PortCounters `json:"counters,omitzero"`
	Interval time.Duration  `json:"interval_ns,omitzero"` // between their two readings; 0 if it is not known
	// WentDown has the switch ports that lost their link while the facts were gathered,
	// and so cut off the node that Subnet still has at their other end.
	WentDown []*smp.Port `json:"went_down,omitzero"`

	Tables    *lft.Tables          `json:"tables,omitzero"`
	Multicast *lft.Multicast       `json:"multicast,omitzero"`
	Groups    []smp.MulticastGroup `json:"groups,omitzero"`
	// Routing is the check of Tables and Multicast, for each VL if the routing needs that.
	Routing *lft.Result `json:"routing,omitzero"`

	Devices []*mlx.Device  `json:"devices,omitzero"`
	PKeys   smp.PKeyTables `json:"pkeys,omitzero"`

	// QoS and SLs are read only under [WithQoS].
	QoS *qos.State `json:"qos,omitzero"`
	SLs []ibmad.SL `json:"sls,omitzero"` // that the subnet's paths and groups use

	// PathSamples has some of the paths that should exist, and whether the SA gives them.
	PathSamples []PathSample `json:"path_samples,omitzero"`

	// What the subnet should be like, or nil.
	Plan       *dump.CablingPlan   `json:"plan,omitzero"`
	Partitions *dump.PartitionConf `json:"partitions,omitzero"`
	PolicySLs  qos.SLSet           `json:"policy_sls,omitzero"` // of the policy and the Partitions; 0 with no policy
	// Earlier is what the subnet was like at an earlier time, or nil: see [WithEarlier].
	Earlier *Facts `json:"-" archive:"-"`

	// Gaps has an error for each topic that is not wholly known. With a
	// [*smp.PartialError] some of its facts are there, and with any other none is.
	Gaps map[Topic]error `json:"gaps,omitzero"`
}

// Topic names a part of the [Facts].
type Topic string

// The topics.
const (
	TopicSubnet      Topic = "subnet"        // whether every node is in Subnet or in Holes
	TopicPorts       Topic = "ports"         // the ports' states, and the links that they support
	TopicManagers    Topic = "managers"      // Managers
	TopicPaths       Topic = "paths"         // the SL to each node, from the SA
	TopicCounters    Topic = "counters"      // Counters
	TopicTables      Topic = "tables"        // Tables and Routing
	TopicCreditLoops Topic = "credit loops"  // the VLs on which Routing's credit loops are judged
	TopicMulticast   Topic = "multicast"     // Multicast and Groups
	TopicDevices     Topic = "devices"       // Devices
	TopicPKeys       Topic = "P_Keys"        // PKeys
	TopicPathSamples Topic = "path samples"  // PathSamples, and QoS if the files' SLs need it
	TopicQoS         Topic = "QoS tables"    // QoS
	TopicSLs         Topic = "SLs"           // SLs
	TopicEarlier     Topic = "earlier facts" // whether Earlier can be compared with these facts
)

// PortCounters is the error counters of one port. Ports that have the same counts
// may share one value, as most do, so do not change one.
type PortCounters struct {
	Port   *smp.Port     `json:"port"`
	Total  *pma.Counters `json:"total"`  // since they were last cleared
	Growth *pma.Counters `json:"growth"` // between two readings; empty if there was only one
}

// counterPool saves memory: it returns the same pointer again for counters that equal
// the previous ones.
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

// SubnetError returns the error that came with Subnet. That is nil, or a
// [*smp.PartialError] with [Facts.Holes] and any other reason why nodes are missing.
func (f *Facts) SubnetError() error {
	partial := &smp.PartialError{Op: "discover", Nodes: f.Holes}
	if gap := f.Gaps[TopicSubnet]; errors.Is(gap, dump.ErrIncomplete) || errors.Is(gap, sa.ErrCut) {
		partial.Err = errors.New(oneLine(gap))
	} else if len(f.Holes) == 0 {
		return nil
	}
	return partial
}

// incomplete wraps a cause in a PartialError, to say that part of the result is still
// there.
func incomplete(cause error) error {
	if cause == nil || smp.IsPartial(cause) {
		return cause
	}
	return &smp.PartialError{Op: "incomplete", Err: cause}
}

// unreadPorts returns the ports that could not be read, or whose peer could not.
func (f *Facts) unreadPorts() map[*smp.Port]bool {
	ports := make(map[*smp.Port]bool, len(f.Holes))
	for _, failure := range f.Holes {
		if port := failure.Node.Port(failure.Port); port != nil && !errors.Is(failure, smp.ErrDuplicateLID) {
			ports[port] = true
		}
	}
	return ports
}

// unsoundNodes returns the nodes that answer only in part or have another's GUID.
// Whatever else is wrong at them follows from that.
func (f *Facts) unsoundNodes() map[*smp.Node]bool {
	nodes := map[*smp.Node]bool{}
	for _, failure := range f.Holes {
		if twice, ok := errors.AsType[*smp.DuplicateGUIDError](failure); ok {
			nodes[f.Subnet.NodeByGUID(twice.GUID)] = true
		} else if !isLooseEnd(failure.Node.Port(failure.Port)) && !errors.Is(failure, smp.ErrDuplicateLID) {
			nodes[failure.Node] = true
		}
	}
	delete(nodes, nil)
	return nodes
}

// hasTwinSwitches reports whether two switches have one GUID.
func (f *Facts) hasTwinSwitches() bool {
	return slices.ContainsFunc(f.Holes, func(failure *smp.NodeError) bool {
		twice, ok := errors.AsType[*smp.DuplicateGUIDError](failure)
		return ok && f.Subnet.NodeByGUID(twice.GUID) != nil && f.Subnet.NodeByGUID(twice.GUID).Type == smp.Switch
	})
}
