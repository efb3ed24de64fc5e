package route

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// readTopology can return a subnet together with an error that lists what the file
// lacks.
func (c *command) readTopology(name string) (*smp.Subnet, error) {
	defer c.timing.phase("read-topology")()
	names, err := c.Names()
	if err != nil {
		return nil, err
	}
	topology, err := cli.Read(name, cli.ReadTopologyFacts)
	subnet := topology.Subnet
	c.snapshot = topology.Snapshot
	if subnet == nil {
		return nil, err
	}
	names.Apply(subnet)
	if !c.flags.Changed("lmc") {
		return subnet, err
	}
	for p := range subnet.EndPorts() {
		if !subnet.LMCUnknown && p.Node.IsHost() && p.LID().IsUnicast() && p.LMC() != ibmad.LMC(c.lmc) {
			return nil, fmt.Errorf("%s says that %v has LMC %d, and --lmc says %d", name, p, p.LMC(), c.lmc)
		}
	}
	subnet, wrong := subnet.WithLMC(ibmad.LMC(c.lmc))
	return subnet, errors.Join(err, wrong)
}

// withTables makes a command whose first two arguments are TOPOLOGY and LFTS.
func (c *command) withTables(run func(tables *lft.Tables, args []string) error) cli.Job {
	return func(_ context.Context, args []string) error {
		// Reading is most of the work, so the two files are read at once.
		topology := sync.OnceValues(func() (*smp.Subnet, error) { return c.readTopology(args[0]) })
		go topology() //nolint:errcheck // the call below gets the same results
		end := c.timing.phase("read-tables")
		var file []*dump.LFT
		var err error
		if args[1] != args[0] {
			file, err = cli.Read(args[1], cli.ReadLFTs)
		} else if subnet, _ := topology(); c.snapshot != nil {
			file, err = cli.SnapshotLFTs(c.snapshot, args[0])
		} else if subnet != nil {
			err = cli.Usagef("%s has no forwarding tables: give LFTS or a snapshot, or for check an --engine", args[0])
		}
		subnet, unread := topology()
		if subnet == nil || err != nil {
			return errors.Join(unread, err)
		}
		tables, err := cli.Warned(lft.Fit(file, subnet))
		end()
		if err == nil {
			c.warnOfLowLMC(tables)
			err = run(tables, args[2:])
		}
		return errors.Join(unread, err)
	}
}

// warnOfLowLMC warns if the tables deliver more LIDs to most hosts than --lmc gives
// them. That is not an error, since virtual functions can have LIDs of their own.
func (c *command) warnOfLowLMC(tables *lft.Tables) {
	if !c.flags.Changed("lmc") {
		return
	}
	hosts, more := 0, 0
	for p := range tables.Subnet().EndPorts() {
		if p.Node.IsHost() && p.Peer != nil {
			hosts++
			if tables.Of(p.Peer.Node).NumLIDs(p.Peer.Num) > 1<<c.lmc {
				more++
			}
		}
	}
	if 2*more > hosts {
		cli.Warn("the tables deliver more LIDs to most hosts than --lmc %d gives them; "+
			"the paths to those LIDs are not checked", c.lmc)
	}
}

// loadFile reads a file with cli.LoadTables or lft.LoadHops.
func loadFile[T any](
	c *command, name string, subnet *smp.Subnet, load func(io.Reader, *smp.Subnet) (T, []*dump.Error, error),
) (T, error) {
	defer c.timing.phase("read-tables")()
	return cli.Read(name, func(r io.Reader) (T, error) { return cli.Warned(load(r, subnet)) })
}

// checkOptions reads what --all, --paths and --sl2vl ask for.
func (c *command) checkOptions(subnet *smp.Subnet) (options []lft.CheckOption, err error) {
	if c.switchPaths {
		options = append(options, lft.WithSwitchPaths())
	}
	if c.pathsFile == "" && c.sl2vlFile == "" {
		return options, nil
	}
	if c.pathsFile == "" || c.sl2vlFile == "" {
		return nil, cli.Usagef("give both --paths and --sl2vl: a path's VLs follow from its SL and the SL2VL tables")
	}
	defer c.timing.phase("read-tables")()
	sls, err := cli.Read(c.pathsFile, func(r io.Reader) (lft.SLs, error) { return lft.LoadSLs(r, subnet) })
	if err != nil {
		return nil, err
	}
	vls, err := cli.Read(c.sl2vlFile, func(r io.Reader) (lft.VLs, error) { return lft.LoadVLs(r, subnet) })
	return append(options, lft.WithLanes(sls, vls)), err
}

func (c *command) printTables(tables *lft.Tables) error {
	defer c.timing.phase("write")()
	if len(slices.Collect(tables.Subnet().Switches())) == 0 {
		cli.Warn("the subnet has no switches, and so no tables")
	}
	if c.JSON {
		return lft.WriteJSON(cli.Stdout, tables)
	}
	return lft.WriteTables(cli.Stdout, tables)
}
