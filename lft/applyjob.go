package lft

import (
	"context"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// applyJob is one run of [Plan.Apply].
type applyJob struct {
	rounds
	client  *ibmad.Client
	writers []writer // by switch
}

func (p *Plan) newJob(client *ibmad.Client) *applyJob {
	g, size := p.New.g, p.New.longest()
	j := &applyJob{
		rounds: rounds{g: g, wanted: p.New.rows, pending: newEntrySet(blocksFor(size), len(g.Switches)), visit: visitSwitches(client, g)},
		client: client, writers: make([]writer, len(g.Switches)),
	}
	eachInParallel(len(g.Switches), func(sw int) {
		node, old, wanted := g.Switches[sw].Node, p.Old.rows[sw], p.New.rows[sw]
		j.writers[sw] = writer{
			client: client, sw: sw, wanted: wanted, pending: j.pending,
			now: old, left: changeOf(node, old, wanted), done: Change{Switch: node},
		}
		j.writers[sw].markPending()
	})
	return j
}

func eachInParallel(n int, do func(i int)) {
	graph.InParallel(n, func() (none struct{}) { return }, func(_ struct{}, i int) { do(i) })
}

// verify makes sure that the tables and the cables between switches are those that
// the plan knows. It returns the errors of cables, and leaves those of switches in the visit.
func (j *applyJob) verify(ctx context.Context) ([]*smp.NodeError, error) {
	err := j.visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		if j.wanted[d.Index] == nil {
			return nil
		}
		return j.writers[d.Index].reread(ctx, d)
	})
	if err != nil {
		return nil, err
	}
	answers := make([]bool, len(j.wanted))
	for sw, table := range j.wanted {
		answers[sw] = table != nil && j.visit.Device(sw).Err() == nil
	}
	failed := make([]*smp.NodeError, len(j.g.Peer)) // by port
	err = j.visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		v := &j.g.Switches[d.Index]
		return d.Each(ctx, len(v.Links), func(i int) error {
			if l := v.Links[i]; int(l.To) > d.Index && answers[d.Index] && answers[l.To] {
				failed[v.First+int32(l.Port)] = verifyCable(ctx, j.client, d.Address, v.Node.Port(l.Port))
			}
			return nil
		})
	})
	return slices.DeleteFunc(failed, func(e *smp.NodeError) bool { return e == nil }), err
}

// verifyCable makes sure that a port of the switch at an address still leads to its peer.
func verifyCable(ctx context.Context, client *ibmad.Client, sw smp.Address, port *smp.Port) *smp.NodeError {
	route, directed := sw.Route()
	if !directed || route.Len() == ibmad.MaxHops {
		return nil
	}
	through := smp.ByRoute(route.Append(port.Num)).WithKey(port.Peer.Address().Key)
	if err := smp.Verify(ctx, client, through, port.Peer); err != nil {
		return port.Errorf("its cable to %v: %w", port.Peer, err)
	}
	return nil
}

// writeAll writes all that can safely be written. A switch that fails holds up only
// the entries whose new paths pass it, and the removals.
func (j *applyJob) writeAll(ctx context.Context) error {
	first := j.next(wholeBlocks)
	if first == nil { // tops may have to grow all the same
		first = newEntrySet(len(j.pending), len(j.writers))
	}
	if err := j.writeRound(ctx, first); err != nil {
		return err
	}
	for _, s := range [...]stage{newRoutes, removals, wantedLoops} {
		for j.isLeft() && (s == newRoutes || len(j.visit.Holes()) == 0) {
			round := j.next(s)
			if round == nil {
				break
			}
			if err := j.writeRound(ctx, round); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *applyJob) isLeft() bool {
	return slices.ContainsFunc(j.writers, func(w writer) bool { return !w.left.isEmpty() })
}

func (j *applyJob) writeRound(ctx context.Context, round entrySet) error {
	return j.visit.Each(ctx, func(ctx context.Context, d *smp.Device) error { return j.writers[d.Index].write(ctx, d, round) })
}

// checkNow checks the tables that the switches have after a failure. It reads those
// again that it is unsure of, and returns the switches at which that fails too.
func (j *applyJob) checkNow(ctx context.Context, s checkSettings) (_ *Result, unsure []*smp.Node) {
	// The errors add nothing to those of the writing.
	_ = visitSwitches(j.client, j.g).Each(ctx, func(ctx context.Context, d *smp.Device) error {
		w := &j.writers[d.Index]
		if !w.unsure {
			return nil
		}
		table, _, err := readTable(ctx, j.client, d)
		if err == nil {
			w.now, w.unsure = table, false
		}
		return err
	})
	now := newTables(j.g)
	for sw, w := range j.writers {
		now.rows[sw] = w.now
		if w.unsure {
			unsure = append(unsure, w.left.Switch)
		}
	}
	result, _ := now.check(s) // the plan has told of the paths that cannot be checked
	return result, unsure
}

func (j *applyJob) report() (r Report) {
	for _, w := range j.writers {
		slices.Sort(w.done.Blocks)
		if !w.done.isEmpty() {
			r.Written = append(r.Written, w.done)
		}
		if !w.left.isEmpty() {
			r.NotWritten = append(r.NotWritten, w.left)
		}
	}
	return r
}
