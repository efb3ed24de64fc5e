package lft

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

var (
	// ErrUnsafe means that a plan could stop or deadlock the fabric: see [Plan.Hazards].
	ErrUnsafe = smp.ErrUnsafe
	// ErrChanged means that a switch's table is no longer what a plan started
	// from. Read and plan again.
	ErrChanged = errors.New("its table has changed since it was read")
	// ErrNotTaken means that a switch accepted a Set, but its reply shows other values.
	ErrNotTaken = smp.ErrNotTaken
)

// ApplyOption changes which hazards [Plan.Apply] accepts.
type ApplyOption = smp.ApplyOption

// WithAllow applies a plan in spite of its [Plan.Hazards] of some kinds.
func WithAllow(kinds ...smp.HazardKind) ApplyOption { return smp.WithAllow(kinds...) }

// WithForce applies a plan in spite of all its [Plan.Hazards], and even if switches
// or cables have failed since it was made.
func WithForce() ApplyOption { return smp.WithForce() }

// Report says what [Plan.Apply] did. A switch that took only some of its change
// is in both lists, each time with that part. What a switch turned out to have
// already is in neither.
type Report struct {
	// Written is what the switches' replies have confirmed.
	Written []Change `json:"written,omitempty"`
	// NotWritten is the rest. A block here may have some of its new entries, or all
	// if a reply was lost.
	NotWritten []Change `json:"not_written,omitempty"`

	// Check is nil unless the writing stopped part way. Then it is the check of the
	// tables that the switches have now.
	Check *Result `json:"check_now,omitempty"`
	// Unsure has the switches at which a Set failed, and that could not be read
	// afterwards. Check takes them to have what they last confirmed.
	Unsure []*smp.Node `json:"unsure,omitempty"`
}

// Apply writes the plan's changes, and checks each reply. It refuses a plan with a
// hazard that the options do not allow, with an error that matches [ErrUnsafe],
// before it sends anything.
//
// The plan was checked against the tables and cables of that time, so Apply first reads
// all tables again, and tests each cable between switches. It writes nothing if a table
// has changed ([ErrChanged]) or, unless forced, if a switch or a cable fails.
//
// It writes in rounds, a block several times if need be. An entry changes only once
// its whole new path is confirmed, and routes are removed last. So no forwarding loop
// arises and no path is cut, whichever Sets are lost. Old and new paths together can
// still form a credit loop, until the job is finished.
//
// The errors of switches come as a [*smp.PartialError], and the report is valid
// whatever the error. To finish the job, apply the plan again, or a new one.
func (p *Plan) Apply(ctx context.Context, client *ibmad.Client, options ...ApplyOption) (Report, error) {
	const op = "write forwarding tables"
	untouched := Report{NotWritten: slices.Clone(p.Changes)}
	if err := p.gate.Pass(options); err != nil {
		return untouched, err
	}
	if !p.isAsJudged() {
		return untouched, fmt.Errorf("%w: its changes or tables were replaced", errs.NoPlan)
	}
	if len(p.Changes) == 0 {
		return Report{}, smp.Partial(op, p.unread)
	}
	job := p.newJob(client)
	cables, err := job.verify(ctx)
	if err != nil {
		return untouched, fmt.Errorf("%s: %w", op, err)
	}
	failed := smp.Partial(op, slices.Concat(job.visit.Holes(), cables))
	if failed != nil && (!smp.IsForced(options) || errors.Is(failed, ErrChanged)) {
		return untouched, failed
	}
	err = job.writeAll(ctx)
	report := job.report()
	if len(report.NotWritten) > 0 {
		report.Check, report.Unsure = job.checkNow(ctx, p.settings)
	}
	if err != nil {
		return report, fmt.Errorf("%s: %w", op, err)
	}
	return report, smp.Partial(op, slices.Concat(p.unread, job.visit.Holes(), cables))
}

// String returns a line for each switch that was written and for each that was not,
// and after a failure the check of what the switches have.
func (r Report) String() string {
	text := words.Lines("written: ", r.Written) + words.Lines("not written: ", r.NotWritten)
	if r.Check != nil {
		text += fmt.Sprintf("\nthe tables that the switches have now:\n%v", r.Check)
	}
	return text + words.Lines("", convert(r.Unsure, func(sw *smp.Node) string {
		return nodeText(sw) + " could not be read again, and may have more than it confirmed"
	}))
}
