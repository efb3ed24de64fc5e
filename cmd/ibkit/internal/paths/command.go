// Package paths is "ibkit paths", which writes a dump of path records, and looks paths up in one.
package paths

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live              *cli.Live
	flags             *pflag.FlagSet
	port, lid, prefix string
	ports             func() (*smp.Subnet, error) // the dump's ports; the dump is read for them at most once
	write             bool
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "paths DUMP [DEST...]",
		Short: "Write a dump of all paths, or look paths up in one",
		Long: `Prints the paths from the port of --port in an opensm-path-records.dump: to each DEST,
which is a NODE or a GID, or else to every LID.

With --dump, asks the SA for all paths of the live subnet, and writes such a file to
the standard output, or to DUMP. DUMP is replaced only once the new one is whole.`,
		Example: `ibkit paths --dump paths.dump
ibkit paths paths.dump --port host-001 host-007`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&c.port, "port", "", "the `NODE` from which the paths start")
	flags.StringVar(&c.lid, "lid", "0", "that port's base `LID` today; a dump that has another is stale")
	flags.StringVar(&c.prefix, "prefix", "fe80::", "the subnet `PREFIX`, such as fec0:: or 0xfec0000000000000")
	flags.BoolVar(&c.write, "dump", false, "write a dump from the SA")
	c.flags, c.live = flags, cli.LiveFlags(flags)
	c.live.SAFlag()
	c.live.TopologyFlag()
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	if err := c.checkFlags(); err != nil {
		return err
	} else if c.write {
		return c.writeDump(ctx, args)
	} else if len(args) == 0 || c.port == "" {
		return cli.Usagef("want a DUMP and --port, or --dump")
	}
	c.ports = sync.OnceValues(func() (*smp.Subnet, error) { return portsOf(args[0]) })
	guid, guidErr := c.source()
	baseLID, lidErr := ibmad.ParseLID(c.lid)
	subnet, prefixErr := parsePrefix(c.prefix)
	if err := errors.Join(guidErr, lidErr, prefixErr); err != nil {
		return err
	}

	// The cache gets no client. With one, it would use its own port, and ask the SA after
	// a miss.
	cache := sa.NewCache(nil)
	warnings, err := cli.Read(args[0], func(r io.Reader) ([]*dump.Error, error) {
		return cache.Preload(ctx, r, sa.WithPort(guid, baseLID), sa.WithPrefix(subnet))
	})
	if errors.Is(err, sa.ErrStaleDump) && baseLID == 0 {
		return fmt.Errorf("%w; or is that a node's GUID? A dump has only those of ports", err)
	} else if err != nil {
		return err
	}
	for _, warning := range warnings {
		cli.Warn("%v", warning)
	}

	var errs []error
	if len(args) == 1 {
		for path := range cache.Paths() {
			errs = append(errs, c.show(path))
		}
	}
	for _, dest := range args[1:] {
		path, err := c.lookUp(ctx, cache, dest)
		if err == nil {
			err = c.show(path)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// checkFlags refuses the flags that would do nothing.
func (c *command) checkFlags() (err error) {
	c.flags.Visit(func(f *pflag.Flag) {
		forReading := slices.Contains([]string{"port", "lid", "prefix", "json"}, f.Name)
		if forReading && c.write {
			err = cli.Usagef("--%s does not go with --dump", f.Name)
		} else if !forReading && !c.write && f.Name != "dump" {
			err = cli.Usagef("--%s goes only with --dump", f.Name)
		}
	})
	return err
}

func (c *command) lookUp(ctx context.Context, cache *sa.Cache, dest string) (sa.PathRecord, error) {
	if gid, err := ibmad.ParseGID(dest); err == nil {
		return cache.PathToGID(ctx, gid)
	}
	if lid, err := ibmad.ParseLID(dest); err == nil {
		return cache.PathToLID(ctx, lid)
	}
	port, err := c.find(dest)
	if err != nil {
		return sa.PathRecord{}, err
	}
	return cache.PathToLID(ctx, port.LID())
}

func (c *command) show(p sa.PathRecord) error {
	if c.live.JSON {
		return cli.PrintJSON(p)
	}
	fmt.Fprintf(cli.Stdout, "dlid=%d dgid=%v sl=%d mtu=%v rate=%v\n", p.DLID, p.DGID, p.SL, p.MTU, p.Rate)
	return nil
}

// parsePrefix takes the form of a GID, or that of opensm.conf.
func parsePrefix(s string) (ibmad.SubnetPrefix, error) {
	if gid, err := ibmad.ParseGID(strings.TrimSuffix(s, "/64")); err == nil && gid.GUID() == 0 {
		return gid.Prefix(), nil
	}
	if n, err := ibmad.ParseGUID(s); err == nil && n>>48 != 0 {
		return ibmad.SubnetPrefix(n), nil
	}
	return 0, fmt.Errorf("%q is not a subnet prefix: want the form fe80:: or 0xfe80000000000000", s)
}
