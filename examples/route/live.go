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
	if !live.JSON {
		// Write nothing that the operator has not been shown.
		shown := *plan
		shown.Warnings = nil
		if err := errors.Join(show(&shown), cli.Stdout.Flush()); err != nil {
			return errors.Join(holes, err)
		}
	}
	for _, warning := range plan.Warnings {
		cli.Warn("%s", warning)
	}
	var report *lft.Report
	switch {
	case *write:
		report, err = carryOut(ctx, client, plan)
	case len(plan.Changes) > 0:
		cli.Warn("nothing was written; --write carries out the plan")
		err = cli.ErrFound
	case len(plan.Hazards) > 0:
		err = cli.ErrFound
	}
	if live.JSON {
		err = errors.Join(err, cli.PrintJSON(struct {
			*lft.Plan
			*lft.Report
		}{plan, report}))
	} else if report != nil {
		err = errors.Join(err, show(report))
	}
	return errors.Join(holes, err)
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

func carryOut(ctx context.Context, client *ibmad.Client, plan *lft.Plan) (*lft.Report, error) {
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
	report, err := plan.Apply(ctx, client, options...)
	if errors.Is(err, lft.ErrUnsafe) {
		return nil, fmt.Errorf("%w\nnothing was written; --force overrides this", err)
	}
	return &report, err
}
