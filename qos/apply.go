package qos

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// ErrNotTaken means that a port accepted a Set, but its reply shows other values.
var ErrNotTaken = smp.ErrNotTaken

// ApplyOption changes which hazards [Plan.Apply] accepts.
type ApplyOption = smp.ApplyOption

// WithAllow applies a plan in spite of its [Plan.Hazards] of some kinds.
func WithAllow(kinds ...Kind) ApplyOption { return smp.WithAllow(kinds...) }

// WithForce applies a plan in spite of all its [Plan.Hazards].
func WithForce() ApplyOption { return smp.WithForce() }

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
// A node that fails does not keep the others from getting their tables. The error is
// then an [*smp.PartialError]. The report is valid whatever the error. To finish the
// job, read, plan and apply again.
//
// A running subnet manager may write its own tables back.
func (p *Plan) Apply(ctx context.Context, client *ibmad.Client, options ...ApplyOption) (Report, error) {
	const op = "write QoS tables"
	if err := p.gate.Pass(options); err != nil {
		return Report{NotWritten: slices.Clone(p.Changes)}, err
	}
	jobs := lists.Map(p.Changes, func(c Change) *job { return &job{Change: c} })
	byDevice := lists.Group(jobs, func(j *job) *smp.Port { return j.Port.EndPort() })
	visit := smp.NewVisit(client, p.state.Subnet, lists.Map(byDevice, func(own []*job) *smp.Port {
		return own[0].Port.EndPort()
	}))
	err := visit.Pipe(ctx, func(s *smp.Sender) error { return (&writer{s, p, byDevice[s.Device.Index]}).run() })
	if err != nil {
		return reportOn(jobs), fmt.Errorf("%s: %w", op, err)
	}
	return reportOn(jobs), smp.Partial(op, visit.Holes())
}

func reportOn(jobs []*job) Report {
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
