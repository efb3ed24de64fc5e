package health

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

const mendQoS = "check the SL in the QoS policy and partitions.conf with ibkit policy, and the tables with ibkit qos"

// checkService checks what lies on top of a pair's routes: a partition, the SA's path, and
// the VL of that path's SL at each hop.
func (c *pathCheck) checkService(ctx context.Context, p *Pair) {
	if !p.isRouted() {
		return
	}
	canTalk := c.checkPartitions(p, c.query.PKey)
	var refused, refusedBack bool
	if canTalk {
		p.Path, refused = c.askForPath(ctx, p.From, p.To)
		p.PathBack, refusedBack = c.askForPath(ctx, p.To, p.From)
	}
	if p.Path != nil && c.query.PKey == 0 {
		c.checkPartitions(p, p.Path.PKey) // the SA's choice, which a switch port may lack
	}
	c.checkLanes(p, p.Hops, p.Path)
	c.checkLanes(p, p.HopsBack, p.PathBack)
	for _, hop := range slices.Concat(p.Hops, p.HopsBack) {
		if hop.Out != nil && isInactive(hop.Out) {
			return // the SA gives no path over a link that is not active
		}
	}
	switch {
	case p.Blocker != nil:
	case refused:
		p.block(&c.lanes, c.noPath(p.From, p.To, p.Hops))
	case refusedBack:
		p.block(&c.lanes, c.noPath(p.To, p.From, p.HopsBack))
	}
}

// askForPath returns the SA's path. If there is none, refused reports whether the SA
// said so.
func (c *pathCheck) askForPath(ctx context.Context, from, to End) (_ *qos.Path, refused bool) {
	if c.noSA != nil {
		return nil, false
	}
	record, err := askForPath(ctx, c.client, from.LID, to.LID, c.query)
	if err == nil {
		return &qos.Path{SL: &record.SL, PKey: record.PKey, MTU: record.MTU, Rate: record.Rate}, false
	}
	if errors.Is(err, sa.StatusNoRecords) {
		if err = hiddenFromUs(c.PKeys, c.Subnet.Origin.EndPort(), from.Port, to.Port); err == nil {
			return nil, true
		}
	} else if _, answered := errors.AsType[sa.Status](err); !answered {
		c.noSA = err
	}
	c.note(TopicPaths, incomplete(err))
	return nil, false
}

// askForPath asks the SA for the path between two LIDs, with the other fields of a query.
func askForPath(ctx context.Context, client *ibmad.Client, from, to ibmad.LID, q qos.Query) (sa.PathRecord, error) {
	filter := &sa.PathRecord{SLID: from, DLID: to, PKey: q.PKey}
	var options []sa.Option
	if q.ServiceID != nil {
		filter.ServiceID, options = *q.ServiceID, append(options, sa.WithZero(&filter.ServiceID))
	}
	if q.QoSClass != nil {
		filter.QoSClass, options = *q.QoSClass, append(options, sa.WithZero(&filter.QoSClass))
	}
	if q.SL != nil {
		filter.SL, options = *q.SL, append(options, sa.WithZero(&filter.SL))
	}
	return sa.Get(ctx, client, filter, options...)
}

// checkLanes finds the VL of a path's SL at each hop. With no path, it takes the query's SL.
func (c *pathCheck) checkLanes(p *Pair, hops []Hop, path *qos.Path) {
	sl := c.query.SL
	if path != nil {
		sl = path.SL
	}
	var faulty []Hop
	for i := range hops {
		if hop := &hops[i]; hop.tables != nil && sl != nil {
			hop.Lane = new(hop.tables.Lane(hop.inPort(), *sl))
			if hop.Lane.Fault == qos.Dropped || hop.Lane.Fault == qos.Starved {
				faulty = append(faulty, *hop)
			}
		}
	}
	for _, same := range lists.Group(faulty, func(h Hop) qos.Kind { return h.Lane.Fault }) {
		p.block(&c.lanes, laneFinding(*same[0].Lane, lists.Map(same, func(h Hop) *smp.Port { return h.Out })))
	}
}

// laneFinding says that an SL does not get out of some ports.
func laneFinding(lane qos.Lane, ports []*smp.Port) Finding {
	f := Finding{Kind: QoS, Severity: Error, Port: ports[0], Others: ports[1:], Advice: mendQoS}
	f.Figures = Figures{"sl": float64(lane.SL), "vl": float64(lane.VL), "ports": float64(len(ports))}
	switch lane.Fault {
	case qos.Dropped:
		f.Message = fmt.Sprintf("SL %d is dropped here: the port maps it to VL %d, which carries no data", lane.SL, lane.VL)
	case qos.Starved:
		f.Message = fmt.Sprintf("SL %d is starved here: the port maps it to VL %d, which has no weight", lane.SL, lane.VL)
	default:
		f.Severity = Warning
		f.Message = fmt.Sprintf("SL %d can be starved here: its VL %d sends only while the high-priority VLs are idle",
			lane.SL, lane.VL)
	}
	if len(ports) > 1 {
		f.Message += fmt.Sprintf("; the same at %s", listed(ports[1:]))
	}
	return f
}

// noPath blames the first hop that drops any SL, since the SA does not say which it had chosen.
func (c *pathCheck) noPath(from, to End, hops []Hop) Finding {
	f := Finding{Kind: QoS, Severity: Error, Port: to.Port, Advice: mendQoS}
	f.Message = fmt.Sprintf("the SA gives no path from %v to %v, though they share a partition and the route is sound",
		from, to)
	var dropped qos.SLSet
	for _, hop := range hops {
		for sl := range qos.AllSLs.All() {
			if hop.tables == nil || hop.tables.Lane(hop.inPort(), sl).Fault != qos.Dropped {
				continue
			}
			if dropped == 0 {
				f.Port = hop.Out
			}
			if dropped |= qos.SLs(sl); hop.Out != f.Port && !slices.Contains(f.Others, hop.Out) {
				f.Others = append(f.Others, hop.Out)
			}
		}
	}
	if dropped != 0 {
		f.Message += fmt.Sprintf("; the route drops SL %v, and the SA refuses a path whose SL is dropped", dropped)
	}
	return f
}
