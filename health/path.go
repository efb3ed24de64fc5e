package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// PathReport is the result of [CheckPath]. It prints for a terminal, and marshals as JSON.
type PathReport struct {
	*Report
	// Pairs has one entry for two ports, and one for each rail for two hosts.
	Pairs []*Pair
}

// Pair is the two paths between two ports.
type Pair struct {
	From, To End
	// Path and PathBack are what the SA gives. They are nil if it gives none, or could not be asked.
	Path, PathBack *qos.Path
	// Hops and HopsBack have each node from the source on, as far as the route leads.
	Hops, HopsBack []Hop
	// Blocker is the first finding that keeps the two ports from talking, or nil.
	Blocker *Finding
}

// End is one end of a [Pair].
type End struct {
	LID  ibmad.LID
	Port *smp.Port // nil if the port could not be reached, and the SA did not name it

	isWholeHost bool // it was named by its host, and not by itself
}

// String returns the port's name, or else its LID.
func (e End) String() string {
	switch {
	case e.Port == nil:
		return fmt.Sprint("LID ", e.LID)
	case e.Port.Num == 0:
		return e.Port.Node.String()
	}
	return e.Port.String()
}

// Hop is one node of a path.
type Hop struct {
	smp.Hop
	// Lane is what the path's SL gets on its way out. It is nil if either is not known.
	Lane *qos.Lane
	// Adaptive says that the switch routes adaptively, so packets may leave by other ports too.
	Adaptive bool

	tables *qos.Tables
}

// WithQuery gives the service ID, QoS class, P_Key and SL with which [CheckPath] asks the
// SA for a path. The query's Source and Destination are not used.
func WithQuery(query qos.Query) Option { return func(s *settings) { s.query = query } }

// CheckPath finds out why one port cannot reach another, in both directions. It checks the
// ports' states, their partitions, the SA's path, each hop of the route, the VL that the SL
// gets there, each link's speed, and the counters over the time of [WithWait].
//
// An end is a LID, a GUID or a name, as for [smp.Subnet.FindPort]. A host's name stands for
// all its adapters, which are paired with those of the other end by their device names.
//
// It reads only along the paths. It discovers the subnet only to find a name that the SA
// does not give, or an end to which the tables do not lead from here. What it could not
// read is in the report's Unread.
func CheckPath(ctx context.Context, client *ibmad.Client, from, to string, options ...Option) (*PathReport, error) {
	c := &pathCheck{inquiry: newInquiry(client, options)}
	report, err := c.run(ctx, from, to)
	if err != nil {
		return nil, fmt.Errorf("check the path from %s to %s: %w", from, to, err)
	}
	return report, nil
}

// pathCheck is one [CheckPath].
type pathCheck struct {
	*inquiry
	tracer     *smp.Tracer
	discovered bool
	pairs      []*Pair
	noSA       error // why the SA is not asked again

	routes, partitions, lanes []Finding
}

func (c *pathCheck) run(ctx context.Context, from, to string) (*PathReport, error) {
	if err := c.findEnds(ctx, from, to); err != nil {
		return nil, err
	}
	if err := c.traceAll(ctx); err != nil {
		return nil, err
	}
	for _, p := range c.pairs {
		c.addLinks(p.Hops, p.To)
		c.addLinks(p.HopsBack, p.From)
	}
	c.readHops(ctx)
	for _, p := range c.pairs {
		c.checkService(ctx, p)
	}
	if c.noSA != nil {
		c.Taken = time.Now()
		c.note(TopicCounters, errors.New("the SA does not tell on which SL to ask"))
	} else {
		c.watchLinks(ctx)
	}
	report, err := c.judge(ctx,
		given(Unreachable, c.routes), given(Partition, c.partitions, TopicPKeys), given(QoS, c.lanes, TopicPaths))
	if err != nil {
		return nil, err
	}
	for _, p := range c.pairs {
		p.findInactive(report)
	}
	return &PathReport{report, c.pairs}, nil
}

func (c *pathCheck) addLinks(hops []Hop, to End) {
	for _, hop := range hops {
		if hop.Out != nil {
			c.links[hop.Out] = append(c.links[hop.Out], to.Port)
		}
	}
	if _, known := c.links[to.Port]; !known && to.Port != nil && to.Port.Peer != nil {
		c.links[to.Port] = nil // its own link is checked, though no route leads to it
	}
}

// block enters a finding in a list, unless another pair has found the same.
func (p *Pair) block(list *[]Finding, f Finding) {
	if !slices.ContainsFunc(*list, func(g Finding) bool { return g.Where() == f.Where() && g.Message == f.Message }) {
		*list = append(*list, f)
	}
	if p.Blocker == nil {
		p.Blocker = &f
	}
}

// findInactive blames a link that is not active, since the other faults follow from it.
func (p *Pair) findInactive(report *Report) {
	for i, f := range report.Findings {
		atEnd := f.Port != nil && slices.ContainsFunc([]*smp.Port{p.From.Port, p.To.Port}, func(end *smp.Port) bool {
			return end != nil && (end == f.Port || end == f.Port.Peer)
		})
		if f.Kind == InactiveLink && (atEnd || slices.ContainsFunc(slices.Concat(p.Hops, p.HopsBack), f.isAt)) {
			p.Blocker = &report.Findings[i]
			return
		}
	}
}

// isAt reports whether a finding is about a hop's node, or about the link by which the path leaves it.
func (f Finding) isAt(hop Hop) bool {
	if f.Port == nil && f.Node == hop.Node() {
		return true
	}
	ends := []*smp.Port{hop.In, hop.Out}
	if slices.Contains([]Kind{InactiveLink, SlowLink, Counter, Congestion}, f.Kind) { // these are about a cable
		if hop.Out == nil {
			return false
		}
		ends = []*smp.Port{hop.Out, hop.Out.Peer}
	} else if f.Kind == QoS || f.Kind == DownLink {
		ends = ends[1:]
	}
	return slices.ContainsFunc(f.faultyPorts(), func(p *smp.Port) bool { return p != nil && slices.Contains(ends, p) })
}

// faultyPorts returns a finding's ports, but not those that only wait behind congestion.
func (f Finding) faultyPorts() []*smp.Port {
	if f.Kind == Congestion {
		return []*smp.Port{f.Port}
	}
	return append([]*smp.Port{f.Port}, f.Others...)
}
