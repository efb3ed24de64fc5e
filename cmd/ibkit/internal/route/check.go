package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// checkFlags says which paths a check follows, and on which VLs.
type checkFlags struct {
	switchPaths          bool
	pathsFile, sl2vlFile string

	// Only check has these.
	pattern, hosts, multicast string
}

func (f *checkFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.switchPaths, "all", false, "add the paths from and to switches")
	flags.StringVar(&f.pathsFile, "paths", "", "take SLs from a `DUMP` of path records")
	flags.StringVar(&f.sl2vlFile, "sl2vl", "", "take VLs from a `DUMP` of SL2VL tables")
}

func newCheck() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "check TOPOLOGY [LFTS]",
		Short: "Find unreachable pairs, loops and imbalance",
		Long: `Finds unreachable pairs, loops and imbalance. With --engine it first routes the subnet,
and keeps what it can of LFTS if they are given. With neither, TOPOLOGY must be a snapshot.`,
		Example: `ibkit route check today.topo lfts.dump
ibkit route check today.topo --engine auto --without spine-01 --pattern ring`,
	}
	flags := cmd.Flags()
	c.engineFlags.add(flags)
	c.checkFlags.add(flags)
	flags.StringVar(&c.pattern, "pattern", "", "show the congestion under this `TRAFFIC`: shift, ring, random or anywhere")
	flags.StringVar(&c.hosts, "hosts", "", "the `HOSTS` of a job, in order, for --pattern: Slurm's list, or a file")
	flags.StringVar(&c.multicast, "multicast", "", "add the multicast tables in `FILE`")
	return c.onFiles(cmd, c.check)
}

type checked struct {
	*lft.Result
	Congestion *lft.Congestion `json:"congestion,omitempty"`
	Before     *lft.Congestion `json:"congestion_before,omitempty"` // --without
}

func (c checked) String() string {
	text := c.Result.String()
	if c.Before != nil {
		text += fmt.Sprintf("before, %vafter, ", c.Before)
	}
	if c.Congestion != nil {
		text += c.Congestion.String()
	}
	return text
}

func (c *command) check(ctx context.Context, args []string) error {
	if err := c.checkEngineFlags(); err != nil {
		return err
	}
	switch {
	case c.hosts != "" && c.pattern == "":
		return cli.Usagef("--hosts needs a --pattern")
	case len(args) == 2:
		return c.withTables(c.checkTables)(ctx, args)
	case c.engine == "":
		return c.withTables(c.checkTables)(ctx, []string{args[0], args[0]}) // a snapshot has both
	}
	subnet, unread := c.readTopology(args[0])
	if subnet == nil {
		return unread
	}
	tables, err := c.route(lft.New(subnet))
	if tables != nil { // the check reports what could not be routed
		err = c.checkTables(tables, args[1:])
	}
	return errors.Join(unread, err)
}

func (c *command) checkTables(before *lft.Tables, _ []string) error {
	tables, err := c.takeOut(before)
	if err != nil {
		return err
	}
	if c.engine != "" && (tables != before || before.Engine() == "") {
		if tables, err = c.route(tables); tables == nil {
			return err
		}
	}
	options, err := c.checkOptions(tables.Subnet())
	if err != nil {
		return err
	}
	more, err := c.multicastOptions(tables.Subnet())
	if err != nil {
		return err
	}
	end := c.timing.phase("check")
	result, unread := tables.Check(append(options, more...)...)
	if result == nil {
		return unread
	}
	shown := checked{Result: result}
	if err := c.play(&shown, before, tables); err != nil {
		return err
	}
	end()
	if !result.OK() {
		unread = errors.Join(unread, cli.ErrFound)
	}
	defer c.timing.phase("write")()
	return errors.Join(unread, c.Show(shown))
}

func (c *command) play(shown *checked, before, after *lft.Tables) error {
	if c.pattern == "" {
		return nil
	}
	hosts, err := c.jobPorts(before.Subnet())
	if err == nil && len(c.without) > 0 {
		shown.Before, err = before.Congestion(lft.Pattern(c.pattern), hosts...)
	}
	if err == nil {
		shown.Congestion, err = after.Congestion(lft.Pattern(c.pattern), hosts...)
	}
	if err != nil && shown.Before != nil {
		return fmt.Errorf("--without takes away hosts that the pattern needs: %w", err)
	}
	if shown.Before != nil && shown.Before.Lost > 0 { // the tables were made without those parts
		shown.Before = nil
	}
	return err
}

// jobPorts returns nil, which stands for all hosts, if there is no --hosts.
func (c *command) jobPorts(subnet *smp.Subnet) ([]*smp.Port, error) {
	if c.hosts == "" {
		return nil, nil
	}
	names, err := cli.HostNames(c.hosts)
	if err != nil {
		return nil, fmt.Errorf("--hosts: %w", err)
	}
	ports, err := lft.HostPorts(subnet, names)
	if err != nil {
		return nil, fmt.Errorf("--hosts %s: %w", c.hosts, err)
	}
	return ports, nil
}
