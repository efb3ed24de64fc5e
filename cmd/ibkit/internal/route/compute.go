package route

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// engineFlags says how to route a subnet.
type engineFlags struct {
	engine, rootsFile string
	without           []string

	// Only compute has these.
	keepFile, matrixFile, matrixOut string
	switchLoad                      bool
}

func (f *engineFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.engine, "engine", "",
		"`NAME` of the routing: auto, minhop, dor or updn (default for compute: auto)")
	flags.StringVar(&f.rootsFile, "roots", "", "`FILE` with the GUIDs of updn's root switches")
	flags.StringArrayVar(&f.without, "without", nil,
		"as if this switch, or the cable in this `PORT`, were gone; may be repeated")
}

func newCompute() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:     "compute TOPOLOGY",
		Short:   "Route a subnet, and print opensm-lfts.dump",
		Example: "ibkit route compute today.topo > lfts.dump",
	}
	flags := cmd.Flags()
	c.engineFlags.add(flags)
	flags.StringVar(&c.keepFile, "keep", "", "move few entries of `LFTS`")
	flags.StringVar(&c.matrixFile, "matrix", "", "take the hop counts from a lid matrix `FILE`; selects minhop")
	flags.StringVar(&c.matrixOut, "write-matrix", "", "write the hop counts to a new `FILE`; selects minhop")
	flags.BoolVar(&c.switchLoad, "switch-load", false, "count the LIDs of switches in the load on a port; selects minhop")
	return c.onFiles(cmd, c.compute)
}

func (c *command) checkEngineFlags() error {
	switch {
	case !slices.Contains([]string{"", "auto", "minhop", "dor", "updn"}, c.engine):
		return cli.Usagef("there is no engine %q: take auto, minhop, dor or updn", c.engine)
	case (c.engine == "updn") != (c.rootsFile != ""):
		return cli.Usagef("--engine updn and --roots go together")
	case c.engine == "updn" && c.matrixFile != "":
		return cli.Usagef("updn counts its own hops, and takes no --matrix")
	case c.engine == "auto" && c.needsOpenSMEngine():
		return cli.Usagef("auto takes no --matrix, --write-matrix or --switch-load")
	}
	return nil
}

func (f *engineFlags) needsOpenSMEngine() bool {
	return f.matrixFile != "" || f.matrixOut != "" || f.switchLoad
}

func (c *command) compute(_ context.Context, args []string) error {
	if err := c.checkEngineFlags(); err != nil {
		return err
	}
	if c.engine == "" && c.needsOpenSMEngine() {
		c.engine = "minhop"
	}
	subnet, unread := c.readTopology(args[0])
	if subnet == nil {
		return unread
	}
	old, err := lft.New(subnet), error(nil)
	if c.keepFile != "" {
		old, err = loadFile(c, c.keepFile, subnet, cli.LoadTables)
	}
	if err == nil {
		old, err = c.takeOut(old)
	}
	if err != nil {
		return errors.Join(unread, err)
	}
	tables, unrouted := c.route(old)
	if tables == nil {
		return errors.Join(unread, unrouted)
	}
	return errors.Join(unread, unrouted, c.findCreditLoops(tables), c.printTables(tables))
}

// takeOut does what --without asks for.
func (c *command) takeOut(tables *lft.Tables) (*lft.Tables, error) {
	if len(c.without) == 0 {
		return tables, nil
	}
	var gone []*smp.Port
	for _, name := range c.without {
		port, err := tables.Subnet().FindPort(name)
		if err == nil {
			gone = append(gone, port)
			continue
		}
		hosts, _ := tables.Subnet().FindHosts([]string{name})
		if len(hosts) == 0 {
			return nil, fmt.Errorf("--without: %w", err)
		}
		for _, adapter := range hosts[0].Adapters {
			gone = slices.AppendSeq(gone, adapter.Ports())
		}
	}
	return tables.Without(gone...)
}

// route routes the subnet of some tables, and keeps what it can of them.
func (c *command) route(old *lft.Tables) (*lft.Tables, error) {
	subnet := old.Subnet()
	hops, err := c.countHops(subnet)
	if err != nil {
		return nil, err
	}
	options := []lft.RouteOption{lft.WithKeep(old), lft.WithHops(hops)}
	named := map[string]lft.RouteOption{"auto": lft.WithAuto(), "minhop": lft.WithMinHop(), "dor": lft.WithDOR()}
	if option := named[c.engine]; option != nil {
		options = append(options, option)
	}
	if c.switchLoad {
		options = append(options, lft.WithSwitchLoad())
	}
	end := c.timing.phase("compute")
	tables, unrouted := lft.Route(subnet, options...)
	end()
	if tables == nil {
		return nil, unrouted
	}
	if isAuto(tables) {
		cli.Warn("the engine is %s", tables.Engine())
	}
	if err := c.writeMatrix(tables, hops); err != nil {
		return nil, err
	}
	return tables, unrouted
}

func isAuto(tables *lft.Tables) bool {
	return tables.Engine() == lft.AutoTree || tables.Engine() == lft.AutoGeneral
}

// countHops returns the hop counts of --matrix or updn, or nil for the shortest ones.
func (c *command) countHops(subnet *smp.Subnet) (*lft.Hops, error) {
	if c.matrixFile != "" {
		return loadFile(c, c.matrixFile, subnet, lft.LoadHops)
	}
	if c.engine != "updn" {
		return nil, nil
	}
	roots, err := cli.Read(c.rootsFile, dump.ReadGUIDs)
	if err != nil {
		return nil, err
	}
	defer c.timing.phase("compute")()
	// As in OpenSM, a root that is down does not stop the routing.
	return lft.UpDownHops(subnet, slices.DeleteFunc(roots, func(guid ibmad.GUID) bool {
		node := subnet.NodeByGUID(guid)
		if node != nil && node.Type == smp.Switch {
			return false
		}
		cli.Warn("%s: root %v is not a switch of the subnet", c.rootsFile, guid)
		return true
	}))
}

func (c *command) writeMatrix(tables *lft.Tables, hops *lft.Hops) (err error) {
	if c.matrixOut == "" {
		return nil
	}
	if hops == nil {
		if hops, err = lft.MinHops(tables.Subnet()); err != nil {
			return err
		}
	}
	return wholefile.Create(c.matrixOut, func(w io.Writer) error { return lft.WriteHops(w, hops) })
}

// findCreditLoops checks the tables of OpenSM's engines. Those of auto never have a loop.
func (c *command) findCreditLoops(tables *lft.Tables) error {
	if isAuto(tables) {
		return nil
	}
	defer c.timing.phase("check")()
	result, _ := tables.Check() // routing has already reported what this error lists
	if result == nil || len(result.CreditLoops) == 0 {
		return nil
	}
	cli.Warn("these tables have a credit loop, and can deadlock on one VL; --engine auto has none:\n%v",
		result.CreditLoops[0])
	return cli.ErrFound
}
