package lft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

var (
	// ErrChanged means that a switch's table is no longer what a plan started
	// from. Read and plan again.
	ErrChanged = errors.New("its table has changed since it was read")
	// ErrNotTaken means that a switch accepted a Set, but its reply shows other values.
	ErrNotTaken = errors.New("not taken")
)

// Report says what [Plan.Apply] did. A switch that took only some of its change
// is in both lists, each time with that part. What a switch turned out to have
// already is in neither.
type Report struct {
	// Written is what the switches' replies have confirmed.
	Written []Change `json:"written,omitempty"`
	// NotWritten is the rest. A block whose reply was lost is here, though the
	// switch may have it.
	NotWritten []Change `json:"not_written,omitempty"`
}

// Apply writes the plan's changes, and checks each reply. It refuses a plan that
// has hazards, with an error that matches [ErrUnsafe], before it sends anything.
//
// The check holds only for the tables that it saw, so Apply first reads them all
// again. It writes nothing if one has changed ([ErrChanged]) or, unless forced,
// if a switch does not answer. Blocks that only add routes go first, to all
// switches, and the others follow only if those were all taken. A LinearFDBTop
// grows after the blocks that it uncovers are written.
//
// The errors of switches come as a [*smp.PartialError], and the report is good
// whatever the error. To finish the job, apply the plan again, or a new one.
func (p *Plan) Apply(ctx context.Context, client *ibmad.Client, options ...Option) (Report, error) {
	const op = "write forwarding tables"
	force := newSettings(options).force
	untouched := Report{NotWritten: slices.Clone(p.Changes)}
	switch {
	case p.Old == nil || p.New == nil || p.Old.g != p.New.g:
		return untouched, errors.New("the plan was not made by NewPlan")
	case len(p.Hazards) > 0 && !force:
		return untouched, fmt.Errorf("%w: %s", ErrUnsafe, strings.Join(p.Hazards, "; "))
	case len(p.Changes) == 0:
		return Report{}, smp.Partial(op, p.unread)
	}

	g := p.Old.g
	now, err := read(ctx, client, g)
	var failed []*smp.NodeError
	if partial := new(smp.PartialError); errors.As(err, &partial) && force {
		failed = partial.Nodes
	} else if err != nil {
		return untouched, err
	}
	if changed := p.changedIn(now); len(changed) > 0 {
		return untouched, smp.Partial(op, changed)
	}
	writers, err := p.writers(now)
	if err != nil {
		return untouched, err
	}
	for _, additions := range [...]bool{true, false} {
		more, err := g.eachSwitch(ctx, func(sw int) error { return writers[sw].run(ctx, client, additions) })
		if err != nil {
			return reportOn(writers), fmt.Errorf("%s: %w", op, err)
		}
		if failed = append(failed, more...); len(more) > 0 && !force {
			break
		}
	}
	return reportOn(writers), smp.Partial(op, slices.Concat(p.unread, failed))
}

// changedIn lists the switches that have neither their old table, nor the new
// one, nor a mix that an earlier Apply left.
func (p *Plan) changedIn(now *Tables) (changed []*smp.NodeError) {
	for sw, table := range now.rows {
		old, wanted := p.Old.rows[sw], p.New.rows[sw]
		if table == nil || old == nil {
			continue
		}
		same := len(table) == len(old) || len(table) == len(wanted)
		for i := 0; same && i*blockSize < len(table); i++ {
			same = slices.Equal(table.block(i), old.block(i)) || slices.Equal(table.block(i), wanted[:len(table)].block(i))
		}
		if !same {
			changed = append(changed, &smp.NodeError{Node: now.g.switches[sw].node, Err: ErrChanged})
		}
	}
	return changed
}

// writer carries out the change of one switch.
type writer struct {
	now, wanted Table
	left, done  Change
	gaveUp      bool
}

