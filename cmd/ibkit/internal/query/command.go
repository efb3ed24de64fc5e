// Query prints one SMP attribute, SA table or set of counters, as smpquery,
// saquery and perfquery do.
//
//	query --demo portinfo 1 1
//	query --demo noderecord type=switch
//	query --demo counters "leaf-01" 3
//	query --demo device leaf-03 6
package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
)

const usage = `Usage: query [flags] NAME [ARGUMENTS]

Prints one SMP attribute, SA table or set of counters, or with "device" what
an NVIDIA device knows of its firmware, temperatures and cables. It only reads.
ADDRESS is a LID or a node's description; with -G a port GUID; with -D a route.
MODIFIER picks one of several, such as a block of a table.
FIELD is any that the record shows, as in: query pir state=active lmc=0`

var (
	live       = cli.LiveFlags()
	byRoute    = pflag.BoolP("Direct", "D", false, "ADDRESS is a directed route, such as 0,1,7")
	byGUID     = pflag.BoolP("Guid", "G", false, "ADDRESS is a port GUID")
	skipSL     = pflag.Bool("skip-sl", false, "ask for counters and devices on SL 0 without asking the SA; unsafe with LASH, torus-2QoS and DFSSSP")
	pmKeys     = cli.PMKeyFlags()
	vendorKeys = cli.VendorKeyFlags()
)

var commands = allCommands()

func main() {
	pflag.Var(pflag.Lookup("sa-key").Value, "smkey", "saquery's name for --sa-key `KEY`")
	var list strings.Builder
	for _, c := range commands {
		fmt.Fprintf(&list, "\n  %s", strings.TrimSpace(fmt.Sprintf("%-50s  %s", strings.Join(c.names, ", "), c.arguments)))
	}
	cli.Main(usage+"\n\nNames, in any letter case:"+list.String(), run)
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return cli.Usagef("name what to ask for, such as nodeinfo")
	}
	i := slices.IndexFunc(commands, func(c command) bool {
		return slices.ContainsFunc(c.names, func(name string) bool { return strings.EqualFold(name, args[0]) })
	})
	if i < 0 {
		return cli.Usagef("there is no query %q", args[0])
	}
	client, err := live.Client()
	if err != nil {
		return err
	}
	return commands[i].run(ctx, client, args[1:])
}
