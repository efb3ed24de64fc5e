// Route computes, checks and applies the forwarding tables of a subnet.
package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/examples/internal/cli"
)

const usage = `Usage: route [flags] COMMAND ...

  compute TOPOLOGY              route a subnet, and print opensm-lfts.dump
  load    TOPOLOGY LFTS         print the tables, moved to the topology's LIDs
  check   TOPOLOGY LFTS         look for unreachable pairs, loops and imbalance
  trace   TOPOLOGY LFTS SRC DST print the hops of one path
  diff    TOPOLOGY LFTS LFTS    print the entries that differ
  read                          print the tables of the live switches
  apply   LFTS                  show the plan, and carry it out with --write
  apply   --undo FILE           the same, for the tables that an apply has saved

TOPOLOGY is the output of discover or ibnetdiscover. LFTS is a dump by OpenSM,
dump_fts or ibroute, or a folder of them. SRC and DST are LIDs, GUIDs or names.

Exit status: 0 fine, 1 found unreachable pairs, loops or differences, 2 the plan
was refused or the job was not finished.`

var (
	engine      = pflag.String("engine", "minhop", "compute: `NAME` of the routing: minhop, dor or updn")
	rootsFile   = pflag.String("roots", "", "compute: `FILE` with the GUIDs of updn's root switches")
	keepFile    = pflag.String("keep", "", "compute: keep the entries of `LFTS` that are still least-hop")
	matrixFile  = pflag.String("matrix", "", "compute: take the hop counts from a lid matrix `FILE`")
	matrixOut   = pflag.String("write-matrix", "", "compute: write the hop counts to a new `FILE`")
	switchLoad  = pflag.Bool("switch-load", false, "compute: count the LIDs of switches in the load on a port")
	switchPaths = pflag.Bool("all", false, "check, apply: add the paths from and to switches")
	pathsFile   = pflag.String("paths", "", "check, apply: take SLs from a `DUMP` of path records")
	sl2vlFile   = pflag.String("sl2vl", "", "check, apply: take VLs from a `DUMP` of SL2VL tables")
	timing      = pflag.Bool("timing", false, "print the seconds that each phase takes")
	live        *cli.Live
)

var commands = map[string]struct {
	args string
	run  func(ctx context.Context, args []string) error
}{
	"compute": {"TOPOLOGY", compute},
	"load":    {"TOPOLOGY LFTS", withTables(load)},
	"check":   {"TOPOLOGY LFTS", withTables(check)},
	"trace":   {"TOPOLOGY LFTS SRC DST", withTables(trace)},
	"diff":    {"TOPOLOGY LFTS LFTS", withTables(diff)},
	"read":    {"", read},
	"apply":   {"LFTS", apply},
}

func main() {
	live = cli.LiveFlags()
	cli.Main(usage, run)
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return cli.Usagef("name a command")
	}
	name, args := args[0], args[1:]
	command, ok := commands[name]
	if !ok {
		return cli.Usagef("there is no command %q", name)
	}
	if name == "apply" && writing.Undo != "" {
		command.args = "" // the saved file stands for LFTS
	}
	if len(args) != len(strings.Fields(command.args)) {
		return cli.Usagef("the form is: %s", strings.TrimSpace("route "+name+" "+command.args))
	}
	// A flag's help starts with the commands that take it, unless all do.
	var misplaced error
	pflag.Visit(func(f *pflag.Flag) {
		list, _, _ := strings.Cut(f.Usage, ": ")
		if takers := strings.Split(list, ", "); commands[takers[0]].run != nil && !slices.Contains(takers, name) {
			misplaced = errors.Join(misplaced, cli.Usagef("%s takes no --%s", name, f.Name))
		}
	})
	if misplaced != nil {
		return misplaced
	}
	defer printTiming()
	return command.run(ctx, args)
}