// writers returns a writer for each switch, with what it does not have yet.
func (p *Plan) writers(now *Tables) ([]writer, error) {
	writers := make([]writer, len(now.rows))
	for _, c := range p.Changes {
		sw, ok := now.g.find(c.Switch)
		if !ok || slices.ContainsFunc(c.Blocks, func(i int) bool { return i < 0 || len(p.New.rows[sw].block(i)) == 0 }) {
			return nil, fmt.Errorf("the change %q is not of this plan", c)
		}
		w := writer{now: now.rows[sw], wanted: p.New.rows[sw], left: c, done: Change{Switch: c.Switch}, gaveUp: now.rows[sw] == nil}
		w.left.Blocks = slices.DeleteFunc(slices.Clone(c.Blocks), func(i int) bool { return slices.Equal(w.now.block(i), w.wanted.block(i)) })
		if len(w.now) > int(c.Top) {
			w.left.Top = 0
		}
		writers[sw] = w
	}
	return writers, nil
}

// run writes what is left: with additions, only the blocks that keep every route
// that the switch has.
func (w *writer) run(ctx context.Context, client *ibmad.Client, additions bool) (err error) {
	var blocks []int
	raise := w.left.Top != 0
	for _, i := range w.left.Blocks {
		if !additions || onlyAdds(w.now.block(i), w.wanted.block(i)) {
			blocks = append(blocks, i)
		} else if len(w.now.block(i)) < len(w.wanted.block(i)) {
			raise = false
		}
	}
	if w.gaveUp || len(blocks) == 0 && !raise {
		return nil
	}
	defer func() { w.gaveUp = err != nil }()

	port := w.left.Switch.Port(0)
	if err := smp.Verify(ctx, client, port.Address(), port); err != nil {
		return err
	}
	taken := make([]bool, len(w.wanted)/blockSize+1)
	err = fanout.Each(ctx, len(blocks), fanout.PerDevice, func(i int) error {
		err := writeBlock(ctx, client, port.Address(), blocks[i], w.wanted.block(blocks[i]))
		taken[blocks[i]] = err == nil
		return err
	})
	w.done.Blocks = append(w.done.Blocks, slices.DeleteFunc(blocks, func(i int) bool { return !taken[i] })...)
	w.left.Blocks = slices.DeleteFunc(w.left.Blocks, func(i int) bool { return taken[i] })
	if err != nil || !raise {
		return err
	}
	if err := raiseTop(ctx, client, port.Address(), w.left.Top); err != nil {
		return err
	}
	w.done.Top, w.left.Top = w.left.Top, 0
	return nil
}

func onlyAdds(before, after Table) bool {
	for i, port := range before {
		if port != smp.NoRoute && port != after[i] {
			return false
		}
	}
	return true
}

func writeBlock(ctx context.Context, client *ibmad.Client, to smp.Address, number int, entries Table) error {
	var block smp.LFTBlock
	fill(block.Ports[copy(block.Ports[:], entries):], smp.NoRoute)
	reply, err := smp.Set(ctx, client, to, number, block)
	if err != nil {
		return err
	}
	for i, port := range entries {
		if lid := number*blockSize + i; reply.Ports[i] != port && lid != 0 {
			return fmt.Errorf("block %d was %w: LID %d has %s, and should have %s", number, ErrNotTaken, lid, entryText(reply.Ports[i]), entryText(port))
		}
	}
	return nil
}

func raiseTop(ctx context.Context, client *ibmad.Client, to smp.Address, top ibmad.LID) error {
	info, err := smp.Get[smp.SwitchInfo](ctx, client, to, 0)
	if err != nil || info.LinearFDBTop >= top {
		return err
	}
	// Sent back as true, PortStateChange would be cleared, and the subnet manager
	// would miss that a link went up or down.
	info.LinearFDBTop, info.PortStateChange = top, false
	if info, err = smp.Set(ctx, client, to, 0, info); err == nil && info.LinearFDBTop != top {
		return fmt.Errorf("LinearFDBTop %d was %w: it is %d", top, ErrNotTaken, info.LinearFDBTop)
	}
	return err
}

func reportOn(writers []writer) Report {
	var r Report
	for _, w := range writers {
		if slices.Sort(w.done.Blocks); !w.done.isEmpty() {
			r.Written = append(r.Written, w.done)
		}
		if !w.left.isEmpty() {
			r.NotWritten = append(r.NotWritten, w.left)
		}
	}
	return r
}

// String returns a line for each switch that was written, and for each that was not.
func (r Report) String() string {
	var text strings.Builder
	for _, c := range r.Written {
		fmt.Fprintf(&text, "written: %v\n", c)
	}
	for _, c := range r.NotWritten {
		fmt.Fprintf(&text, "not written: %v\n", c)
	}
	return text.String()
}
