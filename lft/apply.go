package lft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/change"
	"github.com/ibkit/ibkit/smp"
)

var (
	// ErrUnsafe means that a plan could stop or deadlock the fabric: see [Plan.Hazards].
	ErrUnsafe = change.ErrUnsafe
	// ErrChanged means that a switch's table is no longer what a plan started
	// from. Read and plan again.
	ErrChanged = errors.New("its table has changed since it was read")
	// ErrNotTaken means that a switch accepted a Set, but its reply shows other values.
	ErrNotTaken = change.ErrNotTaken
)

// ApplyOption changes how [Plan.Apply] works.
type ApplyOption func(*applySettings)

type applySettings struct{ force bool }

// WithForce applies a plan in spite of its [Plan.Hazards], and goes on without the
// switches that fail.
func WithForce() ApplyOption { return func(s *applySettings) { s.force = true } }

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
func (p *Plan) Apply(ctx context.Context, client *ibmad.Client, options ...ApplyOption) (Report, error) {
	const op = "write forwarding tables"
	force := settingsOf(options).force
	untouched := Report{NotWritten: slices.Clone(p.Changes)}
	switch {
	case p.Old == nil || p.New == nil || p.Old.g != p.New.g:
		return untouched, change.ErrNoPlan
	case len(p.Hazards) > 0 && !force:
		return untouched, change.Refuse(p.Hazards)
	case len(p.Changes) == 0:
		return Report{}, smp.Partial(op, p.unread)
	}
	writers, err := p.writers()
	if err != nil {
		return untouched, err
	}

	g := p.Old.g
	failed, err := eachSwitch(ctx, g, func(sw int) error { return writers[sw].reread(ctx, client) })
	if err != nil {
		return untouched, fmt.Errorf("%s: %w", op, err)
	}
	if err := smp.Partial(op, failed); err != nil && (!force || errors.Is(err, ErrChanged)) {
		return untouched, err
	}
	for _, step := range [...]func(*writer, context.Context, *ibmad.Client) error{(*writer).writeAdditions, (*writer).writeRest} {
		more, err := eachSwitch(ctx, g, func(sw int) error { return step(&writers[sw], ctx, client) })
		if err != nil {
			return reportOn(writers), fmt.Errorf("%s: %w", op, err)
		}
		if failed = append(failed, more...); len(more) > 0 && !force {
			break
		}
	}
	return reportOn(writers), smp.Partial(op, slices.Concat(p.unread, failed))
}

// writers returns a writer for each switch.
func (p *Plan) writers() ([]writer, error) {
	writers := make([]writer, len(p.Old.rows))
	for sw, v := range p.Old.g.Switches {
		nothing := Change{Switch: v.Node}
		writers[sw] = writer{old: p.Old.rows[sw], wanted: p.New.rows[sw], left: nothing, done: nothing}
	}
	for _, c := range p.Changes {
		sw, ok := p.Old.g.Find(c.Switch)
		if !ok || slices.ContainsFunc(c.Blocks, func(i int) bool { return i < 0 || len(p.New.rows[sw].block(i)) == 0 }) {
			return nil, fmt.Errorf("the change %q is not of this plan", c)
		}
		writers[sw].left.Blocks, writers[sw].left.Top = slices.Clone(c.Blocks), c.Top
	}
	return writers, nil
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
