// Package health is "ibkit health", which says what is wrong with a fabric.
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
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/words"
)

type command struct {
	live                               *cli.Live
	pmKeys, vendorKeys                 *cli.ClassKeys
	planFile, partitionsFile, htmlFile string
	saveFile                           string
	qosSwitches                        int
	wait                               time.Duration
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Say what is wrong with the fabric",
		Long: `Checks the subnet's nodes, links, counters, routing and devices, and lists what is
wrong, the worst first. It only reads. With --topology it checks a file instead,
which may be an ibdiagnet2.db_csv.

Exit status: 0 no error or warning, 1 there are some, 2 there are none, but
the subnet, its manager, the routing or the counters could not be read in full.`,
		Example: `ibkit health --demo
ibkit health --plan cables.csv --html report.html
ibkit health --topology ibdiagnet2.db_csv`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&c.planFile, "plan", "", "compare the cabling with the plan in `FILE`")
	flags.StringVar(&c.partitionsFile, "partitions", "", "compare the P_Key tables with this partitions.conf `FILE`")
	flags.DurationVar(&c.wait, "wait", health.DefaultWait, "least `TIME` between the two readings of the counters")
	flags.StringVar(&c.htmlFile, "html", "", "also write the report as one page, to a `FILE`")
	flags.StringVar(&c.saveFile, "save", "", "also save the facts as a snapshot, in `FILE`")
	flags.IntVar(&c.qosSwitches, "qos-switches", 256, "with --save, add the QoS tables if there are at most `N` switches")
	c.live, c.pmKeys, c.vendorKeys = cli.LiveFlags(flags), cli.PMKeyFlags(flags), cli.VendorKeyFlags(flags)
	c.live.TopologyFlag()
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	if len(args) > 0 {
		return cli.Usagef("to check a file, give --topology %s", args[0])
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the facts of a large subnet are most of the heap, and stay
	}
	options, err := c.readOptions()
	if err != nil {
		return err
	}
	facts, err := c.gather(ctx, options)
	if err != nil {
		return err
	}
	report := health.Judge(facts)
	err = c.live.Show(report)
	if c.saveFile != "" {
		err = errors.Join(err, facts.SaveFile(c.saveFile))
	}
	if c.htmlFile != "" {
		err = errors.Join(err, writePage(c.htmlFile, report))
	}
	return errors.Join(err, outcome(report))
}

// outcome returns what the report means for the exit status.
func outcome(report *health.Report) error {
	switch {
	case report.Faulty():
		return cli.ErrFound
	case !report.OK():
		return fmt.Errorf("found no fault, but could not read all of the %s", strings.Join(words.List(report.Unread, len(report.Unread)), ", "))
	}
	return nil
}

func (c *command) gather(ctx context.Context, options []health.Option) (*health.Facts, error) {
	if c.live.Topology != "" {
		return cli.Read(c.live.Topology, func(r io.Reader) (*health.Facts, error) { return health.Load(r, options...) })
	}
	client, err := c.live.Client()
	if err != nil {
		return nil, err
	}
	defer cli.Progress("")
	return health.Gather(ctx, client, append(options, health.WithProgress(cli.Progress))...)
}

// readOptions reads every file that the flags name, before anything is sent.
func (c *command) readOptions() ([]health.Option, error) {
	mKeys, mErr := c.live.Keys()
	pm, pmErr := c.pmKeys.Read()
	vendor, vendorErr := c.vendorKeys.Read()
	names, err := c.live.Names()
	if err := errors.Join(mErr, pmErr, vendorErr, err); err != nil {
		return nil, err
	}
	options := []health.Option{
		health.WithWait(c.wait), health.WithNames(names),
		health.WithKeys(mKeys), health.WithPMKeys(pm), health.WithVendorKeys(vendor),
	}
	if c.saveFile != "" {
		if err := health.CanSave(c.saveFile); err != nil {
			return nil, err
		}
		options = append(options, health.WithQoS(c.qosSwitches))
	}
	if c.planFile != "" {
		plan, err := cli.Read(c.planFile, cli.ReadPlan)
		if err != nil {
			return nil, err
		}
		options = append(options, health.WithPlan(plan))
	}
	if c.partitionsFile != "" {
		conf, err := cli.Read(c.partitionsFile, readPartitions)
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
