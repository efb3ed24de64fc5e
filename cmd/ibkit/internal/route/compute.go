package route

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

var (
	engine     = pflag.String("engine", "", "compute, check: `NAME` of the routing: auto, minhop, dor or updn (default minhop, or auto if that has a credit loop)")
	rootsFile  = pflag.String("roots", "", "compute, check: `FILE` with the GUIDs of updn's root switches")
	without    = pflag.StringArray("without", nil, "compute, check: as if this switch, or the cable in this `PORT`, were gone; may be repeated")
	keepFile   = pflag.String("keep", "", "compute: move few entries of `LFTS`")
	matrixFile = pflag.String("matrix", "", "compute: take the hop counts from a lid matrix `FILE`")
	matrixOut  = pflag.String("write-matrix", "", "compute: write the hop counts to a new `FILE`")
	switchLoad = pflag.Bool("switch-load", false, "compute: count the LIDs of switches in the load on a port")
)

func checkEngineFlags() error {
	switch {
	case !slices.Contains([]string{"", "auto", "minhop", "dor", "updn"}, *engine):
		return cli.Usagef("there is no engine %q: take auto, minhop, dor or updn", *engine)
	case (*engine == "updn") != (*rootsFile != ""):
		return cli.Usagef("--engine updn and --roots go together")
	case *engine == "updn" && *matrixFile != "":
		return cli.Usagef("updn counts its own hops, and takes no --matrix")
	case *engine == "auto" && (*matrixFile != "" || *matrixOut != "" || *switchLoad):
		return cli.Usagef("auto takes no --matrix, --write-matrix or --switch-load")
	}
	return nil
}

func compute(_ context.Context, args []string) error {
	subnet, holes := readTopology(args[0])
	if subnet == nil {
		return holes
	}
	old, err := lft.New(subnet), error(nil)
	if *keepFile != "" {
		old, err = loadFile(*keepFile, subnet, lft.Load)
	}
	if err == nil {
		old, err = takeOut(old)
	}
	if err != nil {
		return errors.Join(holes, err)
	}
	tables, unrouted := route(old)
	if tables == nil {
		return errors.Join(holes, unrouted)
	}
	return errors.Join(holes, unrouted, findCreditLoops(tables), printTables(tables))
}

// takeOut does what --without asks for.
func takeOut(tables *lft.Tables) (*lft.Tables, error) {
	if len(*without) == 0 {
		return tables, nil
	}
	gone := make([]*smp.Port, len(*without))
	for i, name := range *without {
		var err error
		if gone[i], err = tables.Subnet().FindPort(name); err != nil {
			return nil, fmt.Errorf("--without: %w", err)
		}
	}
	return tables.Without(gone...)
}

// route routes the subnet of some tables, and keeps what it can of them.
func route(old *lft.Tables) (*lft.Tables, error) {
	subnet := old.Subnet()
	hops, err := countHops(subnet)
	if err != nil {
		return nil, err
	}
	options := []lft.RouteOption{lft.WithKeep(old), lft.WithHops(hops)}
	if option := map[string]lft.RouteOption{"auto": lft.WithAuto(), "minhop": lft.WithMinHop(), "dor": lft.WithDOR()}[*engine]; option != nil {
		options = append(options, option)
	}
	if *switchLoad {
		options = append(options, lft.WithSwitchLoad())
	}
	end := phase("compute")
	tables, unrouted := lft.Route(subnet, options...)
	end()
	if tables == nil {
		return nil, unrouted
	}
	if isAuto(tables) && *engine == "" {
		cli.Warn("min-hop has a credit loop here, so the engine is %s", tables.Engine())
	} else if isAuto(tables) {
		cli.Warn("the engine is %s", tables.Engine())
	}
	if err := writeMatrix(tables, hops); err != nil {
		return nil, err
	}
	return tables, unrouted
}

func isAuto(tables *lft.Tables) bool {
	return tables.Engine() == lft.AutoTree || tables.Engine() == lft.AutoGeneral
}

// countHops returns nil unless the flags ask for counts other than the least.
func countHops(subnet *smp.Subnet) (*lft.Hops, error) {
	if *matrixFile != "" {
		return loadFile(*matrixFile, subnet, lft.LoadHops)
	}
	if *engine != "updn" {
		return nil, nil
	}
	roots, err := cli.Read(*rootsFile, dump.ReadGUIDs)
	if err != nil {
		return nil, err
	}
	defer phase("compute")()
	// As in OpenSM, a root that is down does not stop the routing.
	return lft.UpDownHops(subnet, slices.DeleteFunc(roots, func(guid ibmad.GUID) bool {
		node := subnet.NodeByGUID(guid)
		if node != nil && node.Type == smp.Switch {
			return false
		}
		cli.Warn("%s: root %v is no switch of the subnet", *rootsFile, guid)
		return true
	}))
}

func writeMatrix(tables *lft.Tables, hops *lft.Hops) (err error) {
	switch {
	case *matrixOut == "":
		return nil
	case isAuto(tables):
		return cli.Usagef("auto has no hop counts to write: name an engine")
	case hops == nil:
		hops, err = lft.MinHops(tables.Subnet())
	}
	if err != nil {
		return err
	}
	return cli.Create(*matrixOut, func(w io.Writer) error { return lft.WriteHops(w, hops) })
}

// findCreditLoops looks at the tables of those engines that can have one.
func findCreditLoops(tables *lft.Tables) error {
	if isAuto(tables) || *engine == "" && *matrixFile == "" {
		return nil
	}
	defer phase("check")()
	result, _ := tables.Check() // its holes are those of the routing
	if result == nil || len(result.CreditLoops) == 0 {
		return nil
	}
	cli.Warn("these tables have a credit loop, and can deadlock on one VL; --engine auto has none:\n%v", result.CreditLoops[0])
	return cli.ErrFound
}
