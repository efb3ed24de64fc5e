package health

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

var errNoSLs = fmt.Errorf("%w to tell on which SL to ask", errNoManager)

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

// firstReading is what [gatherer.readCountersAgain] goes on from.
type firstReading struct {
	ended time.Time
	holes []*smp.NodeError
}

func (g *gatherer) readCounters(ctx context.Context) firstReading {
	if g.noManager {
		g.note(TopicCounters, errNoSLs)
		return firstReading{}
	}
	// A host whose link is not active cannot answer, and nobody can mend a switch's own port.
	keep := func(p *smp.Port) bool { return p.Num != 0 && (p.Node.Type == smp.Switch || !isInactive(p)) }
	ports := 0
	for range g.Subnet.Ports() {
		ports++
	}
	g.Counters = make([]PortCounters, 0, ports)
	holes, err := g.sweep(ctx, keep, func(r *pma.Reading) {
		g.Counters = append(g.Counters, PortCounters{Port: r.Port, Total: r.Counters})
	})
	if err == nil && len(g.Counters) == 0 && len(holes) > 0 {
		err = fmt.Errorf("no port gives its counters, as with a missing PM_Key: %v", holes[0].Error())
	}
	g.note(TopicCounters, err)
	return firstReading{time.Now(), holes}
}

func (g *gatherer) readCountersAgain(ctx context.Context, first firstReading) {
	if len(g.Counters) == 0 {
		return
	}
	g.progress("waiting to read the counters again")
	select {
	case <-time.After(g.wait - time.Since(first.ended)):
	case <-ctx.Done():
	}
	g.progress("reading the counters again")
	g.Interval = time.Since(first.ended)
	read := make(map[*smp.Port]*PortCounters, len(g.Counters))
	for i := range g.Counters {
		read[g.Counters[i].Port] = &g.Counters[i]
	}
	holes, err := g.sweep(ctx, func(p *smp.Port) bool { return read[p] != nil }, func(r *pma.Reading) {
		c := read[r.Port]
		for counter, now := range r.Counters.All() {
			before, known := c.Total.Get(counter)
			if now.Count >= before.Count { // else it was cleared, and all of it is new
				now.Count -= before.Count
			}
			if known {
				c.Growth.Put(counter, pma.Value{Count: now.Count})
			}
		}
		c.Total = r.Counters
	})
	g.note(TopicCounters, err)
	g.note(TopicCounters, smp.Partial("read counters", append(first.holes, holes...)))
}
