package dump

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// SlurmSelection limits a topology.conf. The zero value selects everything.
type SlurmSelection struct {
	// Hosts has names that [smp.Subnet.FindHosts] takes.
	Hosts []string
	// Devices has the names of the adapters that jobs use, such as mlx5_0. It keeps
	// storage adapters from deciding which leaf a host is placed on.
	Devices []string
}

var (
	errNoHostName     = errors.New("its name does not tell which host it is in")
	errSharedHostName = errors.New("several hosts have this name")
	errNoSlurmName    = errors.New("its host's name is not valid in Slurm")
	errNoSwitch       = errors.New("its host has no cable to a switch")
	errNoDevice       = errors.New("its host has none of the selected devices")
)

// slurmHosts is where each host stands in Slurm's tree.
type slurmHosts struct {
	onLeaf       map[*smp.Node][]string
	otherDevices []string // the hosts that the choice of devices leaves out
	leftOut      []*smp.NodeError
	unknown      error // for what was selected, and is not in the subnet
}

func placeHosts(subnet *smp.Subnet, only SlurmSelection) *slurmHosts {
	placed := &slurmHosts{onLeaf: map[*smp.Node][]string{}}
	homes := subnet.HomeLeaves(only.Devices...)
	for _, host := range placed.choose(subnet, only.Hosts) {
		switch leaf := homes[host.Name]; {
		case host.Name != host.Adapters[0].HostName(): // selected by its GUID or LID
			placed.leaveOut(errNoHostName, host.Adapters...)
		case !isSlurmName(host.Name):
			placed.leaveOut(errNoSlurmName, host.Adapters...)
		case leaf != nil:
			placed.onLeaf[leaf] = append(placed.onLeaf[leaf], host.Name)
		case len(only.Devices) == 0:
			placed.leaveOut(errNoSwitch, host.Adapters...)
		case len(only.Hosts) > 0:
			placed.leaveOut(errNoDevice, host.Adapters[0])
		default:
			placed.otherDevices = append(placed.otherDevices, host.Name)
		}
	}
	for _, device := range only.Devices {
		if len(subnet.HomeLeaves(device)) == 0 {
			placed.unknown = errors.Join(placed.unknown, fmt.Errorf("no host has a device called %q", device))
		}
	}
	return placed
}

// choose returns the hosts with some names, or else all, in the order of their names.
func (s *slurmHosts) choose(subnet *smp.Subnet, names []string) []smp.Host {
	if len(names) > 0 {
		hosts, unknown := subnet.FindHosts(names)
		if len(unknown) > 0 {
			s.unknown = fmt.Errorf("not in the subnet: %s", words.Printable(smp.FormatHostList(unknown)))
		}
		slices.SortFunc(hosts, func(a, b smp.Host) int { return words.CompareNatural(a.Name, b.Name) })
		return hosts
	}
	hosts, unnamed := subnet.GroupByHost()
	for _, n := range unnamed {
		if n.HostName() == "" {
			s.leaveOut(errNoHostName, n)
		} else {
			s.leaveOut(errSharedHostName, n)
		}
	}
	return hosts
}

func (s *slurmHosts) leaveOut(why error, adapters ...*smp.Node) {
	for _, n := range adapters {
		err := why
		if p := switchPort(n); p != nil {
			err = fmt.Errorf("on %v: %w", p, why)
		}
		s.leftOut = append(s.leftOut, &smp.NodeError{Node: n, Err: err})
	}
}

func (s *slurmHosts) err() error {
	if s.leftOut == nil && s.unknown == nil {
		return nil
	}
	return &smp.PartialError{Op: "left out of topology.conf", Nodes: s.leftOut, Err: s.unknown}
}

// switchPort returns the first port of a switch that an adapter is cabled to.
func switchPort(adapter *smp.Node) *smp.Port {
	for p := range adapter.Ports() {
		if p.Peer != nil && p.Peer.Node.Type == smp.Switch {
			return p.Peer
		}
	}
	return nil
}
