package route

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

var multicast = pflag.String("multicast", "", "check, read: add the multicast tables in `FILE`; for read, print those of the switches, and take no FILE")

// multicastTakesNoFile lets --multicast stand alone if the command is read. It must
// be called before the flags are parsed.
func multicastTakesNoFile() {
	at := slices.IndexFunc(os.Args[1:], func(arg string) bool { return commands[arg].run != nil })
	if at >= 0 && os.Args[1+at] == "read" {
		pflag.Lookup("multicast").NoOptDefVal = "-"
	}
}

func readMulticast(ctx context.Context) error {
	if live.JSON || *multicast != "-" {
		return cli.Usagef("read --multicast prints opensm.mcfdbs: it takes no FILE, and no --json")
	}
	client, subnet, holes := discover(ctx)
	if subnet == nil {
		return holes
	}
	defer phase("read-tables")()
	tables, err := lft.ReadMulticast(ctx, client, subnet)
	if tables == nil {
		return errors.Join(holes, err)
	}
	if err == nil && len(tables.MLIDs()) == 0 {
		cli.Warn("no switch has a multicast entry")
	}
	return errors.Join(holes, err, lft.WriteMulticast(cli.Stdout, tables))
}

// multicastOptions reads what --multicast asks of a check.
func multicastOptions(subnet *smp.Subnet) ([]lft.CheckOption, error) {
	if *multicast == "" {
		return nil, nil
	}
	tables, err := loadFile(*multicast, subnet, lft.LoadMulticast)
	if err == nil && len(tables.MLIDs()) == 0 {
		cli.Warn("%s has no multicast entry, so there is no tree to check", *multicast)
	}
	return []lft.CheckOption{lft.WithMulticast(tables, nil)}, err
}
