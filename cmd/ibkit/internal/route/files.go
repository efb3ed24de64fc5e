package route

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// readTopology can return a subnet together with an error that lists its holes.
func readTopology(name string) (*smp.Subnet, error) {
	defer phase("read-topology")()
	names, err := live.Names()
	if err != nil {
		return nil, err
	}
	subnet, err := cli.Read(name, dump.ReadTopology)
	if subnet == nil {
		return nil, err
	}
	names.Apply(subnet)
	if !pflag.CommandLine.Changed("lmc") {
		return subnet, err
	}
	for p := range subnet.EndPorts() {
		if !subnet.LMCUnknown && p.Node.IsHost() && p.LID().IsUnicast() && p.LMC() != ibmad.LMC(*lmc) {
			return nil, fmt.Errorf("%s says that %v has LMC %d, and --lmc says %d", name, p, p.LMC(), *lmc)
		}
	}
	subnet, wrong := subnet.WithLMC(ibmad.LMC(*lmc))
	return subnet, errors.Join(err, wrong)
}

func readLFTs(name string) ([]*dump.LFT, error) {
	return cli.Read(name, func(r io.Reader) ([]*dump.LFT, error) { return warned(dump.ReadLFTs(r)) })
}

// withTables makes a command whose first two arguments are TOPOLOGY and LFTS.
func withTables(run func(tables *lft.Tables, args []string) error) func(context.Context, []string) error {
	return func(_ context.Context, args []string) error {
		// Reading is most of the work, so the two files are read at once.
		topology := sync.OnceValues(func() (*smp.Subnet, error) { return readTopology(args[0]) })
		go topology() //nolint:errcheck // the call below gets the same results
		end := phase("read-tables")
		file, err := readLFTs(args[1])
		subnet, holes := topology()
		if subnet == nil || err != nil {
			return errors.Join(holes, err)
		}
		tables, err := warned(lft.Fit(file, subnet))
		end()
		if err == nil {
			warnOfLowLMC(tables)
			err = run(tables, args[2:])
		}
		return errors.Join(holes, err)
	}
}

// warnOfLowLMC doubts --lmc if most hosts get more LIDs than it gives them. It is no
// error, since virtual functions can have LIDs of their own.
func warnOfLowLMC(tables *lft.Tables) {
	if !pflag.CommandLine.Changed("lmc") {
		return
	}
	hosts, more := 0, 0
	for p := range tables.Subnet().EndPorts() {
		if p.Node.IsHost() && p.Peer != nil {
			hosts++
			if tables.Of(p.Peer.Node).NumLIDs(p.Peer.Num) > 1<<*lmc {
				more++
			}
		}
	}
	if 2*more > hosts {
		cli.Warn("the tables deliver more LIDs to most hosts than --lmc %d gives them; the paths to those are not looked at", *lmc)
	}
}

// loadFile reads a file with lft.Load or lft.LoadHops.
func loadFile[T any](name string, subnet *smp.Subnet, load func(io.Reader, *smp.Subnet) (T, []*dump.Error, error)) (T, error) {
	defer phase("read-tables")()
	return cli.Read(name, func(r io.Reader) (T, error) { return warned(load(r, subnet)) })
}

func warned[T any](loaded T, warnings []*dump.Error, err error) (T, error) {
	for _, warning := range warnings {
		cli.Warn("%v", warning)
	}
	return loaded, err
}

// checkOptions reads what --all, --paths and --sl2vl ask for.
func checkOptions(subnet *smp.Subnet) (options []lft.CheckOption, err error) {
	if *switchPaths {
		options = append(options, lft.WithSwitchPaths())
	}
	if *pathsFile == "" && *sl2vlFile == "" {
		return options, nil
	}
	if *pathsFile == "" || *sl2vlFile == "" {
		return nil, cli.Usagef("give both --paths and --sl2vl: a path's VLs follow from its SL and the SL2VL tables")
	}
	defer phase("read-tables")()
	sls, err := cli.Read(*pathsFile, func(r io.Reader) (lft.SLs, error) { return lft.LoadSLs(r, subnet) })
	if err != nil {
		return nil, err
	}
	vls, err := cli.Read(*sl2vlFile, func(r io.Reader) (lft.VLs, error) { return lft.LoadVLs(r, subnet) })
	return append(options, lft.WithLanes(sls, vls)), err
}

func printTables(tables *lft.Tables) error {
	defer phase("write")()
	if len(slices.Collect(tables.Subnet().Switches())) == 0 {
		cli.Warn("the subnet has no switches, and so no tables")
	}
	if live.JSON {
		return lft.WriteJSON(cli.Stdout, tables)
	}
	return lft.WriteTables(cli.Stdout, tables)
}

// show prints a result as text or as JSON.
func show(result fmt.Stringer) error {
	if live.JSON {
		return cli.PrintJSON(result)
	}
	_, err := fmt.Fprint(cli.Stdout, result)
	return err
}
