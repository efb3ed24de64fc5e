package route

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// discover can return a subnet together with an error that lists its holes.
func (c *command) discover(ctx context.Context) (*ibmad.Client, *smp.Subnet, error) {
	client, err := c.live.Client()
	if err != nil {
		return nil, nil, err
	}
	defer c.timing.phase("read-topology")()
	subnet, holes := c.live.Subnet(ctx)
	return client, subnet, holes
}

// readSwitches can return tables together with an error that lists their holes.
func (c *command) readSwitches(ctx context.Context) (*ibmad.Client, *lft.Tables, error) {
	client, subnet, holes := c.discover(ctx)
	if subnet == nil {
		return nil, nil, holes
	}
	defer c.timing.phase("read-tables")()
	tables, err := lft.Read(ctx, client, subnet)
	if tables != nil && len(tables.Adaptive()) > 0 {
		cli.Warn("switches that route adaptively, so that their tables do not show every path: %d", len(tables.Adaptive()))
	}
	return client, tables, errors.Join(holes, err)
}

func newRead() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:     "read",
		Short:   "Print the tables of the live switches",
		Example: "ibkit route read > live.dump",
	}
	cmd.Flags().BoolVar(&c.wantMulticast, "multicast", false, "print the multicast tables instead, as opensm.mcfdbs")
	return c.onFabric(cmd, c.read)
}

func (c *command) read(ctx context.Context, _ []string) error {
	if c.wantMulticast {
		return c.readMulticast(ctx)
	}
	_, tables, holes := c.readSwitches(ctx)
	if tables == nil {
		return holes
	}
	return errors.Join(holes, c.printTables(tables))
}

func newApply() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "apply [LFTS]",
		Short: "Show what new tables would change, and write them with --write",
		Example: `ibkit route apply lfts.dump
ibkit route apply lfts.dump --write --save before.dump
ibkit route apply --undo before.dump --write`,
	}
	c.writing = cli.WritingFlags(cmd.Flags(),
		lft.HazardUnreachable, lft.HazardForwardingLoop, lft.HazardCreditLoop, lft.HazardInactiveLink,
		lft.HazardSwitchCutOff, lft.HazardManagerCutOff, lft.HazardSubnetManager, lft.HazardAdaptiveRouting,
		lft.HazardIncomplete, lft.HazardDuplicate,
	).UndoFlags("lfts-before-TIME.dump")
	c.checkFlags.add(cmd.Flags())
	return c.onFabric(cmd, c.apply)
}

func (c *command) apply(ctx context.Context, args []string) error {
	if (len(args) == 1) == (c.writing.Undo != "") {
		return cli.Usagef("the form is: route apply LFTS, or route apply --undo FILE")
	}
	var file []*dump.LFT
	if c.writing.Undo == "" {
		var err error
		end := c.timing.phase("read-tables")
		file, err = cli.Read(args[0], cli.ReadLFTs)
		end()
		if err != nil {
			return err
		}
	}
	client, current, holes := c.readSwitches(ctx)
	if current == nil {
		return holes
	}
	plan, err := c.newPlan(current, file)
	if err != nil {
		return errors.Join(holes, err)
	}
	err = plan.CompareWithManager(ctx, func(ctx context.Context, sw *smp.Node) ([]ibmad.PortNum, error) {
		return sa.ReadLFT(ctx, client, sw)
	})
	if err != nil {
		plan.Warnings = append(plan.Warnings, err.Error())
	}
	shown := *plan
	if !c.JSON {
		shown.Warnings = nil // they go to the standard error
	}
	return errors.Join(holes, c.writing.CarryOut(c.live, cli.Change{
		Shown: &shown, Warnings: plan.Warnings, Needed: len(plan.Changes) > 0, Hazards: plan.Hazards, Save: plan.SaveOld,
		Apply: func(options ...smp.ApplyOption) (fmt.Stringer, error) {
			defer c.timing.phase("write")()
			return plan.Apply(ctx, client, options...)
		},
	}))
}

// newPlan plans for the tables of a file or, with --undo, for the saved ones.
func (c *command) newPlan(current *lft.Tables, file []*dump.LFT) (*lft.Plan, error) {
	options, err := c.checkOptions(current.Subnet())
	if err != nil {
		return nil, err
	}
	defer c.timing.phase("check")()
	if c.writing.Undo != "" {
		return cli.Read(c.writing.Undo, func(r io.Reader) (*lft.Plan, error) { return lft.NewUndoPlan(current, r, options...) })
	}
	wanted, err := cli.Warned(lft.Fit(file, current.Subnet()))
	if err != nil {
		return nil, err
	}
	return lft.NewPlan(current, wanted, options...)
}
