// Package health is "ibkit health", which says what is wrong with a fabric.
package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/lists"
)

type command struct {
	live               *cli.Live
	pmKeys, vendorKeys *cli.ClassKeys

	planFile, partitionsFile, policyFile, sinceFile, acceptFile string // are read
	htmlFile, saveFile                                          string // are written

	wait        time.Duration
	qosSwitches int
	only, skip  []string
	nagios      bool
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Say what is wrong with the fabric",
		Long: `Checks the subnet's nodes, links, counters, routing and devices, and lists what is
wrong, the worst first. It only reads. With --topology it checks a file instead,
which may be a snapshot from --save or an ibdiagnet2.db_csv.

Exit status: 0 no error or warning, 1 there are some, 2 there are none, but the
subnet, its manager, the routing or the counters could not be read in full.
With --nagios: 0 OK, 1 warnings, 2 errors, 3 unknown.`,
		Example: `ibkit health --demo
ibkit health --plan cables.csv --html report.html
ibkit health --topology ibdiagnet2.db_csv
ibkit health --since yesterday.snapshot --save today.snapshot
ibkit health --accept known.json --skip firmware --nagios`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&c.planFile, "plan", "", "compare the cabling with the plan in `FILE`")
	flags.StringVar(&c.partitionsFile, "partitions", "", "compare the P_Key tables with this partitions.conf `FILE`")
	flags.StringVar(&c.policyFile, "policy", "", "check every SL that the QoS policy in `FILE` uses")
	flags.DurationVar(&c.wait, "wait", health.DefaultWait,
		"least `TIME` between the two readings of the counters; Ctrl-C ends it early")
	flags.StringVar(&c.htmlFile, "html", "", "also write the report as one page, to a `FILE`")
	flags.StringVar(&c.saveFile, "save", "", "also save the facts as a snapshot, in `FILE`")
	flags.IntVar(&c.qosSwitches, "qos-switches", health.DefaultQoSSwitches,
		"read the QoS tables, for --save, --policy or --partitions, if there are at most `N` switches")
	flags.StringVar(&c.sinceFile, "since", "", "also judge what has changed since the snapshot in `FILE`")
	flags.StringVar(&c.acceptFile, "accept", "",
		"make notes of the findings in `FILE`, an earlier --json report, unless they are worse")
	flags.StringSliceVar(&c.only, "only", nil, "run only the checks of these `KINDS`, such as slow-link,counter")
	flags.StringSliceVar(&c.skip, "skip", nil, "leave out the checks of these `KINDS`")
	flags.BoolVar(&c.nagios, "nagios", false, "print one line, and exit, as a plug-in of Nagios does")
	c.live, c.pmKeys, c.vendorKeys = cli.LiveFlags(flags), cli.PMKeyFlags(flags), cli.VendorKeyFlags(flags)
	c.live.TopologyFlag()
	cmd.SetFlagErrorFunc(refuseFlag)
	return cmd
}

// refuseFlag makes a wrong flag UNKNOWN under --nagios, where the usual status 2 means CRITICAL.
func refuseFlag(cmd *cobra.Command, err error) error {
	if !asksForNagios(os.Args[1:]) {
		return err
	}
	return cli.Run(func(context.Context, []string) error { return printNagios(nil, cli.Usagef("%v", err)) })(cmd, nil)
}

// asksForNagios reads the arguments itself, since their parser stops at the first wrong one.
func asksForNagios(args []string) (asks bool) {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if name, value, _ := strings.Cut(arg, "="); name == "--nagios" {
			on, err := strconv.ParseBool(value)
			asks = on || err != nil
		}
	}
	return asks
}

func (c *command) run(ctx context.Context, args []string) error {
	report, err := c.judge(ctx, args)
	switch {
	case c.nagios:
		return printNagios(report, err)
	case report == nil:
		return err
	}
	return errors.Join(err, c.live.Show(report), cli.Outcome(report))
}

func printNagios(report *health.Report, err error) error {
	line, status := "", health.NagiosUnknown
	if report != nil {
		line, status = report.Nagios()
	}
	if err != nil && (report == nil || !report.Faulty()) {
		status = health.NagiosUnknown
		line = status.Line(err.Error())
	} else if err != nil {
		cli.Warn("%v", err)
	}
	fmt.Fprintln(cli.Stdout, line)
	return cli.Status(status)
}

// judge can return a report together with an error, if a file could not be written.
func (c *command) judge(ctx context.Context, args []string) (*health.Report, error) {
	switch {
	case len(args) > 0:
		return nil, cli.Usagef("to check a file, give --topology %s", args[0])
	case c.nagios && c.live.JSON:
		return nil, cli.Usagef("give --nagios or --json, not both")
	case c.saveFile == "-":
		return nil, cli.Usagef("--save needs the name of a file, since the report goes to the standard output")
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // a large subnet's facts are most of the heap, and are never freed
	}
	// Whatever can be wrong with the command line shows before anything is sent.
	checks, err := health.Select(kinds(c.only), kinds(c.skip))
	if err != nil {
		return nil, cli.Usagef("%v", err)
	}
	accepted, acceptErr := readIf(c.acceptFile, health.ReadAccepted)
	options, err := c.readOptions()
	if err := errors.Join(acceptErr, err); err != nil {
		return nil, err
	}
	facts, err := c.gather(ctx, options)
	if err != nil {
		return nil, err
	}
	report := health.Judge(facts, checks...)
	if facts.Plan != nil {
		warnOfPlan(report)
	}
	report.Require(kinds(c.only)...)
	report.Accept(accepted)
	if c.saveFile != "" {
		err = c.save(facts, report)
	}
	if c.htmlFile != "" {
		err = errors.Join(err, writePage(c.htmlFile, report))
	}
	return report, err
}

// warnOfPlan says which cables were not compared with the plan.
func warnOfPlan(report *health.Report) {
	for _, check := range report.Checks {
		if check.Kind == health.Cabling && check.Ran && check.Reason != "" {
			cli.Warn("%s", check.Reason)
		}
	}
}

func kinds(names []string) []health.Kind {
	return lists.Map(names, func(name string) health.Kind { return health.Kind(strings.ToLower(strings.TrimSpace(name))) })
}

func (c *command) gather(ctx context.Context, options []health.Option) (*health.Facts, error) {
	if c.live.Topology != "" {
		return cli.Read(c.live.Topology, func(r io.Reader) (*health.Facts, error) { return health.Load(r, options...) })
	}
	client, err := c.live.Client()
	if err != nil {
		return nil, err
	}
	cli.AllowAfterSignal(time.Minute) // to read the counters of the largest subnet once more
	defer cli.Progress("")
	return health.Gather(ctx, client, append(options, health.WithProgress(cli.Progress), health.WithEarlyEnd())...)
}
