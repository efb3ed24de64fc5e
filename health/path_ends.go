package health

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// findEnds makes the pairs and the tracer. A LID needs no look-up: the tables lead to it.
func (c *pathCheck) findEnds(ctx context.Context, from, to string) (err error) {
	var known *smp.Subnet
	names := slices.DeleteFunc([]string{from, to}, isLID)
	if len(names) > 0 {
		if known, err = sa.ReadNamed(ctx, c.client, names, c.mKeys, c.names); known == nil {
			return err
		}
	}
	// The SA does not list a port that is not active, and that may be the very fault.
	isMissing := func(name string) bool {
		_, err := endsOf(known, name)
		return err != nil && !strings.HasPrefix(name, "0x")
	}
	if known != nil && known.Origin == nil && slices.ContainsFunc(names, isMissing) {
		if known, err = c.discover(ctx); err != nil {
			return err
		}
	}
	sources, err := endsOf(known, from)
	if err != nil {
		return err
	}
	destinations, err := endsOf(known, to)
	if err != nil {
		return err
	}
	c.pairUp(sources, destinations)
	if c.discovered = known != nil && known.Origin != nil; c.discovered {
		c.tracer, err = known.Tracer(c.client)
	} else {
		c.tracer, err = smp.NewTracer(ctx, c.client, smp.WithKeys(c.mKeys), smp.WithAliases(c.names))
	}
	return err
}

func isLID(text string) bool {
	_, err := ibmad.ParseLID(text)
	return err == nil
}

// endsOf returns the port that a text names, or the ports of the host that it names.
func endsOf(known *smp.Subnet, text string) ([]End, error) {
	if lid, err := ibmad.ParseLID(text); err == nil {
		if !lid.IsUnicast() {
			return nil, fmt.Errorf("no port can have LID %d", lid)
		}
		return []End{{LID: lid}}, nil
	}
	port, err := known.FindPort(text)
	if err == nil {
		return []End{{port.LID(), port.EndPort()}}, nil
	}
	if hosts, _ := known.FindHosts([]string{text}); len(hosts) == 1 {
		return lists.Map(portsOf(hosts[0]), func(p *smp.Port) End { return End{p.LID(), p} }), nil
	}
	if len(smp.NewFinder(known).Nodes(text)) == 0 {
		err = fmt.Errorf("%w; a node whose link is down cannot be seen, so run ibkit status on it", err)
	}
	return nil, err
}

// portsOf returns a host's ports, with one plane for each.
func portsOf(host smp.Host) (ports []*smp.Port) {
	for _, adapter := range host.Adapters {
		for p := range adapter.Ports() {
			if p.FirstPlane() == p {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// pairUp gives each port of the end that has more a partner: the one in the same place
// if both have as many, else the one with the same device name, else the first.
func (c *pathCheck) pairUp(sources, destinations []End) {
	more, fewer, swapped := sources, destinations, len(sources) < len(destinations)
	if swapped {
		more, fewer = fewer, more
	}
	var unmatched []End
	for i, end := range more {
		partner := slices.IndexFunc(fewer, end.isLike)
		switch {
		case len(more) == len(fewer):
			partner = i
		case partner < 0:
			partner, unmatched = 0, append(unmatched, end)
		}
		p := &Pair{From: end, To: fewer[partner]}
		if swapped {
			p.From, p.To = p.To, p.From
		}
		c.pairs = append(c.pairs, p)
	}
	// A host with far fewer adapters is of another kind, as a storage server is.
	if len(unmatched) > 0 && len(unmatched) == len(more)-len(fewer) && 4*len(unmatched) <= len(more) {
		has := fewer[0].Port.Node
		c.routes = append(c.routes, Finding{
			Kind: MissingAdapter, Severity: Warning, Node: has, Figures: Figures{"missing_ports": float64(len(unmatched))},
			Message: fmt.Sprintf("%s has no port on the subnet to match %s", has.HostName(), listed(unmatched)),
			Advice:  "check the adapter with ibkit status on the host, and then its cable",
		})
	}
}

// isLike reports whether two ends are the same port of the same device, each in its host.
func (e End) isLike(other End) bool {
	return e.Port != nil && other.Port != nil && e.Port.Num == other.Port.Num &&
		e.Port.Node.DeviceName() == other.Port.Node.DeviceName()
}
