// Package query is "ibkit query", which prints one attribute, SA table or set of counters.
package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
)

type command struct {
	live                    *cli.Live
	pmKeys, vendorKeys      *cli.ClassKeys
	byRoute, byGUID, skipSL bool
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "query NAME [ARGUMENTS]",
		Short: "Print one attribute, SA table, set of counters or device",
		Long: `Prints one SMP attribute, SA table or set of counters, as smpquery, saquery and perfquery
do. With "device" it prints what an NVIDIA device knows of its firmware, temperatures
and cables. It only reads.

ADDRESS is a name, a LID or a GUID, with or without a port as in leaf-01[5]. With -D it
is a directed route. A FIELD that no record matches gives exit status 1.
MODIFIER picks one of several, such as a block of a table.
FIELD is any that the record shows, as in: ibkit query pir state=active lmc=0

Names, in any letter case:`,
		Example: `ibkit query --demo counters leaf-02 3
ibkit query --demo portinfo 1 1
ibkit query --demo noderecord type=switch
ibkit query --demo device leaf-03 6`,
		RunE: cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&c.byRoute, "Direct", "D", false, "ADDRESS is a directed route, such as 0,1,7")
	flags.BoolVarP(&c.byGUID, "Guid", "G", false, "ADDRESS is a port GUID")
	flags.BoolVar(&c.skipSL, "skip-sl", false,
		"ask for counters and devices on SL 0 without asking the SA; unsafe with LASH, torus-2QoS and DFSSSP")
	c.live, c.pmKeys, c.vendorKeys = cli.LiveFlags(flags), cli.PMKeyFlags(flags), cli.VendorKeyFlags(flags)
	flags.Var(flags.Lookup("sa-key").Value, "smkey", "saquery's name for --sa-key `KEY`")
	for _, q := range allQueries() {
		cmd.Long += "\n  " + strings.TrimSpace(fmt.Sprintf("%-50s  %s", strings.Join(q.names, ", "), q.arguments))
		cmd.ValidArgs = append(cmd.ValidArgs, strings.ToLower(q.names[0]))
	}
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return cli.Usagef("name what to ask for, such as nodeinfo")
	}
	all := allQueries()
	i := slices.IndexFunc(all, func(q namedQuery) bool {
		return slices.ContainsFunc(q.names, func(name string) bool { return strings.EqualFold(name, args[0]) })
	})
	if i < 0 {
		return cli.Usagef("there is no query %q", args[0])
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	return all[i].run(ctx, session{c, client}, args[1:])
}

// session is the command with its open port.
type session struct {
	*command
	client *ibmad.Client
}
