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
	wanted  *Tables
	client  *ibmad.Client
	visit   *smp.Visit
	pending entrySet // not confirmed to be as wanted
	writers []writer // by switch
}

func (p *Plan) newJob(client *ibmad.Client) *applyJob {
	switches := len(p.new.rows)
	j := &applyJob{
		wanted: p.new, client: client, visit: visitSwitches(client, p.new.g),
		pending: graph.Rows[uint64](blocksFor(p.new.longest()), switches, 0), writers: make([]writer, switches),
	}
	graph.Each(switches, func(sw int) {
		j.writers[sw] = writer{sw: sw, node: p.new.g.Switches[sw].Node, wanted: p.new.rows[sw], pending: j.pending}
		j.writers[sw].startFrom(p.old.rows[sw])
	})
	return j
}

// verify makes sure that the tables and the cables between switches are those that
// the plan knows. It returns the errors of cables, and leaves those of switches in the visit.
func (j *applyJob) verify(ctx context.Context) ([]*smp.NodeError, error) {
	err := j.visit.Pipe(ctx, func(s *smp.Sender) error { return j.writers[s.Device.Index].reread(s) })
	if err != nil {
		return nil, err
	}
	answers := make([]bool, len(j.writers)) // during a pass, another device's Err cannot be read
	for sw, table := range j.wanted.rows {
		answers[sw] = table != nil && j.visit.Device(sw).Err() == nil
	}
	failed := make([]*smp.NodeError, len(j.wanted.g.Peer)) // by port
	err = j.visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		v := &j.wanted.g.Switches[d.Index]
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
	for s := wholeBlocks; s <= wantedLoops; {
		if s > newRoutes && len(j.visit.Holes()) > 0 {
			break
		}
		round, found := j.nextRound(s)
		if found || s == wholeBlocks { // the first round also raises LinearFDBTop where needed
			err := j.visit.Pipe(ctx, func(to *smp.Sender) error { return j.writers[to.Device.Index].write(to, round) })
			if err != nil {
				return err
			}
		}
		if !found || s == wholeBlocks {
			s++
		}
	}
	return nil
}

// checkNow checks the tables that the switches have after a failure. It reads the table
// of each switch at which a Set failed again, and returns the switches at which that
// read fails too.
func (j *applyJob) checkNow(ctx context.Context, s checkSettings) (_ *Result, unsure []*smp.Node) {
	// The errors add nothing to those of the writing.
	_ = visitSwitches(j.client, j.wanted.g).Pipe(ctx, func(to *smp.Sender) error {
		if w := &j.writers[to.Device.Index]; w.unsure {
			if table, _, err := readTable(to); err == nil {
				w.now, w.unsure = table, false
			}
		}
		return nil
	})
	now := newTables(j.wanted.g)
	for sw, w := range j.writers {
		now.rows[sw] = w.now
		if w.unsure {
			unsure = append(unsure, w.node)
		}
	}
	result, _ := now.check(s) // the plan has already reported the paths that cannot be checked
	return result, unsure
}

func (j *applyJob) report() (r Report) {
	for _, w := range j.writers {
		done, left := w.progress()
		if !done.isEmpty() {
			r.Written = append(r.Written, done)
		}
		if !left.isEmpty() {
			r.NotWritten = append(r.NotWritten, left)
		}
	}
	return r
}
