package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func compute(_ context.Context, args []string) error {
	switch {
	case !slices.Contains([]string{"minhop", "dor", "updn"}, *engine):
		return cli.Usagef("there is no engine %q: take minhop, dor or updn", *engine)
	case (*engine == "updn") != (*rootsFile != ""):
		return cli.Usagef("--engine updn and --roots go together")
	case *engine == "updn" && *matrixFile != "":
		return cli.Usagef("updn counts its own hops, and takes no --matrix")
	}
	subnet, holes := readTopology(args[0])
	if subnet == nil {
		return holes
	}
	return errors.Join(holes, route(subnet))
}

func route(subnet *smp.Subnet) error {
	options, err := routeOptions(subnet)
	if err != nil {
		return err
	}
	var hops *lft.Hops
	if *matrixFile != "" {
		if hops, err = loadFile(*matrixFile, subnet, lft.LoadHops); err != nil {
			return err
		}
	}

	end := phase("compute")
	if *engine == "updn" {
		hops, err = upDown(subnet)
	} else if hops == nil {
		hops, err = lft.MinHops(subnet)
	}
	if err != nil {
		return err
	}
	tables, unrouted := lft.Route(subnet, append(options, lft.WithHops(hops))...)
	end()
	if tables == nil {
		return unrouted
	}

	if *matrixOut != "" {
		if err := cli.Create(*matrixOut, func(w io.Writer) error { return lft.WriteHops(w, hops) }); err != nil {
			return err
		}
	}
	return errors.Join(unrouted, printTables(tables))
}

func routeOptions(subnet *smp.Subnet) (options []lft.RouteOption, err error) {
	if *engine == "dor" {
		options = append(options, lft.WithDOR())
	}
	if *switchLoad {
		options = append(options, lft.WithSwitchLoad())
	}
	if *keepFile == "" {
		return options, nil
	}
	old, err := loadFile(*keepFile, subnet, lft.Load)
	return append(options, lft.WithKeep(old)), err
}

func upDown(subnet *smp.Subnet) (*lft.Hops, error) {
	roots, err := cli.Read(*rootsFile, dump.ReadGUIDs)
	if err != nil {
		return nil, err
	}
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
