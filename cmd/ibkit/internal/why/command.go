// Package why is "ibkit why", which finds out why one port cannot reach another.
package why

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
)

type command struct {
	live  *cli.Checking
	query *qos.Query
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "why NODE NODE",
		Short: "Say why one node cannot reach another",
		Long: `Checks the path between two ports, in both directions: their states, their partitions,
the SA's path, each hop of the route, its VL and speed, and its counters over --wait.
A NODE is a name, a LID or a GUID. A host's name stands for all its adapters.
It only reads, and only along the path.

Exit status: 0 nothing is wrong on the way, 1 there is an error or a warning, 2 it found
none but could not check everything.`,
		Example: `ibkit why --demo host-001 host-014
ibkit why gpu001 oss01 --service-id 0x10603db
ibkit why 7 214 --sl 3 --wait 10s`,
		Args: cobra.ExactArgs(2),
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	c.query = cli.PathFlags(flags)
	flags.Func("sl", "check this `SL`, as for NCCL or UCX, which do not ask the SA for one", func(text string) error {
		sl, err := strconv.ParseUint(text, 10, 8)
		if err != nil || sl >= ibmad.NumSLs {
			return errors.New("an SL is a number from 0 to 15")
		}
		c.query.SL = new(ibmad.SL(sl))
		return nil
	})
	c.live = cli.CheckingFlags(flags, health.DefaultWait)
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	options, err := c.live.Options()
	if err != nil {
		return err
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	report, err := health.CheckPath(ctx, client, args[0], args[1], append(options, health.WithQuery(*c.query))...)
	cli.Progress("")
	if err != nil {
		return err
	}
	return errors.Join(c.live.Show(report), cli.Outcome(report.Report))
}
