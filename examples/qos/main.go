// Qos shows what the QoS options of an opensm.conf would do to each port of the
// subnet, and what is wrong with that. With --write it carries the plan out.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
)

const usage = `Usage: qos [flags] CONF

Shows the VL arbitration and SL2VL tables that an opensm.conf gives each port,
and what is wrong with them. Nothing is written without --write.

Exit status: 0 the ports have these tables, 1 they differ, 2 the plan was refused
or the job was not finished.`

var (
	write = pflag.Bool("write", false, "carry out the plan")
	force = pflag.Bool("force", false, "with --write, carry out a plan that is unsafe")
	inUse qos.SLSet
	live  *cli.Live
)

func main() {
	pflag.TextVar(&inUse, "sls", inUse, "the `LIST` of SLs in use, such as 0-2,8 (default: ask the SA)")
	live = cli.LiveFlags()
	cli.Main(usage, run)
}

func run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return cli.Usagef("name one opensm.conf")
	}
	config, err := cli.Read(args[0], qos.ReadConfig)
	if err != nil {
		return err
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
	plan, err := qos.NewPlan(state, config, slsInUse(ctx, client))
	if err != nil {
		return errors.Join(holes, unread, err)
	}
	return errors.Join(holes, unread, carryOut(ctx, client, plan))
}

// slsInUse returns the SLs that the plan must not harm.
func slsInUse(ctx context.Context, client *ibmad.Client) qos.SLSet {
	if inUse != 0 {
		return inUse
	}
	sls, err := sa.SLsInUse(ctx, client)
	switch found := qos.SLs(sls...); {
	case err == nil:
		return found
	case found.Len() == 1: // a sample, but of a subnet where nothing picks SLs by path
		cli.Warn("%v; all had SL %v, and the plan protects no other unless you list it with --sls", err, found)
		return found
	case found != 0:
		err = fmt.Errorf("%w, with SLs %v", err, found)
	}
	cli.Warn("%v; all 16 count as in use, unless you list them with --sls", err)
	return qos.AllSLs
}

// carryOut prints the plan and, with --write, applies it.
func carryOut(ctx context.Context, client *ibmad.Client, plan *qos.Plan) error {
	var warnings []string
	if len(plan.Changes) > 0 {
		warnings = append(warnings, "a running subnet manager may write its own tables back: give it the same options")
	}
	var options []qos.ApplyOption
	if *force {
		options = append(options, qos.WithForce())
	}
	return live.CarryOut(cli.Plan{
		Shown: plan, Warnings: warnings, Changes: len(plan.Changes), Hazards: len(plan.Hazards),
		Apply: func() (fmt.Stringer, error) { return plan.Apply(ctx, client, options...) },
	}, *write)
}
