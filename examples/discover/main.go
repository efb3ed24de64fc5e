// Discover prints a subnet as ibnetdiscover does, draws it, or shows how it
// differs from an earlier one.
//
//	discover > today.topo
//	discover --diff today.topo
//	discover --topology today.topo --dot | dot -Tsvg > subnet.svg
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/smp"
)

const usage = `discover [flags]

Prints the subnet as ibnetdiscover does. Exits with 1 if --diff finds changes,
and with 2 if part of the subnet is missing or GUIDs or LIDs are duplicates.`

var (
	live    = cli.LiveFlags()
	ports   = pflag.BoolP("ports", "p", false, "print a line for each port")
	dot     = pflag.Bool("dot", false, "draw the subnet, for Graphviz")
	earlier = pflag.String("diff", "", "show what was recabled, lost, added or slowed since the topology in `FILE`")
)

func main() {
	live.TopologyFlag()
	live.SAFlag()
	cli.Main(usage, run)
}

func run(ctx context.Context, args []string) error {
	diff := pflag.CommandLine.Changed("diff")
	switch {
	case len(args) > 0:
		return cli.Usagef("%q is no flag: a file is read with --topology, and written with >", args[0])
	case *dot && *ports, (*dot || *ports) && (diff || live.JSON):
		return cli.Usagef("--dot and --ports go with no other form of output")
	case *earlier == "-" && live.Topology == "-":
		return cli.Usagef("only one file can be the standard input")
	case diff:
		return printChanges(ctx)
	}

	subnet, holes := live.Subnet(ctx)
	if subnet == nil {
		return holes
	}
	var err error
	switch {
	case live.JSON:
		err = printJSON(subnet)
	case *dot:
		err = dump.WriteDOT(cli.Stdout, subnet)
	case *ports:
		err = errors.Join(dump.WriteHoles(cli.Stdout, holes), dump.WritePorts(cli.Stdout, subnet))
	default:
		err = errors.Join(dump.WriteHoles(cli.Stdout, holes), dump.WriteTopology(cli.Stdout, subnet))
	}
	return errors.Join(holes, err)
}

// printJSON does without a json.Encoder, whose check of the text takes several
// times as long as making it.
func printJSON(subnet *smp.Subnet) error {
	text, err := subnet.MarshalJSON()
	if err == nil {
		_, err = cli.Stdout.Write(append(text, '\n'))
	}
	return err
}

func printChanges(ctx context.Context) error {
	names, err := live.Names()
	if err != nil {
		return err
	}
	before, oldHoles := cli.Read(*earlier, dump.ReadTopology)
	if before == nil {
		return oldHoles
	}
	names.Apply(before)
	after, holes := live.Subnet(ctx)
	if after == nil {
		return holes
	}

	changes := dump.Diff(before, after)
	for _, change := range changes {
		if !live.JSON {
			fmt.Fprintln(cli.Stdout, change)
		} else if err := cli.PrintJSON(change); err != nil {
			return err
		}
	}
	if err := errors.Join(oldHoles, holes); err != nil || len(changes) == 0 {
		return err
	}
	return cli.ErrFound
}
