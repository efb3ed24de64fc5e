package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// route is what tracing one pair has shown.
type route struct {
	from, to   *smp.Port // nil if not reached
	hops, back []smp.Hop
	breaks     []*smp.NodeError
	detours    []*smp.NodeError // the breaks between us and an end that was not reached
}

// traceAll follows the routes of all pairs, and makes findings of their breaks.
func (c *pathCheck) traceAll(ctx context.Context) error {
	routes, err := c.tracePairs(ctx)
	if err == nil && !c.discovered && c.needsDiscovery(ctx, routes) {
		var subnet *smp.Subnet
		if subnet, err = c.discover(ctx); err != nil {
			return err
		}
		if c.tracer, err = subnet.Tracer(c.client); err != nil {
			return err
		}
		c.discovered = true
		routes, err = c.tracePairs(ctx)
	}
	if err != nil {
		return err
	}
	c.Subnet = c.tracer.Subnet()
	for i, p := range c.pairs {
		if err := c.takeRoute(ctx, p, routes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *pathCheck) tracePairs(ctx context.Context) (routes []*route, _ error) {
	for _, p := range c.pairs {
		r := new(route)
		if err := c.tracePair(ctx, p, r); err != nil {
			return nil, err
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// tracePair traces both ways, as far as it can. An end that the other end cannot reach
// may still be reached from our port, and the other way round.
func (c *pathCheck) tracePair(ctx context.Context, p *Pair, r *route) (fatal error) {
	trace := func(from *smp.Port, to End, breaks *[]*smp.NodeError) (hops []smp.Hop, reached *smp.Port) {
		if !to.LID.IsUnicast() || fatal != nil {
			return nil, nil
		}
		hops, err := c.tracer.Trace(ctx, from, to.LID)
		if err == nil {
			reached = hops[len(hops)-1].In.FirstPlane()
			if to.Port == nil || to.Port.GUID == reached.GUID {
				return hops, reached
			}
			err = reached.Errorf("%w", smp.ErrDuplicateLID)
		}
		if at, ok := errors.AsType[*smp.NodeError](err); ok {
			*breaks = append(*breaks, at)
		} else {
			fatal = err
		}
		return hops, nil
	}
	reach := func(end End) (port *smp.Port) {
		if port = c.lookUp(end); port == nil {
			_, port = trace(nil, end, &r.detours)
		}
		return port
	}
	if r.from = reach(p.From); r.from != nil {
		r.hops, r.to = trace(r.from, p.To, &r.breaks)
	}
	if r.to == nil {
		r.to = reach(p.To)
	}
	if r.to != nil {
		var from *smp.Port
		if r.back, from = trace(r.to, p.From, &r.breaks); r.from == nil && from != nil {
			r.from = from
			r.hops, _ = trace(from, p.To, &r.breaks)
		}
	}
	// A name stands for all of a port's LIDs, and each has a route of its own.
	for _, way := range []struct {
		from, reached *smp.Port
		to            End
	}{{r.from, r.to, p.To}, {r.to, r.from, p.From}} {
		if way.from == nil || way.reached == nil || way.to.Port == nil || len(r.breaks) > 0 {
			continue
		}
		for lid := range way.reached.LIDs() {
			trace(way.from, End{LID: lid, Port: way.to.Port}, &r.breaks)
		}
	}
	return fatal
}

// lookUp returns an end's port if the subnet has been discovered, and else nil.
func (c *pathCheck) lookUp(end End) *smp.Port {
	switch {
	case !c.discovered:
		return nil
	case end.Port == nil:
		return c.tracer.Subnet().PortByLID(end.LID)
	}
	return c.tracer.Subnet().PortByID(end.Port.ID())
}

// needsDiscovery reports whether an end that was not reached may be alive behind a fault
// that is not its own.
func (c *pathCheck) needsDiscovery(ctx context.Context, routes []*route) bool {
	for i, r := range routes {
		if r.from == nil && !c.isGone(ctx, c.pairs[i].From, r) || r.to == nil && !c.isGone(ctx, c.pairs[i].To, r) {
			return true
		}
	}
	return false
}

// isGone reports whether the SA has dropped an end, or has it right behind a break.
func (c *pathCheck) isGone(ctx context.Context, end End, r *route) bool {
	record, err := sa.Get(ctx, c.client, &sa.NodeRecord{LID: end.LID})
	if errors.Is(err, sa.StatusNoRecords) {
		local, err := c.client.LocalPort()
		return err == nil && local.PKey != ibmad.DefaultPKey.Partition() // a limited member is not told of every port
	}
	return err == nil && slices.ContainsFunc(r.detours, func(at *smp.NodeError) bool {
		behind := c.nodeBehind(ctx, at.Node.Port(at.Port))
		return behind != nil && behind.GUID == record.NodeGUID && at.Port != 0
	})
}

// takeRoute enters a route in its pair.
func (c *pathCheck) takeRoute(ctx context.Context, p *Pair, r *route) error {
	hopOf := func(hop smp.Hop) Hop { return Hop{Hop: hop} }
	p.Hops, p.HopsBack = lists.Map(r.hops, hopOf), lists.Map(r.back, hopOf)
	p.From.Port, p.To.Port = cmp.Or(r.from, p.From.Port), cmp.Or(r.to, p.To.Port)
	breaks := r.breaks
	if r.from == nil && r.to == nil {
		if c.isCutOff() {
			return fmt.Errorf("neither end can be reached, since nothing answers on our own port %v", c.Subnet.Origin)
		}
		breaks = r.detours
	}
	for _, at := range breaks {
		f := c.pathBreak(ctx, at)
		if errors.Is(at, smp.ErrDuplicateLID) {
			f.Kind, f.Message = DuplicateLID, "the route ends at this port, which has the destination's LID too"
			f.Advice = "run ibkit health, which lists the ports that share LIDs"
		}
		p.block(&c.routes, f)
	}
	return nil
}
