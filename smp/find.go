package smp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
)

// FindPort returns the port that a person means by a LID, a port or node GUID, or
// a node's name. Its first word or its [Node.ShortName] will do, and so will its
// description where it has an alias. Letter case counts only where it tells nodes
// apart. A switch stands for its port 0. A number or a [Port.Label] in brackets
// picks a port of the node, as in "leaf-01[5]", which is what [Port.String] gives.
//
// It is an error if no port fits, or more than one. Each call looks at every node:
// for many calls, use a [Finder].
func (s *Subnet) FindPort(text string) (*Port, error) { return (&Finder{subnet: s}).Port(text) }

// FindNode returns the node that a person means, by the rules of [Subnet.FindPort].
func (s *Subnet) FindNode(text string) (*Node, error) { return (&Finder{subnet: s}).Node(text) }

// Finder finds nodes and ports as [Subnet.FindPort] does, from an index of names.
type Finder struct {
	subnet *Subnet
	byName map[string][]*Node // by each of a node's names, folded; nil if there is no index
}

// NewFinder indexes the names that the subnet's nodes have now.
func NewFinder(s *Subnet) *Finder {
	nodes := s.orEmpty().Nodes
	f := &Finder{s, make(map[string][]*Node, 2*len(nodes))}
	for _, n := range nodes {
		for _, name := range namesOf(n) {
			key := fold(name)
			if known := f.byName[key]; key != "" && (known == nil || known[len(known)-1] != n) {
				f.byName[key] = append(known, n)
			}
		}
	}
	return f
}

// namesOf returns the names by which a node can be found, its whole name first.
func namesOf(n *Node) [6]string {
	names := [6]string{n.Name(), n.ShortName()}
	names[2], _ = firstWord(names[0])
	if n.Alias != "" {
		names[3], names[4] = n.Description.String(), shortSwitchName(n.Description.String())
	}
	if strings.Contains(names[2], ".") && n.DeviceName() != "" { // the whole name without its domain
		names[5] = n.HostName() + " " + n.DeviceName()
	}
	return names
}

// fold takes out the differences in letter case and spacing.
func fold(name string) string {
	if strings.Contains(name, "  ") {
		name = strings.Join(strings.Fields(name), " ")
	}
	return strings.ToLower(strings.TrimSpace(name))
}

// called returns the nodes that a name fits best. A host that gives no domain in its
// description is found with any.
func (f *Finder) called(text string) []*Node {
	found := f.bestFits(text)
	if host, domain, _ := strings.Cut(text, "."); len(found) == 0 && domain != "" && !strings.Contains(text, " ") {
		found = slices.DeleteFunc(f.bestFits(host), func(n *Node) bool {
			return !n.IsHost() || strings.Contains(n.Name(), ".")
		})
	}
	return found
}

func (f *Finder) bestFits(text string) (found []*Node) {
	const whole, short, folded, none = 0, 1, 2, 3
	key, candidates := fold(text), f.subnet.orEmpty().Nodes
	if f.byName != nil || key == "" {
		candidates = f.byName[key]
		if len(candidates) < 2 {
			return slices.Clone(candidates)
		}
	}
	best := none
	for _, n := range candidates {
		var fit int
		switch names := namesOf(n); {
		case names[0] == text:
			fit = whole
		case slices.Contains(names[:], text):
			fit = short
		case slices.ContainsFunc(names[:], func(name string) bool { return fold(name) == key }):
			fit = folded
		default:
			continue
		}
		if fit < best {
			best, found = fit, found[:0]
		}
		if fit == best {
			found = append(found, n)
		}
	}
	return found
}

// Nodes returns all the nodes that a text fits, such as the adapters of a host. If the
// text is both a name and a LID, the name wins.
func (f *Finder) Nodes(text string) []*Node {
	if found := f.called(text); len(found) > 0 {
		return found
	}
	if p := f.byLID(text); p != nil {
		return []*Node{p.Node}
	}
	return nodesOf(f.byGUID(text))
}

// Node is like [Subnet.FindNode].
func (f *Finder) Node(text string) (*Node, error) {
	found := f.Nodes(text)
	if p := f.byLID(text); p != nil {
		found = []*Node{p.Node}
	}
	return theOnly(f, text, "node", found, func(n *Node) ibmad.GUID { return n.GUID })
}

// Port is like [Subnet.FindPort].
func (f *Finder) Port(text string) (*Port, error) {
	found := f.endPorts(text)
	if node, label := CutPort(text); len(found) == 0 && node != text {
		for _, n := range nodesOf(f.endPorts(node)) {
			if num, ok := n.PortNumber(label); ok && n.Port(num) != nil {
				found = append(found, n.Port(num))
			}
		}
	}
	return theOnly(f, text, "port", found, func(p *Port) ibmad.GUID { return p.GUID })
}

// CutPort splits a text of the form "leaf-01[5]" into the node and the port's label.
// Any other text is returned as the node, with no label.
func CutPort(text string) (node, label string) {
	if open := strings.LastIndexByte(text, '['); open > 0 && strings.HasSuffix(text, "]") {
		return text[:open], text[open+1 : len(text)-1]
	}
	return text, ""
}

// theOnly returns the one node or port that a text fits, or says why there is none.
func theOnly[T any](f *Finder, text, kind string, found []*T, guid func(*T) ibmad.GUID) (*T, error) {
	switch {
	case f.subnet == nil:
		return nil, ErrNoSubnet
	case len(found) == 0:
		return nil, fmt.Errorf("%q is not the LID, GUID or name of a %s", text, kind)
	case len(found) > 1:
		return nil, fmt.Errorf("%q stands for %d %ss, such as those with GUIDs %v and %v: give a GUID or a LID",
			text, len(found), kind, guid(found[0]), guid(found[1]))
	}
	return found[0], nil
}

// endPorts returns the end ports that fit a text as a LID, or else as a name, or
// else as a GUID.
func (f *Finder) endPorts(text string) []*Port {
	if p := f.byLID(text); p != nil {
		return []*Port{p}
	}
	if found := f.called(text); len(found) > 0 {
		return endPortsOf(found...)
	}
	return f.byGUID(text)
}

func (f *Finder) byLID(text string) *Port {
	lid, err := ibmad.ParseLID(text)
	if err != nil {
		return nil
	}
	return f.subnet.PortByLID(lid)
}

// byGUID returns the ports with a port GUID, or else those of the nodes with a node GUID.
func (f *Finder) byGUID(text string) []*Port {
	guid, err := ibmad.ParseGUID(text)
	port, node := f.subnet.PortByGUID(guid), f.subnet.NodeByGUID(guid)
	switch {
	case err != nil || port == nil && node == nil:
		return nil
	case len(f.subnet.conflicts) > 0: // The subnet's index has only the first of duplicates.
		all := endPortsOf(f.subnet.Nodes...)
		return slices.DeleteFunc(all, func(p *Port) bool { return p.GUID != guid && (port != nil || p.Node.GUID != guid) })
	case port != nil:
		return []*Port{port}
	}
	return endPortsOf(node)
}

// endPortsOf returns the nodes' end ports, with one plane for each.
func endPortsOf(nodes ...*Node) (ports []*Port) {
	for _, n := range nodes {
		for p := range n.Ports() {
			if p.FirstPlane() == p {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// nodesOf returns each port's node once. The ports of one node must be next to each
// other.
func nodesOf(ports []*Port) []*Node {
	return slices.Compact(lists.Map(ports, func(p *Port) *Node { return p.Node }))
}
