package health

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// sweep calls use with the error counters of the ports that keep accepts.
func (g *gatherer) sweep(ctx context.Context, keep func(*smp.Port) bool, use func(*pma.Reading)) (holes []*smp.NodeError, _ error) {
	options := []pma.Option{pma.WithPorts(keep)}
	if g.noSMPs != nil {
		options = append(options, pma.WithVerify(false))
	}
	for reading, err := range pma.Sweep(ctx, g.client, g.Subnet, pma.Keyed(g.paths, g.pmKeys), options...) {
		if hole, ok := errors.AsType[*smp.NodeError](err); ok {
			holes = append(holes, hole)
		} else if err != nil {
			return nil, err
		} else {
			use(reading)
		}
	}
	return holes, nil
}

// readCountersTwice calls meanwhile between its two readings.
func (g *gatherer) readCountersTwice(ctx context.Context, meanwhile func()) {
	// A host whose link is not active cannot answer, and nobody can mend a switch's own port.
	keep := func(p *smp.Port) bool { return p.Num != 0 && (p.Node.Type == smp.Switch || !isInactive(p)) }
	ports := 0
	for range g.Subnet.Ports() {
		ports++
	}
	g.Counters = make([]PortCounters, 0, ports)
	var totals, growths counterPool
	index, began := make(map[*smp.Port]int, ports), time.Now()
	holes, err := g.sweep(ctx, keep, func(r *pma.Reading) {
		index[r.Port] = len(g.Counters)
		g.Counters = append(g.Counters, PortCounters{Port: r.Port, Total: totals.share(r.Counters), Growth: growths.share(pma.Counters{})})
	})
	if err == nil && len(g.Counters) == 0 && len(holes) > 0 {
		err = noneAnswers("no port gives its counters", "PM_Key", smp.Partial("read counters", holes))
	}
	if err != nil {
		g.note(TopicCounters, err)
		return
	}
	wait := time.After(g.wait)
	meanwhile()
	g.progress("waiting to read the counters again")
	select {
	case <-wait:
	case <-ctx.Done():
	}
	g.progress("reading the counters again")
	g.Interval = time.Since(began)
	wasRead := func(p *smp.Port) bool {
		_, ok := index[p]
		return ok
	}
	more, err := g.sweep(ctx, wasRead, func(r *pma.Reading) {
		c := &g.Counters[index[r.Port]]
		c.Total, c.Growth = totals.share(r.Counters), growths.share(growth(c.Total, &r.Counters))
	})
	g.note(TopicCounters, cmp.Or(err, smp.Partial("read counters", append(holes, more...))))
}

func growth(first, second *pma.Counters) (grown pma.Counters) {
	for counter, now := range second.All() {
		before, known := first.Get(counter)
		if now.Count >= before.Count { // else it was cleared, and all of it is new
			now.Count -= before.Count
		}
		if known {
			grown.Put(counter, pma.Value{Count: now.Count})
		}
	}
	return grown
}
