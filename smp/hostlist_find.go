package smp

import "strings"

// FindHosts returns the hosts that some names stand for, in the order of the names and
// each once. It also returns the names that fit no host.
//
// A host's name stands for all its adapters, whatever its letter case and domain. What
// [Subnet.FindNode] takes for an adapter, such as "oak mlx5_0" or a GUID, stands for that
// adapter alone. A name that several computers use fits none: see [Subnet.GroupByHost].
func (s *Subnet) FindHosts(names []string) (hosts []Host, unknown []string) {
	index := newHostIndex(s)
	place, listed := map[string]int{}, map[*Node]bool{}
	for _, name := range names {
		host, found := index.find(name)
		if !found {
			unknown = append(unknown, name)
		}
		for _, adapter := range host.Adapters {
			if listed[adapter] {
				continue
			}
			i, known := place[host.Name]
			if !known {
				i, place[host.Name] = len(hosts), len(hosts)
				hosts = append(hosts, Host{Name: host.Name})
			}
			hosts[i].Adapters, listed[adapter] = append(hosts[i].Adapters, adapter), true
		}
	}
	return hosts, unknown
}

// hostIndex finds hosts by name.
type hostIndex struct {
	subnet  *Subnet
	byName  map[string]Host // by the name as it is, and else by the name in lower case
	unnamed map[*Node]bool
	finder  *Finder // made when first needed
}

func newHostIndex(s *Subnet) *hostIndex {
	hosts, unnamed := s.GroupByHost()
	index := &hostIndex{subnet: s, byName: make(map[string]Host, len(hosts)), unnamed: map[*Node]bool{}}
	for _, host := range hosts {
		index.byName[strings.ToLower(host.Name)] = host
	}
	for _, host := range hosts {
		index.byName[host.Name] = host
	}
	for _, adapter := range unnamed {
		index.unnamed[adapter] = true
	}
	return index
}

func (x *hostIndex) find(name string) (Host, bool) {
	short, _, _ := strings.Cut(name, ".")
	if isNumber(short) || strings.Contains(name, " ") {
		short = name
	}
	for _, key := range [...]string{short, strings.ToLower(short)} {
		if host, found := x.byName[key]; found {
			return host, true
		}
	}
	if x.finder == nil {
		x.finder = NewFinder(x.subnet)
	}
	adapter, err := x.finder.Node(name)
	switch {
	case err != nil || !adapter.IsHost():
		return Host{}, false
	case x.unnamed[adapter]:
		return Host{adapter.GUID.String(), []*Node{adapter}}, true
	}
	return Host{adapter.HostName(), []*Node{adapter}}, true
}
