package main

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// renderer writes a sweep in Prometheus's text format. A collector would build an
// object for each of millions of samples, and sort them.
type renderer struct {
	*bufio.Writer
	ports  []pma.PortTotals
	labels []string // of each port
	name   string   // of the family under way
}

func render(w *bufio.Writer, s *pma.Snapshot) {
	r := &renderer{Writer: w, ports: s.Ports, labels: make([]string, len(s.Ports))}
	for i := range s.Ports {
		r.labels[i] = `guid="` + s.Ports[i].Port.Node.GUID.String() + `",port="` + strconv.Itoa(int(s.Ports[i].Port.Num)) + `"`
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
	r.stuck()
	r.nodes()
	r.sweep(s)
}

func (r *renderer) family(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	r.name = "infiniband_" + name
	fmt.Fprintf(r, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", r.name, help, kind)
}

func (r *renderer) sample(labels string, value uint64) {
	line := append(append(append(r.AvailableBuffer(), r.name...), '{'), labels...)
	_, _ = r.Write(append(strconv.AppendUint(append(line, "} "...), value, 10), '\n')) // to memory
}

func (r *renderer) text(parts ...string) {
	for _, part := range parts {
		_, _ = r.WriteString(part) // to memory
	}
}

func (r *renderer) single(name, help string, value float64) {
	r.family(name, help)
	fmt.Fprintln(r, r.name, strconv.FormatFloat(value, 'f', -1, 64))
}

func (r *renderer) eachPort(name, help string, value func(*pma.PortTotals) (uint64, bool)) {
	r.family("port_"+name, help)
	for i := range r.ports {
		if v, ok := value(&r.ports[i]); ok {
			r.sample(r.labels[i], v)
		}
	}
}

// Node.Name is valid UTF-8 with no control characters, which leaves these two.
var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func nameOf(n *smp.Node) string { return escaper.Replace(n.Name()) }

// info holds all that can change, so that a new name or cable starts no new series
// of a counter.
func (r *renderer) info() {
	r.family("port_info", "The port's node and link, and the other end of its last cable.")
	for i := range r.ports {
		p := &r.ports[i]
		r.text(r.name, "{", r.labels[i], `,node="`, nameOf(p.Port.Node), `",type="`, p.Port.Node.Type.String(), `",lid="`, p.Port.LID().String())
		if p.Link != (smp.Link{}) {
			r.text(`",link="`, p.Link.Width.String(), p.Link.Speed.String())
		}
		if p.Peer != nil {
			r.text(`",peer="`, nameOf(p.Peer.Node), `",peer_guid="`, p.Peer.Node.GUID.String(), `",peer_port="`, strconv.Itoa(int(p.Peer.Num)))
		}
		r.text("\"} 1\n")
	}
}

func (r *renderer) stuck() {
	r.family("port_stuck", "The counter is at its maximum, and counts nothing until it is cleared.")
	for i := range r.ports {
		for _, c := range counters {
			if total, _ := r.ports[i].Get(c.counter); total.Stuck {
				r.sample(r.labels[i]+`,counter="`+c.name+`"`, 1)
			}
		}
	}
}

func (r *renderer) nodes() {
	r.family("node_unanswered", "Whether the node is in the subnet, but a port of it could not be read.")
	var nodes, ports uint64
	for rest := r.ports; len(rest) > 0; {
		node, before := rest[0].Port.Node, ports
		for ; len(rest) > 0 && rest[0].Port.Node.GUID == node.GUID; rest = rest[1:] {
			ports += oneIf(rest[0].Err != nil && !errors.Is(rest[0].Err, pma.ErrGone))
		}
		nodes += oneIf(ports > before)
		r.sample(`guid="`+node.GUID.String()+`",node="`+nameOf(node)+`"`, oneIf(ports > before))
	}
	r.single("sweep_unanswered_nodes", "Nodes in the subnet with a port that could not be read.", float64(nodes))
	r.single("sweep_unread_ports", "Ports in the subnet that could not be read.", float64(ports))
}

func (r *renderer) sweep(s *pma.Snapshot) {
	r.single("sweep_ports", "Ports that have had a link.", float64(len(s.Ports)))
	r.single("sweep_duration_seconds", "How long the sweep took.", s.Duration.Seconds())
	r.family("sweep_mads", "MADs of the sweep.")
	for _, m := range madCounts(s.MADs) {
		r.sample(`kind="`+m.kind+`"`, m.count)
	}
	r.single("subscribed", "Whether the subnet manager's notices arrive.", float64(oneIf(s.Polling == nil)))
	r.single("look_complete", "Whether the last look at the subnet and its SLs succeeded, with no holes.", float64(oneIf(s.LookErr == nil)))
	r.single("look_timestamp_seconds", "When the nodes and links were last seen.", float64(s.Subnet.Seen.Unix()))
}
