package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// findEnds makes the pairs and the tracer. A LID needs no look-up: the tables lead to it.
func (c *pathCheck) findEnds(ctx context.Context, from, to string) (err error) {
	known, err := c.findNames(ctx, slices.DeleteFunc([]string{from, to}, isLID))
	if err != nil {
		return err
	}
	if c.discovered = known != nil && known.Origin != nil; c.discovered {
		c.tracer, err = known.Tracer(c.client)
		nodes := slices.Clone(known.Nodes)
		for adapter := range c.hungAdapters(ctx) { //nolint:errcheck // the error only says where the adapter hangs
			nodes = append(nodes, adapter)
		}
		known = smp.NewSubnet(nodes)
	} else {
		c.tracer, err = smp.NewTracer(ctx, c.client, smp.WithKeys(c.mKeys), smp.WithAliases(c.names))
	}
	sources, fromErr := endsOf(known, from)
	destinations, toErr := endsOf(known, to)
	if err := cmp.Or(err, fromErr, toErr); err != nil {
		return err
	}
	c.pairUp(sources, destinations)
	return nil
}

// findNames returns a subnet in which to look names up, or nil if there are none.
func (c *pathCheck) findNames(ctx context.Context, names []string) (*smp.Subnet, error) {
	if len(names) == 0 {
		return nil, nil
	}
	known, err := sa.ReadNamed(ctx, c.client, names, c.mKeys, c.names)
	if known == nil {
		return nil, err
	}
	c.takeUndiscovered(err)
	// The SA does not list a port that is not active, and that may be the very fault.
	if known.Origin == nil && slices.ContainsFunc(names, func(name string) bool {
		_, err := endsOf(known, name)
		return err != nil && !strings.HasPrefix(name, "0x")
	}) {
		return c.discover(ctx)
	}
	return known, nil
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
		return []End{{port.LID(), port.EndPort(), strings.EqualFold(text, port.Node.HostName())}}, nil
	}
	if hosts, _ := known.FindHosts([]string{text}); len(hosts) == 1 {
		return lists.Map(portsOf(hosts[0]), func(p *smp.Port) End { return End{p.LID(), p, true} }), nil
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

// pairUp gives a partner to each port of the end that has more ports. If both ends have
// as many, that is the port in the same place. Otherwise it is the one with the same
// device name, or else the first.
func (c *pathCheck) pairUp(sources, destinations []End) {
	more, fewer, swapped := sources, destinations, len(sources) < len(destinations)
	if swapped {
		more, fewer = fewer, more
	}
	hasMatch := func(end End) bool { return slices.ContainsFunc(fewer, end.isLike) }
	unmatched := slices.DeleteFunc(slices.Clone(more), hasMatch)
	if lacksPorts(fewer, more, unmatched) {
		has := fewer[0].Port.Node
		c.routes = append(c.routes, Finding{
			Kind: MissingAdapter, Severity: Warning, Node: has, Figures: Figures{"missing_ports": float64(len(unmatched))},
			Message: fmt.Sprintf("%s has no port on the subnet to match %s", has.HostName(), listed(unmatched)),
			Advice:  "check the adapter with ibkit status on the host, and then its cable",
		})
		more = slices.DeleteFunc(slices.Clone(more), func(end End) bool { return slices.Contains(unmatched, end) })
	}
	for i, end := range more {
		partner := i
		if len(more) != len(fewer) {
			partner = max(slices.IndexFunc(fewer, end.isLike), 0)
		}
		p := &Pair{From: end, To: fewer[partner]}
		if swapped {
			p.From, p.To = p.To, p.From
		}
		c.pairs = append(c.pairs, p)
	}
}

// lacksPorts reports whether a host is like another but for some missing ports. One with far
// fewer ports and another kind of name is built that way, as a storage server is.
func lacksPorts(fewer, more, unmatched []End) bool {
	if len(unmatched) == 0 || len(unmatched) != len(more)-len(fewer) || !fewer[0].isWholeHost {
		return false
	}
	stem := func(e End) string { return words.WithoutDigits(e.Port.Node.HostName()) }
	return stem(fewer[0]) == stem(more[0]) || 4*len(unmatched) <= len(more)
}

// isLike reports whether two ends are the same port of the same device, each in its host.
func (e End) isLike(other End) bool {
	return e.Port != nil && other.Port != nil && e.Port.Num == other.Port.Num &&
		e.Port.Node.DeviceName() == other.Port.Node.DeviceName()
}
