package qos

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/change"
	"github.com/ibkit/ibkit/smp"
)

// ErrNotTaken means that a port accepted a Set, but its reply shows other values.
var ErrNotTaken = change.ErrNotTaken

// ApplyOption changes how [Plan.Apply] works.
type ApplyOption func(*options)

type options struct{ force bool }

// WithForce applies a plan in spite of its [Plan.Hazards].
func WithForce() ApplyOption { return func(o *options) { o.force = true } }

// Report says what [Plan.Apply] did. A port that took only some of its parts is
// in both lists, each time with those parts.
type Report struct {
	// Written is what the ports' replies have confirmed.
	Written []Change `json:"written,omitempty"`
	// NotWritten is the rest. A table in it may be written in part, and so may one
	// whose reply was lost.
	NotWritten []Change `json:"not_written,omitempty"`
}

// Apply writes the plan's changes, and checks each reply. It refuses a plan that
// has hazards, with an error that matches [ErrUnsafe], before it sends anything.
//
// A node that fails costs no other its tables, and the error is then an
// [*smp.PartialError]. The report is good whatever the error. To finish the job,
// read, plan and apply again.
//
// A running subnet manager may write its own tables back.
func (p *Plan) Apply(ctx context.Context, client *ibmad.Client, opts ...ApplyOption) (Report, error) {
	var o options
	for _, option := range opts {
		option(&o)
	}
	untouched := Report{NotWritten: append([]Change(nil), p.Changes...)}
	if p.state == nil {
		return untouched, change.ErrNoPlan
	}
	if len(p.Hazards) > 0 && !o.force {
		return untouched, change.Refuse(p.Hazards)
	}

	jobs := make([]job, len(p.Changes))
	var (
		devices []*device
		writers []*writer
		byEnd   = map[*smp.Port]*writer{}
	)
	for i, change := range p.Changes {
		jobs[i].Change = change
		end := change.Port.EndPort()
		w := byEnd[end]
		if w == nil {
			w = &writer{device: newDevice(ctx, client, end), state: p.state, inUse: p.InUse}
			byEnd[end], writers, devices = w, append(writers, w), append(devices, w.device)
		}
		w.jobs = append(w.jobs, &jobs[i])
	}
	err := visit(ctx, devices, func(i int) { writers[i].run() })
	if err != nil {
		return reportOn(jobs), fmt.Errorf("write QoS tables: %w", err)
	}
	return reportOn(jobs), smp.Partial("write QoS tables", failures(devices))
}

func reportOn(jobs []job) Report {
	var r Report
	for _, j := range jobs {
		done, left := j.Change, j.Change
		done.Parts, left.Parts = j.written, j.Parts&^j.written
		if done.Parts != 0 {
			r.Written = append(r.Written, done)
		}
		if left.Parts != 0 {
			r.NotWritten = append(r.NotWritten, left)
		}
	}
	return r
}
