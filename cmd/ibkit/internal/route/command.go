// Package route is "ibkit route", which computes, checks and applies forwarding tables.
package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/smp"
)

// terms ends the help of route and of each of its verbs.
const terms = `

TOPOLOGY is the output of "ibkit discover" or ibnetdiscover. LFTS is a dump by OpenSM,
dump_fts or ibroute, or a folder of them. A snapshot of "ibkit health --save" does for
either. A NODE is a name, a LID or a GUID.

Exit status: 0 fine, 1 found unreachable pairs, loops or differences, 2 the plan
was refused or the job was not finished.`

// command has the flags of one verb. Those that the verb does not take stay zero.
type command struct {
	*cli.Common
	flags  *pflag.FlagSet
	timing timing

	engineFlags
	checkFlags
	lmc      uint8
	snapshot *health.Facts // if TOPOLOGY is one

	live          *cli.Live
	writing       *cli.Writing
	wantMulticast bool
	execCommand   string
	execTimeout   time.Duration
	scanRate      int
}

// New returns the command.
func New() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "route",
		Short:   "Compute, check, read and apply forwarding tables",
		Long:    "Computes, checks, reads and applies the forwarding tables of a subnet." + terms,
		Example: "ibkit route compute today.topo > lfts.dump",
		RunE: cli.Run(func(_ context.Context, args []string) error {
			if len(args) > 0 {
				return cli.Usagef("there is no command %q", args[0])
			}
			return cli.Usagef("name a command")
		}),
	}
	cmd.AddCommand(newCompute(), newCheck(), newTrace(), newDiff(), newLoad(), newPlot(),
		newRead(), newApply(), newFollow())
	takeFlagsBeforeVerb(cmd)
	cmd.SetFlagErrorFunc(func(verb *cobra.Command, err error) error {
		unknown, ok := errors.AsType[*pflag.NotExistError](err)
		if ok && cmd.Flags().Lookup(unknown.GetSpecifiedName()) != nil {
			return fmt.Errorf("%s takes no --%s", verb.Name(), unknown.GetSpecifiedName())
		}
		return err
	})
	return cmd
}

// takeFlagsBeforeVerb lets "route --demo read" work. To find the verb, cobra must know
// which of the flags before it take a value.
func takeFlagsBeforeVerb(route *cobra.Command) {
	for _, verb := range route.Commands() {
		verb.Flags().VisitAll(func(f *pflag.Flag) {
			if known := route.Flags().Lookup(f.Name); known != nil {
				known.NoOptDefVal = cmp.Or(known.NoOptDefVal, f.NoOptDefVal)
				return
			}
			hidden := *f
			hidden.Hidden = true
			route.Flags().AddFlag(&hidden)
		})
	}
}

// onFiles completes a verb that works on a topology file.
func (c *command) onFiles(cmd *cobra.Command, job cli.Job) *cobra.Command {
	cmd.Flags().Uint8Var(&c.lmc, "lmc", 0, "the hosts' `LMC`, for a topology that does not say")
	c.Common = new(cli.Common)
	c.AddFlags(cmd.Flags())
	return c.complete(cmd, job)
}

// onFabric completes a verb that talks to the fabric.
func (c *command) onFabric(cmd *cobra.Command, job cli.Job) *cobra.Command {
	c.live = cli.LiveFlags(cmd.Flags())
	c.Common = &c.live.Common
	return c.complete(cmd, job)
}

func (c *command) complete(cmd *cobra.Command, job cli.Job) *cobra.Command {
	c.flags = cmd.Flags()
	c.flags.BoolVar(&c.timing.wanted, "timing", false, "print the seconds that each phase takes")
	cmd.Long, cmd.Args = cmp.Or(cmd.Long, cmd.Short+".")+terms, asInUse
	cmd.RunE = cli.Run(func(ctx context.Context, args []string) error {
		defer c.timing.print()
		err := job(ctx, args)
		if errors.Is(err, smp.ErrUnknownLMC) {
			return fmt.Errorf("%w: give --lmc", err)
		}
		return err
	})
	return cmd
}

// asInUse accepts as many arguments as the verb's usage line shows.
func asInUse(verb *cobra.Command, args []string) error {
	most := len(strings.Fields(verb.Use)) - 1
	if len(args) < most-strings.Count(verb.Use, "[") || len(args) > most && !strings.HasSuffix(verb.Use, "...") {
		return fmt.Errorf("the form is: route %s", verb.Use)
	}
	return nil
}
