// Health says what is wrong with a fabric: the live one, or one in a file. It only reads.
package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/health"
)

const usage = `Usage: health [flags]

Checks the subnet's nodes, links, counters, routing and devices, and lists what is
wrong, the worst first. It only reads. With --topology it checks a file instead,
which may be an ibdiagnet2.db_csv.

Exit status: 0 no error or warning, 1 there are some, 2 there was nothing to check.`

var (
	planFile       = pflag.String("plan", "", "compare the cabling with the plan in `FILE`")
	partitionsFile = pflag.String("partitions", "", "compare the P_Key tables with this partitions.conf `FILE`")
	wait           = pflag.Duration("wait", health.DefaultWait, "least `TIME` between the two readings of the counters")
	htmlFile       = pflag.String("html", "", "also write the report as one page, to a `FILE`")

	live       = cli.LiveFlags()
	pmKeys     = cli.PMKeyFlags()
	vendorKeys = cli.VendorKeyFlags()
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the facts of a large subnet are most of the heap, and stay
	}
	live.TopologyFlag()
	cli.Main(usage, run)
}

func run(ctx context.Context, args []string) error {
	if len(args) > 0 {
		return cli.Usagef("to check a file, give --topology %s", args[0])
	}
	options, err := readOptions()
	if err != nil {
		return err
	}
	facts, err := gather(ctx, options)
	if err != nil {
		return err
	}
	report := health.Judge(facts)
	if live.JSON {
		err = cli.PrintJSON(report)
	} else {
		fmt.Fprint(cli.Stdout, report)
	}
	if *htmlFile != "" {
		err = errors.Join(err, writePage(*htmlFile, report))
	}
	if !report.OK() {
		err = errors.Join(err, cli.ErrFound)
	}
	return err
}

func gather(ctx context.Context, options []health.Option) (*health.Facts, error) {
	if live.Topology != "" {
		return cli.Read(live.Topology, func(r io.Reader) (*health.Facts, error) { return health.Load(r, options...) })
	}
	client, err := live.Client()
	if err != nil {
		return nil, err
	}
	defer cli.Progress("")
	return health.Gather(ctx, client, append(options, health.WithProgress(cli.Progress))...)
}

// readOptions reads every file that the flags name, before anything is sent.
func readOptions() ([]health.Option, error) {
	mKeys, mErr := live.Keys()
	pm, pmErr := pmKeys.Read()
	vendor, vendorErr := vendorKeys.Read()
	names, err := live.Names()
	if err := errors.Join(mErr, pmErr, vendorErr, err); err != nil {
		return nil, err
	}
	options := []health.Option{
		health.WithWait(*wait), health.WithNames(names),
		health.WithKeys(mKeys), health.WithPMKeys(pm), health.WithVendorKeys(vendor),
	}
	if *planFile != "" {
		plan, err := cli.Read(*planFile, dump.ReadCablingPlan)
		if err != nil {
			return nil, err
		}
		options = append(options, health.WithPlan(plan))
	}
	if *partitionsFile != "" {
		conf, err := cli.Read(*partitionsFile, readPartitions)
		if err != nil {
			return nil, err
		}
		options = append(options, health.WithPartitions(conf))
	}
	return options, nil
}

func readPartitions(r io.Reader) (*dump.PartitionConf, error) {
	conf, warnings, err := dump.ReadPartitions(r)
	for _, warning := range warnings {
		cli.Warn("%v", warning)
	}
	return conf, err
}

// writePage replaces an earlier page, but no other file.
func writePage(name string, report *health.Report) error {
	if ext := strings.ToLower(filepath.Ext(name)); ext == ".html" || ext == ".htm" {
		return cli.Replace(name, report.WriteHTML)
	}
	return cli.Create(name, report.WriteHTML)
}
