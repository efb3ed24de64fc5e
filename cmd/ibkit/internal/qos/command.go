// Qos shows what the QoS options of an opensm.conf would do to each port of the
// subnet, and what is wrong with that. With --write it carries the plan out.
package qos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

const usage = `Usage: qos [flags] CONF
       qos [flags] --undo FILE

Shows the VL arbitration and SL2VL tables that an opensm.conf gives each port,
and what is wrong with them. Nothing is written without --write, which first
saves the old tables for --undo.

Exit status: 0 the ports have these tables, 1 they differ, 2 the plan was refused
or the job was not finished.`

var (
	given   qos.SLSet
	writing *cli.Writing
	live    *cli.Live
)

func main() {
	writing = cli.WritingFlags("", qos.Dropped, qos.Starved, qos.Preempted, qos.Merged, qos.Routed).UndoFlags("qos-before-TIME.json")
	pflag.TextVar(&given, "sls", given, "the `LIST` of all SLs in use, such as 0-2,8 (default: protect every SL that works)")
	live = cli.LiveFlags()
	cli.Main(usage, run)
}

func run(ctx context.Context, args []string) (err error) {
	var config *qos.Config
	switch {
	case len(args) == 1 && writing.Undo == "":
		if config, err = cli.Read(args[0], qos.ReadConfig); err != nil {
			return err
		}
	case len(args) > 0 || writing.Undo == "":
		return cli.Usagef("name one opensm.conf, or give --undo")
	case given != 0:
		return cli.Usagef("--undo puts back the tables of all SLs, so --sls has no meaning with it")
	}
	client, err := live.Client()
	if err != nil {
		return err
	}
	subnet, holes := live.Subnet(ctx)
	if subnet == nil {
		return holes
	}
	state, unread := qos.Read(ctx, client, subnet)
	if state == nil {
		return errors.Join(holes, unread)
	}
	var plan *qos.Plan
	var warnings []string
	switch {
	case config == nil:
		plan, err = planUndo(state)
	case given != 0:
		plan, err = qos.NewPlan(state, config, given, qos.WithNoOtherSLs())
	default:
		plan, warnings, err = planWithSA(ctx, client, state, config)
	}
	if plan == nil {
		return errors.Join(holes, unread, err)
	}
	return errors.Join(holes, unread, err, carryOut(ctx, client, state, plan, warnings))
}

func planUndo(state *qos.State) (*qos.Plan, error) {
	saved, err := cli.Read(writing.Undo, func(r io.Reader) (*qos.State, error) { return qos.LoadState(r, state.Subnet) })
	if err != nil {
		return nil, err
	}
	return qos.NewUndoPlan(state, saved)
}

// planWithSA protects every SL that works, and keeps apart those that the SA shows.
func planWithSA(ctx context.Context, client *ibmad.Client, state *qos.State, config *qos.Config) (_ *qos.Plan, warnings []string, _ error) {
	sls, err := sa.SLsInUse(ctx, client)
	seen := qos.SLs(sls...)
	apart := seen
	switch {
	case err == nil:
	case seen.Len() == 1: // a sample, but of a subnet where nothing picks SLs by path
		warnings = append(warnings, fmt.Sprintf("%v; all had SL %v, so others may be merged unless you list them with --sls", err, seen))
	default:
		apart = qos.AllSLs
		warnings = append(warnings, fmt.Sprintf("%v; all 16 SLs are kept apart, unless you list those in use with --sls", err))
	}
	plan, err := qos.NewPlan(state, config, apart)
	if err == nil && seen != 0 && slices.ContainsFunc(plan.Hazards, func(f qos.Finding) bool { return f.SLs&^seen != 0 }) {
		warnings = append(warnings, fmt.Sprintf("the SA does not show the SL of every partition, service and path; if there are none but those it showed, give --sls %v", seen))
	}
	return plan, warnings, err
}

// carryOut prints the plan and, with --write, applies it.
func carryOut(ctx context.Context, client *ibmad.Client, state *qos.State, plan *qos.Plan, warnings []string) error {
	if len(plan.Changes) > 0 {
		warnings = append(warnings, "a running subnet manager may write its own tables back: give it the same options")
	}
	change := cli.Change{
		Shown: plan, Warnings: warnings, Needed: len(plan.Changes) > 0,
		Save:  func(w io.Writer) error { return qos.WriteState(w, state) },
		Apply: func(options ...smp.ApplyOption) (fmt.Stringer, error) { return plan.Apply(ctx, client, options...) },
	}
	for _, f := range plan.Hazards {
		change.Hazards = append(change.Hazards, smp.Hazard{Kind: f.Kind, Text: f.Text})
	}
	return writing.CarryOut(live, change)
}
