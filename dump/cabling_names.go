package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/smp"
)

// planName is a name in a plan, and the nodes that it fits.
type planName struct {
	text     string
	nodes    []*smp.Node
	uses     int
	reported bool      // as ambiguous
	host     *planName // for an adapter of a host that is absent as a whole
}

// planEnd is an end of a planned cable. It has no place if its name fits no node, or several.
type planEnd struct {
	PlannedEnd
	place
	name  *planName
	label string // of the port on its node; empty for the only one
	far   *planEnd
}

func (e *planEnd) isAbsent() bool    { return len(e.name.nodes) == 0 }
func (e *planEnd) isAmbiguous() bool { return e.node == nil && len(e.name.nodes) > 1 }

// mayBe reports whether a port is one of several that the end could stand for.
func (e *planEnd) mayBe(p *smp.Port) bool {
	return p != nil && e.isAmbiguous() && slices.Contains(e.name.nodes, p.Node)
}

// lookUp finds the node at each end of the plan's cables.
func (c *comparison) lookUp(subnet *smp.Subnet) []planCable {
	cables, ends := make([]planCable, len(c.plan.Cables)), make([]planEnd, 2*len(c.plan.Cables))
	for i := range cables {
		row := &c.plan.Cables[i]
		cables[i] = planCable{row: row, ends: [2]*planEnd{&ends[2*i], &ends[2*i+1]}}
		for j, planned := range [...]PlannedEnd{row.A, row.B} {
			end := cables[i].ends[j]
			end.PlannedEnd, end.label, end.far = planned, planned.Port, cables[i].ends[1-j]
			if device, port, isDevice := planned.device(); isDevice {
				end.label = port
				end.setName(c.adapterName(planned.Node, device))
			} else {
				end.setName(c.name(planned.Node))
			}
			if planned.GUID != 0 && len(end.name.nodes) > 1 {
				end.node = nodeWithName(subnet, planned)
			}
		}
	}
	c.numberAdapters(ends)
	for _, end := range ends {
		end.name.uses++
		if end.name.host != nil {
			end.name.host.uses++
		}
	}
	return cables
}

func (e *planEnd) setName(name *planName) {
	if e.name, e.node = name, nil; len(name.nodes) == 1 {
		e.node = name.nodes[0]
	}
}

// device splits a port such as "mlx5_0/2", if it names a device.
func (e PlannedEnd) device() (device, port string, isDevice bool) {
	device, port, _ = strings.Cut(e.Port, "/")
	_, isInterface := interfaceNumber(device)
	return device, port, device != "" && digitValues[device[0]] >= 10 && !isInterface
}

// nodeWithName returns the node that has both the name and the GUID of an end, or nil.
func nodeWithName(subnet *smp.Subnet, end PlannedEnd) *smp.Node {
	n := subnet.NodeByGUID(end.GUID)
	if p := subnet.PortByGUID(end.GUID); n == nil && p != nil {
		n = p.Node
	}
	if n == nil || n.Name() != end.Node && n.Description.String() != end.Node {
		return nil
	}
	return n
}

// name returns what a name stands for, with its domain or else without.
func (c *comparison) name(text string) *planName {
	return c.nameOf(text, func() []*smp.Node {
		first, rest, _ := strings.Cut(text, " ")
		return c.finder.Nodes(strings.TrimSpace(withoutDomain(first) + " " + rest))
	})
}

// adapterName returns what a host's name and a device stand for.
func (c *comparison) adapterName(host, device string) *planName {
	host = strings.TrimSuffix(host, " "+device)
	var whole *planName
	name := c.nameOf(host+" "+device, func() []*smp.Node {
		whole = c.name(host)
		if n := (smp.Host{Adapters: whole.nodes}).Adapter(device); n != nil {
			return []*smp.Node{n}
		}
		if len(whole.nodes) == 1 && whole.nodes[0].IsHost() && whole.nodes[0].DeviceName() == "" {
			return whole.nodes
		}
		return nil
	})
	if whole != nil && len(whole.nodes) == 0 {
		name.host = whole
	}
	return name
}

// nameOf returns the one planName for a text. If no node has that name, it takes the nodes that
// further returns.
func (c *comparison) nameOf(text string, further func() []*smp.Node) *planName {
	name := c.names[text]
	if name != nil {
		return name
	}
	name = &planName{text: text, nodes: c.finder.Nodes(text)}
	if len(name.nodes) == 0 {
		name.nodes = further()
	}
	if len(name.nodes) == 0 { // One absent node is one fault, however its name is spelled.
		name = cmp.Or(c.absent[strings.ToLower(text)], name)
		c.absent[strings.ToLower(text)] = name
	}
	c.names[text] = name
	return name
}

// namedNodes returns the nodes that the plan names.
func namedNodes(cables []planCable) map[*smp.Node]bool {
	named, seen := map[*smp.Node]bool{}, map[*planName]bool{}
	for _, cable := range cables {
		for _, end := range cable.ends {
			if end.node != nil {
				named[end.node] = true
			} else if !seen[end.name] {
				seen[end.name] = true
				for _, n := range end.name.nodes {
					named[n] = true
				}
			}
		}
	}
	return named
}

// findRenamed reports each name that fits no node, if its cables all lead to one that
// the plan does not name. From then on the name stands for that node. It reports
// whether there was such a name.
func (c *comparison) findRenamed(cables []planCable) bool {
	if len(c.absent) == 0 {
		return false
	}
	known := len(c.faults)
	named := namedNodes(cables)
	var names []*planName
	found, first, several := map[*planName]*smp.Port{}, map[*planName]*planCable{}, map[*planName]bool{}
	for i := range cables {
		for j, end := range cables[i].ends {
			far := cables[i].ends[1-j]
			if !end.isAbsent() || !far.findPort() || far.peer() == nil {
				continue
			}
			if found[end.name] == nil {
				names, found[end.name], first[end.name] = append(names, end.name), far.peer(), &cables[i]
			}
			several[end.name] = several[end.name] || far.peer().Node != found[end.name].Node
		}
	}
	for _, name := range names {
		if n := found[name].Node; !several[name] && !named[n] {
			c.report(NameUnknown, found[name], []*planCable{first[name]},
				fmt.Sprintf("no node is called %q, and in its place at %s is %q (%v)",
					name.text, c.portName(found[name].Peer), n.Name(), n.GUID),
				"correct the name, in the plan or on the node")
			name.nodes, named[n] = []*smp.Node{n}, true
		}
	}
	for i := range cables {
		for _, end := range cables[i].ends {
			if len(end.name.nodes) == 1 {
				end.node = end.name.nodes[0]
			}
		}
	}
	return len(c.faults) > known
}
