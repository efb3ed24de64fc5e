package health

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// sweep calls use with each reading of a sweep.
func (g *gatherer) sweep(
	ctx context.Context, use func(*pma.Reading), options ...pma.Option,
) (unread []*smp.NodeError, _ error) {
	if g.noSMPs != nil {
		options = append(options, pma.WithVerify(false))
	}
	for reading, err := range pma.Sweep(ctx, g.client, g.Subnet, pma.Keyed(g.paths, g.pmKeys), options...) {
		if failure, ok := errors.AsType[*smp.NodeError](err); ok {
			unread = append(unread, failure)
		} else if err != nil {
			return nil, err
		} else {
			use(reading)
		}
	}
	return unread, nil
}

// readCountersTwice calls meanwhile between its two readings.
func (g *gatherer) readCountersTwice(ctx context.Context, meanwhile func()) {
	// A host whose link is not active cannot answer, and port 0 of a switch has no cable
	// to mend.
	keep := func(p *smp.Port) bool { return p.Num != 0 && (p.Node.Type == smp.Switch || !isInactive(p)) }
	ports := 0
	for range g.Subnet.Ports() {
		ports++
	}
	g.Counters = make([]PortCounters, 0, ports)
	var totals, growths counterPool
	index, began := make(map[*smp.Port]int, ports), time.Now()
	unread, err := g.sweep(ctx, func(r *pma.Reading) {
		index[r.Port] = len(g.Counters)
		g.Counters = append(g.Counters, PortCounters{r.Port, totals.share(r.Counters), growths.share(pma.Counters{})})
	}, pma.WithPorts(keep))
	if err == nil && len(g.Counters) == 0 && len(unread) > 0 {
		err = noneAnswers("no port gives its counters", "PM_Key", smp.Partial("read counters", unread))
	}
	if err != nil {
		g.note(TopicCounters, err)
		return
	}
	wait := time.After(g.wait)
	meanwhile()
	g.outlivesContext = g.endWaitEarly && ctx.Err() == nil
	g.progress("waiting to read the counters again")
	select {
	case <-wait:
	case <-ctx.Done():
	}
	if g.outlivesContext {
		ctx = context.WithoutCancel(ctx)
	}
	g.progress("reading the counters again")
	g.Taken, g.Interval = time.Now(), time.Since(began)
	wasRead := func(p *smp.Port) bool {
		_, ok := index[p]
		return ok
	}
	more, err := g.sweep(ctx, func(r *pma.Reading) {
		c := &g.Counters[index[r.Port]]
		c.Total, c.Growth = totals.share(r.Counters), growths.share(growth(c.Total, &r.Counters))
	}, pma.WithPorts(wasRead))
	unread = append(unread, more...)
	g.note(TopicCounters, cmp.Or(err, smp.Partial("read counters", unread)))
	g.findWentDown(ctx, unread)
}

// findWentDown asks the switches next to the nodes that gave no counters whether their
// links to those nodes are still up.
func (g *gatherer) findWentDown(ctx context.Context, unread []*smp.NodeError) {
	if g.noSMPs != nil {
		return
	}
	silent := map[*smp.Node]bool{}
	var ports []*smp.Port
	for _, failure := range unread {
		if !silent[failure.Node] {
			silent[failure.Node], ports = true, slices.AppendSeq(ports, failure.Node.Ports())
		}
	}
	ports = slices.DeleteFunc(lists.Map(ports, func(p *smp.Port) *smp.Port { return p.Peer }), func(p *smp.Port) bool {
		return p == nil || p.Node.Type != smp.Switch || silent[p.Node]
	})
	bySwitch := lists.Group(ports, (*smp.Port).EndPort)
	down := make([][]*smp.Port, len(bySwitch))
	ends := lists.Map(bySwitch, func(own []*smp.Port) *smp.Port { return own[0].EndPort() })
	visit := smp.NewVisit(g.client, g.Subnet, ends)
	// Where a switch gives no answer, the node is only known to be silent.
	_ = visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		if err := d.Verify(ctx); err != nil {
			return err
		}
		for _, p := range bySwitch[d.Index] {
			info, err := smp.Get[smp.PortInfo](ctx, g.client, d.Address, p.Num)
			if err != nil {
				return err
			}
			if info.State == smp.StateDown {
				down[d.Index] = append(down[d.Index], p)
			}
		}
		return nil
	})
	g.WentDown = slices.Concat(down...)
}
