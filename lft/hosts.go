package lft

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// HostPorts returns the ports of a job's hosts, in order, for [Tables.Congestion]. The
// names are those that [smp.Subnet.FindHosts] takes, such as from [smp.ParseHostList].
// A host's name stands for all its cabled ports, and a LID or a port's GUID for that port.
// A name that fits no host is an error.
func HostPorts(subnet *smp.Subnet, names []string) ([]*smp.Port, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	hosts, unknown := subnet.FindHosts(names)
	if len(unknown) > 0 {
		return nil, fmt.Errorf("the subnet has no host %s", strings.Join(words.List(unknown, 10), ", "))
	}
	finder, named := smp.NewFinder(subnet), map[*smp.Node][]*smp.Port{}
	for _, name := range names {
		if p, err := finder.Port(name); err == nil {
			named[p.Node] = append(named[p.Node], p.FirstPlane())
		}
	}
	var ports []*smp.Port
	for _, host := range hosts {
		for _, adapter := range host.Adapters {
			for p := range adapter.Ports() {
				if p.Peer != nil && p.FirstPlane() == p && (named[adapter] == nil || slices.Contains(named[adapter], p)) {
					ports = append(ports, p)
				}
			}
		}
	}
	if len(ports) == 0 {
		return nil, errors.New("none of the hosts has a cabled port")
	}
	return ports, nil
}

// LoadHosts is like [HostPorts] for a file in any form that [smp.ReadHostList] takes.
func LoadHosts(r io.Reader, subnet *smp.Subnet) ([]*smp.Port, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	names, err := smp.ReadHostList(r)
	if err != nil {
		return nil, err
	}
	return HostPorts(subnet, names)
}
