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
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live    *cli.Live
	writing *cli.Writing
	given   qos.SLSet

	policy, partitions string
	warnings           []string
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

The SLs of the QoS policy and the partitions that CONF names count as in use.
With --topology the plan is made offline, from a snapshot or a topology.

Exit status: 0 the ports have these tables, 1 they differ or are unsafe, 2 the plan
was refused or the job was not finished.`,
		Example: `ibkit qos /etc/opensm/opensm.conf
ibkit qos new.conf --policy qos-policy.conf --topology today.snapshot
ibkit qos /etc/opensm/opensm.conf --write --save before.json
ibkit qos --undo before.json --write`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	c.writing = cli.WritingFlags(flags, qos.Dropped, qos.Starved, qos.Preempted, qos.Merged, qos.Routed).
		UndoFlags("qos-before-TIME.json")
	flags.TextVar(&c.given, "sls", c.given,
		"the `LIST` of all SLs in use, such as 0-2,8 (default: protect every SL that works)")
	flags.StringVar(&c.policy, "policy", "",
		"count the SLs of this QoS policy `FILE` as in use (default: CONF's qos_policy_file)")
	flags.StringVar(&c.partitions, "partitions", "",
		"count the SLs of this partitions.conf `FILE` as in use (default: CONF's partition_config_file)")
	c.live = cli.LiveFlags(flags)
	c.live.TopologyFlag()
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	switch undo := c.writing.Undo != ""; {
	case undo && len(args) > 0, !undo && len(args) != 1:
		return cli.Usagef("name one opensm.conf, or give --undo")
	case undo && c.given != 0:
		return cli.Usagef("--undo puts back the tables of all SLs, so --sls has no meaning with it")
	case undo && c.policy+c.partitions+c.live.Topology != "":
		return cli.Usagef("--undo takes no --policy, --partitions or --topology")
	case c.live.Topology != "" && c.writing.Writes():
		return cli.Usagef("--topology plans offline, so it takes no --write")
	case undo:
		return c.undo(ctx)
	}
	config, err := cli.Read(args[0], qos.ReadConfig)
	if err != nil {
		return err
	}
	named, err := c.namedSLs(config.Manager)
	if err != nil {
		return err
	}
	f, unread := c.read(ctx, config)
	if f.state == nil {
		return unread
	}
	plan, err := c.plan(ctx, f, config, named)
	if err != nil {
		return errors.Join(unread, err)
	}
	return errors.Join(unread, c.carryOut(ctx, f, plan))
}

func (c *command) undo(ctx context.Context) error {
	f, unread := c.read(ctx, nil)
	if f.state == nil {
		return unread
	}
	saved, err := cli.Read(c.writing.Undo, func(r io.Reader) (*qos.State, error) {
		return qos.LoadState(r, f.state.Subnet)
	})
	if err != nil {
		return errors.Join(unread, err)
	}
	plan, err := qos.NewUndoPlan(f.state, saved)
	if plan == nil {
		return errors.Join(unread, err)
	}
	return errors.Join(unread, err, c.carryOut(ctx, f, plan))
}

// namedSLs returns the SLs of the policy and the partitions.
func (c *command) namedSLs(inConf qos.ManagerOptions) (qos.SLSet, error) {
	policy, policyErr := cli.ReadNamed("policy", c.policy, inConf.PolicyFile, qos.ReadPolicy)
	partitions, partitionsErr := cli.ReadNamed("partitions", c.partitions, inConf.PartitionFile, cli.ReadPartitions)
	if found := policy.Findings(); len(found) > 0 && found[0].Severity != qos.Note {
		c.warn("%v; ibkit policy shows all that is wrong with the policy", found[0])
	}
	for _, warning := range partitions.Warnings {
		c.warn("%v", warning)
	}
	return qos.UsedSLs(policy, partitions.Conf), errors.Join(policyErr, partitionsErr)
}

func (c *command) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// fabric is the subnet that a plan is made for.
type fabric struct {
	state    *qos.State
	client   *ibmad.Client // nil offline
	slsInUse func(context.Context) ([]ibmad.SL, error)
}

// read returns what the ports have. If some could not be read, it comes with an error.
func (c *command) read(ctx context.Context, config *qos.Config) (f fabric, _ error) {
	subnet, unread := c.live.Subnet(ctx)
	if subnet == nil {
		return f, unread
	}
	if facts := c.live.Snapshot; facts != nil {
		f.state, unread = facts.QoS, errors.Join(unread, facts.Gaps[health.TopicQoS])
		f.slsInUse = func(context.Context) ([]ibmad.SL, error) { return facts.SLs, facts.Gaps[health.TopicSLs] }
		if f.state != nil {
			return f, unread
		}
	}
	if c.live.Topology != "" {
		c.warn("%s, with OpenSM's default tables; a snapshot from ibkit health --save has the real ones",
			config.Assumption())
		f.slsInUse = func(context.Context) ([]ibmad.SL, error) { return nil, errors.New("the file has no paths") }
		f.state = config.AssumeState(subnet)
		return f, unread
	}
	client, err := c.live.Client()
	if err != nil {
		return f, err
	}
	f.client, f.slsInUse = client, func(ctx context.Context) ([]ibmad.SL, error) { return sa.SLsInUse(ctx, client) }
	f.state, err = qos.Read(ctx, client, subnet)
	return f, errors.Join(unread, err)
}

// plan protects the SLs of --sls. Without that flag it protects every SL that works, and
// keeps apart those that the SA shows.
func (c *command) plan(ctx context.Context, f fabric, config *qos.Config, named qos.SLSet) (*qos.Plan, error) {
	if c.given != 0 {
		return qos.NewPlan(f.state, config, c.given, qos.WithNoOtherSLs(), qos.WithNamedSLs(named|c.given))
	}
	sls, err := f.slsInUse(ctx)
	seen := qos.SLs(sls...)
	apart := seen
	switch {
	case err == nil:
	case seen.Len() == 1: // only a sample, but nothing seems to pick SLs by path
		c.warn("%v; all had SL %v, so others may be merged unless you list them with --sls", err, seen)
	default:
		apart = qos.AllSLs
		c.warn("%v; all 16 SLs are kept apart, unless you list those in use with --sls", err)
	}
	plan, err := qos.NewPlan(f.state, config, apart, qos.WithNamedSLs(named|seen))
	if err == nil && seen != 0 &&
		slices.ContainsFunc(plan.Hazards, func(f qos.Finding) bool { return f.SLs&^(seen|named) != 0 }) {
		c.warn("the SA does not show the SL of every partition, service and path; if no others are in use, give --sls %v",
			seen|named)
	}
	return plan, err
}

// carryOut prints the plan and, with --write, applies it.
func (c *command) carryOut(ctx context.Context, f fabric, plan *qos.Plan) error {
	if len(plan.Changes) > 0 {
		c.warn("a running subnet manager may write its own tables back: give it the same options")
	}
	change := cli.Change{
		Shown: plan, Warnings: c.warnings, Needed: len(plan.Changes) > 0,
		Save:  func(w io.Writer) error { return qos.WriteState(w, f.state) },
		Apply: func(options ...smp.ApplyOption) (fmt.Stringer, error) { return plan.Apply(ctx, f.client, options...) },
	}
	for _, h := range plan.Hazards {
		change.Hazards = append(change.Hazards, smp.Hazard{Kind: h.Kind, Text: h.Text})
	}
	return c.writing.CarryOut(c.live, change)
}
