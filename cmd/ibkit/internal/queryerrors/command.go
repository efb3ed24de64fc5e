// Queryerrors reports the ports of a subnet whose error counters are above their
// thresholds. It takes the flags of ibqueryerrors, and prints the same lines.
package queryerrors

import (
	"context"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
)

const usage = `Usage: queryerrors [flags]

Reports the ports whose error counters are above their thresholds, as ibqueryerrors
does. Exits with 0 if there are none, 1 if there are, and 2 if any was not read.`

func main() {
	f := newFlags()
	f.OneCore()
	cli.Main(usage, func(ctx context.Context, args []string) error {
		if err := f.check(args); err != nil {
			return err
		}
		return run(ctx, f)
	})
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
	subnet, only, holes := scope(ctx, f, client, paths)
	if subnet == nil {
		return holes
	}
	var sls pma.SLSource = paths
	if f.skipSL {
		sls = pma.FixedSL(0)
	}
	report := newReport(f, thresholds, holes)
	report.readPort = portReader(ctx, client, subnet)
	return report.print(pma.Sweep(ctx, client, subnet, pma.Keyed(sls, pmKeys), f.sweepOptions(thresholds, only)...))
}
