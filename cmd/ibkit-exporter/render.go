package main

import (
	"errors"
	"math"
	"strconv"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// sweepRenderer writes the metrics of one sweep.
type sweepRenderer struct {
	*renderer
	ports  []pma.PortTotals
	labels []string // of each port
}

func renderSweep(to *renderer, s *pma.Snapshot, where *places) {
	r := &sweepRenderer{renderer: to, ports: s.Ports, labels: make([]string, len(s.Ports))}
	for i := range s.Ports {
		p := s.Ports[i].Port
		r.labels[i] = `guid="` + p.Node.GUID.String() + `",port="` + strconv.Itoa(int(p.Num)) + `"`
	}
	r.info()
	for _, c := range counters {
		r.eachPort(c.name+"_total", c.help, func(p *pma.PortTotals) (uint64, bool) {
			total, ok := p.Get(c.counter)
			return total.Count, ok
		})
	}
	r.eachPort("resets_total", "Sweeps that found a counter of the port cleared.",
		func(p *pma.PortTotals) (uint64, bool) { return p.Resets, true })
	for _, g := range portGauges {
		r.eachPort(g.name, g.help, g.value)
	}
	r.stalls()
	r.eachCounter("stuck", "The counter is at its maximum, and counts nothing until it is cleared.",
		(*pma.PortTotals).Stuck)
	r.eachCounter("invalid", "The counter's 64-bit form is just under 2^64, which is not a count. The narrow form is used.",
		(*pma.PortTotals).Invalid)
	r.nodes(where)
	r.sweep(s)
}

func (r *sweepRenderer) eachPort(name, help string, value func(*pma.PortTotals) (uint64, bool)) {
	r.family("port_"+name, help)
	for i := range r.ports {
		if v, ok := value(&r.ports[i]); ok {
			r.sample(r.labels[i], v)
		}
	}
}

func nameOf(n *smp.Node) string { return escaper.Replace(n.Name()) }

// info writes the labels that can change in a series of their own, so that a new
// name or cable does not start a new series of each counter.
func (r *sweepRenderer) info() {
	r.family("port_info", "The port's node and link, and the other end of its last cable.")
	for i := range r.ports {
		p := &r.ports[i]
		r.text(r.name, "{", r.labels[i], `,node="`, nameOf(p.Port.Node),
			`",type="`, p.Port.Node.Type.String(), `",lid="`, p.Port.LID().String())
		if p.Link != (smp.Link{}) {
			r.text(`",link="`, p.Link.Width.String(), p.Link.Speed.String())
		}
		if p.Peer != nil {
			r.text(`",peer="`, nameOf(p.Peer.Node),
				`",peer_guid="`, p.Peer.Node.GUID.String(), `",peer_port="`, strconv.Itoa(int(p.Peer.Num)))
		}
		r.text("\"} 1\n")
	}
}

func (r *sweepRenderer) stalls() {
	r.family("port_transmit_wait_seconds_total",
		"Time for which the port had data to send and sent none. Absent if its ticks cannot be turned into time.")
	for i := range r.ports {
		if seconds, known := r.ports[i].Stalled(); known {
			r.number(r.labels[i], math.Round(seconds*1e6)/1e6)
		}
	}
}

// eachCounter writes a 1 for each counter in a set that each port has.
func (r *sweepRenderer) eachCounter(name, help string, setOf func(*pma.PortTotals) pma.CounterSet) {
	r.family("port_"+name, help)
	for i := range r.ports {
		set := setOf(&r.ports[i])
		if set == 0 {
			continue
		}
		for _, c := range counters {
			if set.Has(c.counter) {
				r.sample(r.labels[i]+label("counter", c.name), 1)
			}
		}
	}
}

// nodeState is what a sweep found of one node.
type nodeState struct {
	*smp.Node
	labels       string
	unread, here uint64 // ports
}

func nodeStates(ports []pma.PortTotals) (nodes []nodeState) {
	for i := range ports {
		p := &ports[i]
		if n := p.Port.Node; i == 0 || n.GUID != ports[i-1].Port.Node.GUID {
			nodes = append(nodes, nodeState{Node: n, labels: `guid="` + n.GUID.String() + `"` + label("node", n.Name())})
		}
		if !errors.Is(p.Err, pma.ErrGone) {
			last := &nodes[len(nodes)-1]
			last.here++
			last.unread += oneIf(p.Err != nil)
		}
	}
	return nodes
}

func (r *sweepRenderer) nodes(where *places) {
	nodes := nodeStates(r.ports)
	r.family("node_info",
		"The node's name and type, and where it is: its host, its rail, and a switch's level from 0 at the leaves.")
	for _, n := range nodes {
		r.sample(n.labels+label("type", n.Type.String())+where.labels[n.GUID], 1)
	}
	r.family("node_lost", "Whether the node has left the subnet.")
	for _, n := range nodes {
		r.sample(n.labels, oneIf(n.here == 0))
	}
	r.family("node_unanswered", "Whether the node is in the subnet, but a port of it could not be read.")
	var unanswered, unread uint64
	for _, n := range nodes {
		r.sample(n.labels, oneIf(n.unread > 0))
		unanswered, unread = unanswered+oneIf(n.unread > 0), unread+n.unread
	}
	r.single("sweep_unanswered_nodes", "Nodes in the subnet with a port that could not be read.", float64(unanswered))
	r.single("sweep_unread_ports", "Ports in the subnet that could not be read.", float64(unread))
}

func (r *sweepRenderer) sweep(s *pma.Snapshot) {
	r.single("sweep_ports", "Ports that have had a link.", float64(len(s.Ports)))
	r.single("sweep_duration_seconds", "How long the sweep took.", s.Duration.Seconds())
	r.family("sweep_mads", "MADs of the sweep.")
	for _, m := range madCounts(s.MADs) {
		r.sample(`kind="`+m.kind+`"`, m.count)
	}
	r.single("subscribed", "Whether the subnet manager's notices arrive.", float64(oneIf(s.Polling == nil)))
	r.single("scan_round_seconds",
		"Time in which every cable is read once, between sweeps; 0 if only the sweeps read them.", s.Round.Seconds())
	r.single("look_complete", "Whether the last discovery read every node, port and SL.", float64(oneIf(s.LookErr == nil)))
	r.single("look_timestamp_seconds", "When the nodes and links were last seen.", float64(s.Subnet.Seen.Unix()))
}
