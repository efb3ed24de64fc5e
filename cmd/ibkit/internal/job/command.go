// Package job is "ibkit job", which finds out why a job is slow.
package job

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/health"
)

// defaultWait spans a few steps of a job that alternates between computing and
// communicating.
const defaultWait = 5 * time.Second

type command struct{ live *cli.Checking }

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "job HOSTS",
		Short: "Say why a job on some hosts is slow",
		Long: `Finds the links that some hosts use with each other, rail by rail, and watches them for
--wait. It ranks them by errors, slow speed and time stalled, and names the root of any
congestion. HOSTS is Slurm's list, or a file of names. It only reads.

Exit status: 0 nothing is wrong on those links, 1 there is an error or a warning, 2 a host
is not on the subnet, or it found nothing but could not check everything.`,
		Example: `ibkit job --demo 'host-[005-012]'
ibkit job "$SLURM_JOB_NODELIST" --wait 30s`,
		Args: cobra.ExactArgs(1),
		RunE: cli.Run(c.run),
	}
	c.live = cli.CheckingFlags(cmd.Flags(), defaultWait)
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	hosts, hostsErr := cli.HostNames(args[0])
	options, err := c.live.Options()
	if err := errors.Join(hostsErr, err); err != nil {
		return err
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	report, err := health.CheckJob(ctx, client, hosts, options...)
	cli.Progress("")
	if report == nil {
		return err
	}
	return errors.Join(err, c.live.Show(report), cli.Outcome(report.Report))
}
