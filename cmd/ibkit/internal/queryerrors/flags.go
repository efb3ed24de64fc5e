package queryerrors

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

const defaultThresholdFile = "/etc/infiniband-diags/error_thresholds"

// errorCounters are the ones that ibqueryerrors knows.
var errorCounters = pma.ErrorCounters &^ pma.SetOf(pma.QP1Dropped)

type flags struct {
	*cli.Live
	pmKeys *cli.ClassKeys

	suppressed               []pma.Counter
	node                     string        // a NODE or a PORT
	port                     ibmad.PortNum // of that PORT
	guid                     *ibmad.GUID
	route                    *ibmad.Route
	switches, hosts, routers bool
	data, details, counters  bool
	clearErrors, clearCounts bool
	links, skipSL            bool
	loadCache                bool
	thresholdFile            string
}

func newFlags(set *pflag.FlagSet) *flags {
	f := new(flags)
	setGUID := func(s string) error {
		if guid, err := ibmad.ParseGUID(s); err == nil {
			f.guid, f.node = &guid, ""
		} else {
			f.guid, f.node = nil, s
		}
		return nil
	}
	setRoute := func(s string) error { f.route = new(ibmad.Route); return f.route.UnmarshalText([]byte(s)) }
	suppressCommon := func(string) error { return f.suppress(pma.PortRcvSwitchRelayErrors.String()) }

	set.FuncP("suppress", "s", "do not report these `COUNTERS`, separated by commas", f.suppress)
	set.BoolFuncP("suppress-common", "c", "do not report PortRcvSwitchRelayErrors", suppressCommon)
	set.FuncP("port-guid", "G", "only the node that has this port `GUID`", setGUID)
	set.FuncP("guid", "S", "the same as -G `GUID`", setGUID)
	set.FuncP("Direct", "D", "only the node at the end of this directed `ROUTE`, such as 0,1,7", setRoute)
	set.BoolVar(&f.switches, "switch", false, "only switches")
	set.BoolVar(&f.hosts, "ca", false, "only hosts")
	set.BoolVar(&f.routers, "router", false, "only routers")
	set.BoolVarP(&f.links, "report-port", "r", false, "show each reported port's link")
	set.BoolVar(&f.data, "data", false, "show the data counters of ports with errors")
	set.BoolVar(&f.details, "details", false, "show the causes of receive errors and discards")
	set.BoolVar(&f.counters, "counters", false, "show every port's data counters, and no errors")
	set.StringVar(&f.thresholdFile, "threshold-file", "", "`FILE` of thresholds (default "+defaultThresholdFile+")")
	set.BoolVarP(&f.clearErrors, "clear-errors", "k", false, "clear the error counters after reading them")
	set.BoolVarP(&f.clearCounts, "clear-counts", "K", false, "clear the data counters after reading them")
	set.BoolVar(&f.skipSL, "skip-sl", false, "send on SL 0 without asking the SA; unsafe with LASH, torus-2QoS and DFSSSP")

	set.Func("load-cache", "refused", func(string) error { f.loadCache = true; return nil })
	set.BoolP("GNDN", "R", false, "does nothing, as in ibqueryerrors")
	set.Lookup("load-cache").Hidden, set.Lookup("GNDN").Hidden = true, true

	f.Live = cli.LiveFlags(set)
	f.pmKeys = cli.PMKeyFlags(set)
	f.TopologyFlag()
	f.SAFlag()
	return f
}

func (f *flags) suppress(names string) error {
	for _, name := range strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' }) {
		counter, err := pma.ParseCounter(name)
		if err != nil {
			return err
		}
		f.suppressed = append(f.suppressed, counter)
	}
	return nil
}

func (f *flags) check(args []string) error {
	if len(args) > 0 && f.node == "" && f.guid == nil {
		f.node, args = args[0], args[1:]
	}
	switch {
	case len(args) > 0:
		return cli.Usagef("unexpected argument %q", args[0])
	case f.loadCache:
		return errors.New("--load-cache reads a private format of the C tools: " +
			`save the output of "ibkit discover" or ibnetdiscover, and use --topology FILE`)
	case f.route != nil && (f.guid != nil || f.node != "" || f.Topology != "" || f.SA):
		return cli.Usagef("-D follows a route on the fabric, so it takes no NODE, -G, --topology or --sa")
	case f.Topology != "" && f.SA:
		return cli.Usagef("give --topology or --sa, not both")
	}
	return nil
}

func (f *flags) readThresholds() (pma.Thresholds, error) {
	if f.thresholdFile != "" {
		return cli.Read(f.thresholdFile, pma.ReadThresholds)
	}
	thresholds, err := cli.Read(defaultThresholdFile, pma.ReadThresholds)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return thresholds, err
}

// sweepOptions turns the flags into the options of a sweep. If only is not nil, the
// sweep reads just that node.
func (f *flags) sweepOptions(thresholds pma.Thresholds, only *smp.Node) []pma.Option {
	thresholds = slices.Clone(thresholds)
	for _, counter := range f.suppressed {
		thresholds = append(thresholds, pma.Threshold{Counter: counter, Limit: pma.NoLimit})
	}
	when := func(flag bool, set pma.CounterSet) pma.CounterSet {
		if flag {
			return set
		}
		return 0
	}
	details := when(f.details, pma.DetailCounters)
	options := []pma.Option{
		pma.WithThresholds(thresholds),
		pma.WithClear(when(f.clearErrors, errorCounters|details) | when(f.clearCounts, pma.TrafficCounters)),
		pma.WithPorts(func(p *smp.Port) bool {
			return (only == nil || p.Node == only) && (f.port == 0 || p.Num == f.port) && f.wants(p.Node.Type)
		}),
	}
	if f.route != nil {
		// Too little was discovered to show whether another node has the same LID.
		options = append(options, pma.WithVerify(true))
	}
	if f.counters {
		return append(options, pma.WithCounters(pma.TrafficCounters))
	}
	if !f.JSON && f.port == 0 {
		options = append(options, pma.WithSums()) // for the "port ALL" rows
	}
	return append(options,
		pma.WithCounters(errorCounters), pma.WithCountersOnError(when(f.data, pma.TrafficCounters)|details))
}

func (f *flags) wants(t smp.NodeType) bool {
	all := !f.switches && !f.hosts && !f.routers
	return all || f.switches && t == smp.Switch || f.hosts && t == smp.CA || f.routers && t == smp.Router
}
