package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
)

// readSwitches can return tables together with an error that lists their holes.
func readSwitches(ctx context.Context) (*ibmad.Client, *lft.Tables, error) {
	client, err := live.Client()
	if err != nil {
		return nil, nil, err
	}
	end := phase("read-topology")
	subnet, holes := live.Subnet(ctx)
	end()
	if subnet == nil {
		return nil, nil, holes
	}
	defer phase("read-tables")()
	tables, err := lft.Read(ctx, client, subnet)
	return client, tables, errors.Join(holes, err)
}

func read(ctx context.Context, _ []string) error {
	_, tables, holes := readSwitches(ctx)
	if tables == nil {
		return holes
	}
	return errors.Join(holes, printTables(tables))
}

func apply(ctx context.Context, args []string) error {
	end := phase("read-tables")
	file, err := readLFTs(args[0])
	if end(); err != nil {
		return err
	}
	client, current, holes := readSwitches(ctx)
	if current == nil {
		return holes
	}
	plan, err := newPlan(current, file)
	if err != nil {
		return errors.Join(holes, err)
	}
	if holes != nil && len(plan.Hazards) == 0 { // such as a name that was not read
		plan.Hazards = append(plan.Hazards, "the discovery is incomplete")
	}
	shown := *plan
	if !live.JSON {
		shown.Warnings = nil // they go to the standard error
	}
	return errors.Join(holes, live.CarryOut(cli.Plan{
		Shown: &shown, Warnings: plan.Warnings, Changes: len(plan.Changes), Hazards: len(plan.Hazards),
		Apply: func() (fmt.Stringer, error) { return saveAndApply(ctx, client, plan) },
	}, *write))
}

func newPlan(current *lft.Tables, file []*dump.LFT) (*lft.Plan, error) {
	wanted, err := warned(lft.Fit(file, current.Subnet()))
	if err != nil {
		return nil, err
	}
	options, err := checkOptions(current.Subnet())
	if err != nil {
		return nil, err
	}
	defer phase("check")()
	return lft.NewPlan(current, wanted, options...)
}

func saveAndApply(ctx context.Context, client *ibmad.Client, plan *lft.Plan) (fmt.Stringer, error) {
	defer phase("write")()
	var options []lft.ApplyOption
	if *force {
		options = append(options, lft.WithForce())
	}
	if len(plan.Changes) > 0 && (*force || len(plan.Hazards) == 0) {
		name := cmp.Or(*saveFile, time.Now().Format("lfts-before-20060102-150405.000.dump"))
		if err := create(name, func(w io.Writer) error { return lft.WriteTables(w, plan.Old) }); err != nil {
			return nil, fmt.Errorf("nothing was written, as the old tables could not be saved: %w", err)
		}
		cli.Warn("the old tables are saved in %s; apply that file to undo", name)
	}
	return plan.Apply(ctx, client, options...)
}
