package dump

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// numberedHost is a host whose ports a plan gives as numbers.
type numberedHost struct {
	smp.Host
	ends []*planEnd
	most int // the highest of the numbers
}

// numbering is one way to count a host's ports from 1. It returns the device and the label
// of the port on it. With no device, the label is that of a port of the host's only adapter.
type numbering func(number int) (device, label string)

// numberAdapters finds the adapters that a plan means by numbers. Sites count in several
// ways, so each host gets the numbering under which most of its cables are as planned.
func (c *comparison) numberAdapters(ends []planEnd) {
	var numbered []*planEnd
	for i := range ends {
		if end := &ends[i]; end.GUID == 0 && end.number() > 0 && len(end.name.nodes) > 0 && end.name.nodes[0].IsHost() {
			numbered = append(numbered, end)
		}
	}
	var hosts []numberedHost
	complete := map[int][]*smp.Node{} // by adapter count: the adapters of a host that lacks none
	for _, ends := range lists.Group(numbered, func(end *planEnd) *planName { return end.name }) {
		isPlain := len(ends) == 1 && len(ends[0].name.nodes) == 1 && ends[0].Port == "1"
		if isPlain || !ends[0].name.isOneHost() {
			continue
		}
		host := numberedHost{Host: smp.Host{Name: ends[0].Node, Adapters: slices.Clone(ends[0].name.nodes)}, ends: ends}
		slices.SortFunc(host.Adapters, func(a, b *smp.Node) int {
			return words.CompareNatural(a.DeviceName(), b.DeviceName())
		})
		for _, end := range ends {
			host.most = max(host.most, end.number())
		}
		if host.most == len(host.Adapters) && complete[host.most] == nil {
			complete[host.most] = host.Adapters
		}
		if !host.repeatsANumber() && (len(host.Adapters) == 1 || host.isCalledByHostName()) {
			hosts = append(hosts, host)
		}
	}
	for _, host := range hosts {
		best := slices.MaxFunc(host.numberings(complete[host.most]), func(a, b numbering) int {
			return host.asPlanned(a) - host.asPlanned(b)
		})
		for _, end := range host.ends {
			device, label := best(end.number())
			if end.label = label; device != "" {
				end.setName(c.adapterName(end.Node, device))
			}
		}
	}
}

// number returns which of a host's ports an end means, from 1, or 0 if the end does not give its
// port by a number.
func (e *planEnd) number() int {
	if number, isInterface := interfaceNumber(e.Port); isInterface {
		return number + 1
	}
	number, _ := strconv.ParseUint(e.Port, 10, 8)
	return int(number)
}

// isOneHost reports whether a name fits one adapter, or those of one host.
func (name *planName) isOneHost() bool {
	devices := map[string]bool{}
	for _, n := range name.nodes {
		device := n.DeviceName()
		if len(name.nodes) > 1 && (device == "" || devices[device] || n.HostName() != name.nodes[0].HostName()) {
			return false
		}
		devices[device] = true
	}
	return true
}

// repeatsANumber reports whether the plan has one number for two cables of several adapters.
// Then the number is that of each adapter's port, and the plan does not say which adapter.
func (h numberedHost) repeatsANumber() bool {
	far := map[int]*planEnd{}
	for _, end := range h.ends {
		earlier := far[end.number()]
		if earlier != nil && len(h.Adapters) > 1 &&
			(earlier.node != end.far.node || earlier.foundPort() != end.far.foundPort()) {
			return true
		}
		far[end.number()] = end.far
	}
	return false
}

// numberings returns the ways to count, the likeliest first.
func (h numberedHost) numberings(complete []*smp.Node) (all []numbering) {
	byPort := func(number int) (string, string) { return "", strconv.Itoa(number) }
	only := h.Adapters[0]
	if len(h.Adapters) == 1 && (h.most <= int(only.NumPorts()) || !h.isCalledByHostName()) {
		all = append(all, byPort)
	}
	if !h.isCalledByHostName() {
		return all
	}
	if h.most > len(h.Adapters) && !slices.ContainsFunc(h.Adapters, func(n *smp.Node) bool {
		return (smp.Host{Adapters: complete}).Adapter(n.DeviceName()) == nil
	}) {
		all = append(all, inOrderOf(complete)) // It has lost an adapter, which keeps its number.
	}
	byDevice := func(number int) (string, string) { return "mlx5_" + strconv.Itoa(number-1), "" }
	return append(all, byDevice, inOrderOf(h.Adapters))
}

// isCalledByHostName reports whether the plan names the host, so that a device can be added to the name.
func (h numberedHost) isCalledByHostName() bool {
	first := h.Adapters[0]
	return first.DeviceName() != "" && strings.EqualFold(withoutDomain(h.Name), first.HostName())
}

// inOrderOf counts the ports that some adapters have in the subnet.
func inOrderOf(adapters []*smp.Node) numbering {
	var ports []*smp.Port
	for _, n := range adapters {
		for p := range n.Ports() {
			if p.Peer != nil {
				ports = append(ports, p)
			}
		}
	}
	return func(number int) (string, string) {
		if number > len(ports) {
			return "adapter " + strconv.Itoa(number), ""
		}
		return ports[number-1].Node.DeviceName(), strconv.Itoa(int(ports[number-1].Num))
	}
}

// asPlanned scores a numbering. It gives many points for each cable that is as planned, and one for
// each adapter that exists.
func (h numberedHost) asPlanned(count numbering) (score int) {
	for _, end := range h.ends {
		device, label := count(end.number())
		trial := planEnd{place: place{node: h.Adapters[0]}, label: label, far: end.far}
		if device != "" {
			trial.node = h.Adapter(device)
		}
		if !trial.findPort() {
			continue
		}
		if score++; trial.peer() != nil && trial.peer() == end.far.foundPort() {
			score += len(h.ends)
		}
	}
	return score
}

// foundPort returns the port that findPort would set, or nil. It changes nothing.
func (e *planEnd) foundPort() *smp.Port {
	if trial := *e; trial.findPort() {
		return trial.port()
	}
	return nil
}
