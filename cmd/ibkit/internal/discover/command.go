// Discover prints a subnet as ibnetdiscover or iblinkinfo does, draws it, writes it
// for Slurm, or shows how it differs from an earlier one or from a cabling plan.
//
//	discover > today.topo
//	discover --diff today.topo
//	discover --plan cables.csv
//	discover --slurm > topology.conf
//	discover --topology today.topo --dot | dot -Tsvg > subnet.svg
package discover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/smp"
)

const usage = `discover [flags]

Prints the subnet as ibnetdiscover does. Exits with 1 if --diff or --plan finds
differences, and with 2 if part of the subnet is missing, GUIDs or LIDs are
duplicates, or --slurm has to leave an adapter out.`

var (
	live    = cli.LiveFlags()
	ports   = pflag.BoolP("ports", "p", false, "print a line for each port")
	links   = pflag.Bool("links", false, "print each port's state and peer, as iblinkinfo does")
	slurm   = pflag.Bool("slurm", false, "print Slurm's topology.conf")
	dot     = pflag.Bool("dot", false, "draw the subnet, for Graphviz")
	earlier = pflag.String("diff", "", "show what was recabled, lost, added or slowed since the topology in `FILE`")
	planned = pflag.String("plan", "", "compare the cabling, by name, with the spreadsheet's CSV or the topology in `FILE`")
)

func main() {
	live.TopologyFlag()
	live.SAFlag()
	live.OneCore()
	cli.Main(usage, run)
}

func run(ctx context.Context, args []string) error {
	diff, plan := pflag.CommandLine.Changed("diff"), pflag.CommandLine.Changed("plan")
	forms := slices.DeleteFunc([]bool{*ports, *links, *slurm, *dot, diff, plan, live.JSON && !diff && !plan}, func(asked bool) bool { return !asked })
	switch {
	case len(args) > 0:
		return cli.Usagef("%q is no flag: a file is read with --topology, and written with >", args[0])
	case len(forms) > 1:
		return cli.Usagef("--ports, --links, --slurm, --dot, --diff and --plan go with no other form of output, but for --json with the last two")
	case diff:
		return compare(ctx, *earlier, dump.ReadTopology, changesSince)
	case plan:
		return compare(ctx, *planned, dump.ReadCablingPlan, (*dump.CablingPlan).Compare)
	}

	subnet, holes := live.Subnet(ctx)
	if holes != nil && !smp.IsPartial(holes) {
		return holes
	}
	var err error
	switch {
	case live.JSON:
		err = printJSON(subnet)
	case *dot:
		err = dump.WriteDOT(cli.Stdout, subnet)
	case *links:
		err = dump.WriteLinks(cli.Stdout, subnet)
	case *slurm:
		err = dump.WriteSlurmTopology(cli.Stdout, subnet)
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

func changesSince(before, after *smp.Subnet) ([]dump.Change, error) {
	names, err := live.Names()
	names.Apply(before)
	return dump.Diff(before, after), err
}

// compare reads a file, and prints how the subnet differs from it.
func compare[F any, D fmt.Stringer](ctx context.Context, name string, read func(io.Reader) (F, error), differ func(F, *smp.Subnet) ([]D, error)) error {
	file, fileHoles := cli.Read(name, read)
	if fileHoles != nil && !smp.IsPartial(fileHoles) {
		return fileHoles
	}
	subnet, holes := live.Subnet(ctx)
	if holes != nil && !smp.IsPartial(holes) {
		return holes
	}
	differences, err := differ(file, subnet)
	return errors.Join(fileHoles, holes, err, printDifferences(differences))
}

// printDifferences prints a line for each.
func printDifferences[T fmt.Stringer](differences []T) error {
	for _, difference := range differences {
		if !live.JSON {
			fmt.Fprintln(cli.Stdout, difference)
		} else if err := cli.PrintJSON(difference); err != nil {
			return err
		}
	}
	if len(differences) > 0 {
		return cli.ErrFound
	}
	return nil
}
