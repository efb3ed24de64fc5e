package lft

import (
	"io"
	"strings"

	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/smp"
)

// LoadHosts reads the hosts of a job, for [Tables.Congestion]. Each line has what
// [smp.Subnet.FindPort] takes, or a host's name, which stands for all its ports.
// As in MPI's host files, a host may come up again, "slots=8" and the like may
// follow its name, and # starts a comment.
func LoadHosts(r io.Reader, subnet *smp.Subnet) ([]*smp.Port, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	var hosts []*smp.Port
	s, finder, seen := lines.NewScanner(r, lines.GUIDList), smp.NewFinder(subnet), map[*smp.Port]bool{}
	for s.Scan() {
		name := hostOn(string(s.Bytes()))
		if name == "" {
			continue
		}
		ports, err := portsOf(finder, name)
		if err != nil {
			return nil, s.Errorf("%w", err)
		}
		for _, p := range ports {
			if !p.Node.IsHost() {
				return nil, s.Errorf("%v is no host", p.Node)
			}
			if p = p.FirstPlane(); !seen[p] {
				hosts, seen[p] = append(hosts, p), true
			}
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	if len(hosts) == 0 {
		return nil, s.ErrorAt(0, "it names no host")
	}
	return hosts, nil
}

func hostOn(line string) string {
	line, _, _ = strings.Cut(line, "#")
	fields := strings.Fields(line)
	for len(fields) > 1 && strings.Contains(fields[len(fields)-1], "=") {
		fields = fields[:len(fields)-1]
	}
	return strings.Join(fields, " ")
}

func portsOf(finder *smp.Finder, name string) (ports []*smp.Port, _ error) {
	one, err := finder.Port(name)
	if err == nil {
		return []*smp.Port{one}, nil
	}
	for _, n := range finder.Nodes(name) {
		for p := range n.Ports() {
			if p.Peer != nil {
				ports, err = append(ports, p), nil
			}
		}
	}
	return ports, err
}
