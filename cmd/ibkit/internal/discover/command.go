// Package discover is "ibkit discover", which prints, draws and compares a subnet.
package discover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live                     *cli.Live
	flags                    *pflag.FlagSet
	ports, links, slurm, dot bool
	earlier, planned         string
	hosts, devices           string
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "discover",
		Short: "Print, draw or compare the subnet",
		Long: `Prints the subnet as ibnetdiscover does.

Exit status: 0 fine, 1 --diff or --plan found differences, 2 part of the subnet could not
be read, GUIDs or LIDs are duplicates, or --slurm had to leave a host out.`,
		Example: `ibkit discover > today.topo
ibkit discover --diff today.topo
ibkit discover --plan cables.csv
ibkit discover --slurm > topology.conf
ibkit discover --slurm --hosts 'gpu[001-064]' --devices 'mlx5_[0-3]' > topology.conf
ibkit discover --topology today.topo --dot | dot -Tsvg > subnet.svg`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&c.ports, "ports", "p", false, "print a line for each port")
	flags.BoolVar(&c.links, "links", false, "print each port's state and peer, as iblinkinfo does")
	flags.BoolVar(&c.slurm, "slurm", false, "print Slurm's topology.conf")
	flags.StringVar(&c.hosts, "hosts", "", "with --slurm, only these `HOSTS`: Slurm's list, or a file of names")
	flags.StringVar(&c.devices, "devices", "", "with --slurm, only the adapters in this `LIST`, such as mlx5_[0-3]")
	flags.BoolVar(&c.dot, "dot", false, "draw the subnet, for Graphviz")
	flags.StringVar(&c.earlier, "diff", "", "show what was recabled, lost, added or slowed since the topology in `FILE`")
	flags.StringVar(&c.planned, "plan", "",
		"compare the cabling, by name, with the spreadsheet's CSV or the topology in `FILE`")
	c.flags, c.live = flags, cli.LiveFlags(flags)
	c.live.TopologyFlag()
	c.live.SAFlag()
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	diff, plan := c.flags.Changed("diff"), c.flags.Changed("plan")
	asked := []bool{c.ports, c.links, c.slurm, c.dot, diff, plan, c.live.JSON && !diff && !plan}
	forms := slices.DeleteFunc(asked, func(given bool) bool { return !given })
	switch {
	case len(args) > 0:
		return cli.Usagef("%q is not a flag: a file is read with --topology, and written with >", args[0])
	case len(forms) > 1:
		return cli.Usagef("give only one of --ports, --links, --slurm, --dot, --diff and --plan; " +
			"of these, --json goes only with --diff and --plan")
	case !c.slurm && (c.flags.Changed("hosts") || c.flags.Changed("devices")):
		return cli.Usagef("--hosts and --devices go with --slurm")
	case diff:
		return compare(ctx, c.live, c.earlier, cli.ReadTopology, c.changesSince)
	case plan:
		return compare(ctx, c.live, c.planned, cli.ReadPlan, faultsOf)
	}

	only, err := c.selection()
	if err != nil {
		return err
	}
	subnet, unread := c.live.Subnet(ctx)
	if unread != nil && !smp.IsPartial(unread) {
		return unread
	}
	switch {
	case c.live.JSON:
		err = printJSON(subnet)
	case c.dot:
		err = dump.WriteDOT(cli.Stdout, subnet)
	case c.links:
		err = dump.WriteLinks(cli.Stdout, subnet)
	case c.slurm:
		err = dump.WriteSlurmTopologyFor(cli.Stdout, subnet, only)
	case c.ports:
		err = errors.Join(dump.WriteHoles(cli.Stdout, unread), dump.WritePorts(cli.Stdout, subnet))
	default:
		err = errors.Join(dump.WriteHoles(cli.Stdout, unread), dump.WriteTopology(cli.Stdout, subnet))
	}
	return errors.Join(unread, err)
}

// selection returns what --hosts and --devices ask for.
func (c *command) selection() (only dump.SlurmSelection, err error) {
	if c.flags.Changed("hosts") {
		if only.Hosts, err = cli.HostNames(c.hosts); err != nil {
			return only, fmt.Errorf("--hosts: %w", err)
		}
	}
	if c.flags.Changed("devices") {
		if only.Devices, err = smp.ParseHostList(strings.ReplaceAll(c.devices, " ", ",")); err != nil {
			return only, cli.Usagef("--devices wants a list such as mlx5_0,mlx5_3 or mlx5_[0-3], not %q", c.devices)
		}
	}
	return only, nil
}

// printJSON does not use a json.Encoder, which takes several times as long to check the
// text as it takes to make it.
func printJSON(subnet *smp.Subnet) error {
	text, err := subnet.MarshalJSON()
	if err == nil {
		_, err = cli.Stdout.Write(append(text, '\n'))
	}
	return err
}

func (c *command) changesSince(before, after *smp.Subnet) ([]dump.Change, error) {
	names, err := c.live.Names()
	names.Apply(before)
	return dump.Diff(before, after), err
}

func faultsOf(plan *dump.CablingPlan, subnet *smp.Subnet) ([]dump.CablingFault, error) {
	review, err := plan.Review(subnet)
	if err != nil {
		return nil, err
	}
	if caveat := review.Caveat(); caveat != "" {
		cli.Warn("%s", caveat)
	}
	return review.Faults, nil
}

// compare reads a file, and prints how the subnet differs from it.
func compare[F any, D fmt.Stringer](
	ctx context.Context, live *cli.Live, name string,
	read func(io.Reader) (F, error), differ func(F, *smp.Subnet) ([]D, error),
) error {
	file, fileUnread := cli.Read(name, read)
	if fileUnread != nil && !smp.IsPartial(fileUnread) {
		return fileUnread
	}
	subnet, unread := live.Subnet(ctx)
	if unread != nil && !smp.IsPartial(unread) {
		return unread
	}
	differences, err := differ(file, subnet)
	return errors.Join(fileUnread, unread, err, printDifferences(differences, live.JSON))
}

// printDifferences prints a line for each difference, and returns cli.ErrFound if there
// are any.
func printDifferences[T fmt.Stringer](differences []T, asJSON bool) error {
	for _, difference := range differences {
		if !asJSON {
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
