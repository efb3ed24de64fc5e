// Package queryerrors is "ibkit queryerrors", which stands in for ibqueryerrors.
package queryerrors

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
)

// New returns the command.
func New() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queryerrors [NODE|PORT]",
		Short: "List the ports that have counted errors, as ibqueryerrors does",
		Long: `Reports the ports whose error counters are above their thresholds. It takes the flags
of ibqueryerrors, and prints the same lines.

Exit status: 0 there are none, 1 there are some, 2 a port could not be read.`,
		Example: `ibkit queryerrors --demo
ibkit queryerrors --demo leaf-03
ibkit queryerrors --report-port --data --switch`,
	}
	f := newFlags(cmd.Flags())
	cmd.RunE = cli.Run(func(ctx context.Context, args []string) error {
		if err := f.check(args); err != nil {
			return err
		}
		return run(ctx, f)
	})
	return cmd
}

func run(ctx context.Context, f *flags) error {
	thresholds, err := f.readThresholds()
	if err != nil {
		return err
	}
	pmKeys, err := f.pmKeys.Read()
	if err != nil {
		return err
	}
	client, err := f.Client()
	if err != nil {
		return err
	}
	paths := sa.NewCache(client)
	subnet, only, unread := scope(ctx, f, client, paths)
	if subnet == nil {
		return unread
	}
	var sls pma.SLSource = paths
	if f.skipSL {
		sls = pma.FixedSL(0)
	}
	report := newReport(f, thresholds, unread)
	report.readPort = portReader(ctx, client, subnet)
	return report.print(pma.Sweep(ctx, client, subnet, pma.Keyed(sls, pmKeys), f.sweepOptions(thresholds, only)...))
}
