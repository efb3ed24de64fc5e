package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

func isSwitch(n *smp.Node) bool { return n.Type == smp.Switch }

// lostNodes returns the lost nodes that fit accepts.
func (c *changes) lostNodes(fit func(*smp.Node) bool) (nodes []*smp.Node) {
	for _, change := range c.list[dump.NodeLost] {
		if fit(change.Node) {
			nodes = append(nodes, change.Node)
		}
	}
	return nodes
}

// portsToward returns the ports of today's subnet that had a cable to a lost node.
func (c *changes) portsToward(nodes ...*smp.Node) (ports []*smp.Port) {
	for _, n := range nodes {
		for p := range n.Ports() {
			if near := samePort(c.Subnet, p.Peer); near != nil {
				ports = append(ports, near)
			}
		}
	}
	return ports
}

// areSilent reports whether ports have links to something that does not answer. That is
// an error of its own.
func (c *changes) areSilent(ports []*smp.Port) bool {
	return slices.ContainsFunc(ports, func(p *smp.Port) bool { return c.unread[p] })
}

// lostNode returns the finding for a node, or for a host's adapters.
func (c *changes) lostNode(nodes []*smp.Node, what string) Finding {
	ports := c.portsToward(nodes...)
	f := Finding{
		Severity: Warning, Node: nodes[0], Others: ports, Figures: Figures{"nodes": float64(len(nodes))},
		Message: fmt.Sprintf("%s been lost %s", what, c.since),
		Advice:  "nothing, if it was taken out on purpose; otherwise check its power and its cables",
	}
	if i := slices.IndexFunc(ports, isCabled); i >= 0 {
		f.Message += fmt.Sprintf("; %v (%v) has its place at %v", ports[i].Peer.Node, ports[i].Peer.Node.GUID, ports[i])
	} else if len(ports) > 0 {
		f.Message += "; it was at " + listed(ports)
	}
	return f
}

// lostLinks adds a finding for each lost switch, with the adapters that went with it,
// and for each other lost cable. They replace the findings that guessed at the same
// losses from the cabling.
func (c *changes) lostLinks(guessed []Finding) (found []Finding) {
	for _, sw := range c.lostNodes(isSwitch) {
		f := c.lostNode([]*smp.Node{sw}, "the switch has")
		adapters := slices.DeleteFunc(slices.Collect(sw.Neighbors()), func(n *smp.Node) bool {
			return !n.IsHost() || !c.isLost(n)
		})
		if len(adapters) > 0 {
			f.Message += fmt.Sprintf("; %s with it: %s", words.Count(len(adapters), "adapter went", "adapters went"),
				listed(adapters))
			f.Figures["adapters"] = float64(len(adapters))
		}
		if !c.areSilent(f.Others) {
			found = append(found, f)
		}
	}
	for _, change := range c.list[dump.LinkLost] {
		a, b := change.Before, change.Before.Peer
		// An adapter's port is known only while it has a link.
		ends := slices.DeleteFunc([]*smp.Port{samePort(c.Subnet, a), samePort(c.Subnet, b)}, func(p *smp.Port) bool {
			return p == nil
		})
		if c.isLost(a.Node) || c.isLost(b.Node) || c.areSilent(ends) {
			continue
		}
		f := Finding{
			Severity: Warning, Node: c.Subnet.OwnNode(a.Node), Figures: Figures{"links": 1},
			Message: fmt.Sprintf("the cable from %v to %v has been lost %s", a, b, c.since),
			Advice:  "nothing, if it was taken out on purpose; otherwise reseat both plugs, or replace the cable",
		}
		if len(ends) > 0 {
			f.Port, f.Others = ends[0], ends[1:]
		}
		found = append(found, f)
	}
	known := map[*smp.Port]bool{}
	for _, f := range found {
		for _, p := range f.ports() {
			known[p] = true
		}
	}
	return append(found, slices.DeleteFunc(guessed, func(f Finding) bool {
		return len(f.ports()) > 0 && every(f.ports(), func(p *smp.Port) bool { return known[p] })
	})...)
}

// lostAdapters adds a finding for each host that has lost adapters, unless their switch
// went too. They replace the findings that guessed at the same losses from the cabling.
func (c *changes) lostAdapters(guessed []Finding) (found []Finding) {
	hostOf := func(n *smp.Node) string { return cmp.Or(n.HostName(), n.GUID.String()) }
	hosts := map[string]bool{}
	nodes := c.lostNodes(func(n *smp.Node) bool { return n.Type != smp.Switch })
	for _, n := range nodes {
		hosts[hostOf(n)] = true
	}
	nodes = slices.DeleteFunc(nodes, func(n *smp.Node) bool {
		ports := c.portsToward(n)
		return c.areSilent(ports) || len(ports) == 0 && slices.ContainsFunc(slices.Collect(n.Neighbors()), isSwitch)
	})
	for _, own := range lists.Group(nodes, hostOf) {
		what := "the node has"
		if len(own) > 1 {
			what = fmt.Sprintf("%d adapters of %s have", len(own), own[0].HostName())
		}
		found = append(found, c.lostNode(own, what))
	}
	return append(found, slices.DeleteFunc(guessed, func(f Finding) bool {
		return f.Node != nil && hosts[hostOf(f.Node)] && every(f.Others, func(p *smp.Port) bool {
			return hosts[hostOf(p.Node)]
		})
	})...)
}
