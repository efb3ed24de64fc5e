package route

import (
	"cmp"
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

// discover can return a subnet together with an error that lists what could not be read.
func (c *command) discover(ctx context.Context) (*ibmad.Client, *smp.Subnet, error) {
	client, err := c.live.Client()
	if err != nil {
		return nil, nil, err
	}
	defer c.timing.phase("read-topology")()
	subnet, unread := c.live.Subnet(ctx)
	return client, subnet, unread
}

// readSwitches can return tables together with an error that lists what could not be read.
func (c *command) readSwitches(ctx context.Context) (*ibmad.Client, *lft.Tables, error) {
	client, subnet, unread := c.discover(ctx)
	if subnet == nil {
		return nil, nil, unread
	}
	defer c.timing.phase("read-tables")()
	tables, err := lft.Read(ctx, client, subnet)
	if tables != nil && len(tables.Adaptive()) > 0 {
		cli.Warn("switches that route adaptively, so that their tables do not show every path: %d", len(tables.Adaptive()))
	}
	return client, tables, errors.Join(unread, err)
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
	_, tables, unread := c.readSwitches(ctx)
	if tables == nil {
		return unread
	}
	return errors.Join(unread, c.printTables(tables))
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
	client, current, unread := c.readSwitches(ctx)
	if current == nil {
		return unread
	}
	multicast, err := c.liveMulticast(ctx, client, current.Subnet())
	if unread = cmp.Or(unread, err); err != nil && !smp.IsPartial(err) {
		return err
	}
	plan, err := c.newPlan(current, file, multicast)
	if err != nil {
		return errors.Join(unread, err)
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
	return errors.Join(unread, c.writing.CarryOut(c.live, cli.Change{
		Shown: &shown, Warnings: plan.Warnings, Needed: len(plan.Changes) > 0, Hazards: plan.Hazards, Save: plan.SaveOld,
		Apply: func(options ...smp.ApplyOption) (fmt.Stringer, error) {
			defer c.timing.phase("write")()
			return plan.Apply(ctx, client, options...)
		},
	}))
}

// liveMulticast returns the option with which a plan heeds the multicast trees on the switches.
// It can come with an error that lists what could not be read.
func (c *command) liveMulticast(
	ctx context.Context, client *ibmad.Client, subnet *smp.Subnet,
) ([]lft.CheckOption, error) {
	defer c.timing.phase("read-tables")()
	trees, unread := lft.ReadMulticast(ctx, client, subnet)
	if trees == nil || len(trees.MLIDs()) == 0 {
		return nil, unread
	}
	var groups []smp.MulticastGroup
	if c.pathsFile != "" { // checking each VL needs the groups' SLs
		var err error
		if groups, err = sa.ReadGroups(ctx, client); len(groups) == 0 {
			cli.Warn("multicast is not checked for credit loops, since its SLs are not known: %v",
				cmp.Or(err, errors.New("the SA lists no group")))
			return nil, unread
		}
	}
	return []lft.CheckOption{lft.WithMulticast(trees, groups)}, unread
}

// newPlan plans for the tables of a file or, with --undo, for the saved ones.
func (c *command) newPlan(current *lft.Tables, file []*dump.LFT, multicast []lft.CheckOption) (*lft.Plan, error) {
	options, err := c.checkOptions(current.Subnet())
	if err != nil {
		return nil, err
	}
	options = append(options, multicast...)
	defer c.timing.phase("check")()
	if c.writing.Undo != "" {
		return cli.Read(c.writing.Undo, func(r io.Reader) (*lft.Plan, error) {
			return lft.NewUndoPlan(current, r, options...)
		})
	}
	wanted, err := cli.Warned(lft.Fit(file, current.Subnet()))
	if err != nil {
		return nil, err
	}
	return lft.NewPlan(current, wanted, options...)
}
