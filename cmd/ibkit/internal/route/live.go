package route

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// discover can return a subnet together with an error that lists its holes.
func discover(ctx context.Context) (*ibmad.Client, *smp.Subnet, error) {
	client, err := live.Client()
	if err != nil {
		return nil, nil, err
	}
	defer phase("read-topology")()
	subnet, holes := live.Subnet(ctx)
	return client, subnet, holes
}

// readSwitches can return tables together with an error that lists their holes.
func readSwitches(ctx context.Context) (*ibmad.Client, *lft.Tables, error) {
	client, subnet, holes := discover(ctx)
	if subnet == nil {
		return nil, nil, holes
	}
	defer phase("read-tables")()
	tables, err := lft.Read(ctx, client, subnet)
	if tables != nil && len(tables.Adaptive()) > 0 {
		cli.Warn("switches that route adaptively, so that their tables do not show every path: %d", len(tables.Adaptive()))
	}
	return client, tables, errors.Join(holes, err)
}

func read(ctx context.Context, _ []string) error {
	if *multicast != "" {
		return readMulticast(ctx)
	}
	_, tables, holes := readSwitches(ctx)
	if tables == nil {
		return holes
	}
	return errors.Join(holes, printTables(tables))
}

var writing = cli.WritingFlags("apply: ",
	lft.HazardUnreachable, lft.HazardForwardingLoop, lft.HazardCreditLoop, lft.HazardInactiveLink,
	lft.HazardSwitchCutOff, lft.HazardManagerCutOff, lft.HazardSubnetManager, lft.HazardAdaptiveRouting,
	lft.HazardIncomplete, lft.HazardDuplicate,
).UndoFlags("lfts-before-TIME.dump")

func apply(ctx context.Context, args []string) error {
	var file []*dump.LFT
	if writing.Undo == "" {
		var err error
		end := phase("read-tables")
		file, err = readLFTs(args[0])
		end()
		if err != nil {
			return err
		}
	}
	client, current, holes := readSwitches(ctx)
	if current == nil {
		return holes
	}
	plan, err := newPlan(current, file)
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
	if !live.JSON {
		shown.Warnings = nil // they go to the standard error
	}
	return errors.Join(holes, writing.CarryOut(live, cli.Change{
		Shown: &shown, Warnings: plan.Warnings, Needed: len(plan.Changes) > 0, Hazards: plan.Hazards, Save: plan.SaveOld,
		Apply: func(options ...smp.ApplyOption) (fmt.Stringer, error) {
			defer phase("write")()
			return plan.Apply(ctx, client, options...)
		},
	}))
}

// newPlan plans for the tables of a file or, with --undo, for the saved ones.
func newPlan(current *lft.Tables, file []*dump.LFT) (*lft.Plan, error) {
	options, err := checkOptions(current.Subnet())
	if err != nil {
		return nil, err
	}
	defer phase("check")()
	if writing.Undo != "" {
		return cli.Read(writing.Undo, func(r io.Reader) (*lft.Plan, error) { return lft.NewUndoPlan(current, r, options...) })
	}
	wanted, err := warned(lft.Fit(file, current.Subnet()))
	if err != nil {
		return nil, err
	}
	return lft.NewPlan(current, wanted, options...)
}
