// Package qos is "ibkit qos", which shows and applies the QoS tables of an opensm.conf.
package qos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live    *cli.Live
	writing *cli.Writing
	given   qos.SLSet
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "qos CONF",
		Short: "Show what an opensm.conf does to each port, and apply it",
		Long: `Shows the VL arbitration and SL2VL tables that an opensm.conf gives each port,
and what is wrong with them. Nothing is written without --write, which first
saves the old tables for --undo. With --undo there is no CONF.

Exit status: 0 the ports have these tables, 1 they differ, 2 the plan was refused
or the job was not finished.`,
		Example: `ibkit qos /etc/opensm/opensm.conf
ibkit qos /etc/opensm/opensm.conf --write --save before.json
ibkit qos --undo before.json --write`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	c.writing = cli.WritingFlags(flags, qos.Dropped, qos.Starved, qos.Preempted, qos.Merged, qos.Routed).UndoFlags("qos-before-TIME.json")
	flags.TextVar(&c.given, "sls", c.given, "the `LIST` of all SLs in use, such as 0-2,8 (default: protect every SL that works)")
	c.live = cli.LiveFlags(flags)
	return cmd
}

func (c *command) run(ctx context.Context, args []string) (err error) {
	var config *qos.Config
	switch {
	case len(args) == 1 && c.writing.Undo == "":
		if config, err = cli.Read(args[0], qos.ReadConfig); err != nil {
			return err
		}
	case len(args) > 0 || c.writing.Undo == "":
		return cli.Usagef("name one opensm.conf, or give --undo")
	case c.given != 0:
		return cli.Usagef("--undo puts back the tables of all SLs, so --sls has no meaning with it")
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	subnet, holes := c.live.Subnet(ctx)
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
		plan, err = c.planUndo(state)
	case c.given != 0:
		plan, err = qos.NewPlan(state, config, c.given, qos.WithNoOtherSLs())
	default:
		plan, warnings, err = planWithSA(ctx, client, state, config)
	}
	if plan == nil {
		return errors.Join(holes, unread, err)
	}
	return errors.Join(holes, unread, err, c.carryOut(ctx, client, state, plan, warnings))
}

func (c *command) planUndo(state *qos.State) (*qos.Plan, error) {
	saved, err := cli.Read(c.writing.Undo, func(r io.Reader) (*qos.State, error) { return qos.LoadState(r, state.Subnet) })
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
func (c *command) carryOut(ctx context.Context, client *ibmad.Client, state *qos.State, plan *qos.Plan, warnings []string) error {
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
	return c.writing.CarryOut(c.live, change)
}
