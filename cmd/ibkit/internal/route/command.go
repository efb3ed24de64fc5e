// Route computes, checks and applies the forwarding tables of a subnet.
package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/smp"
)

const usage = `Usage: route [flags] COMMAND ...

  compute TOPOLOGY              route a subnet, and print opensm-lfts.dump
  load    TOPOLOGY LFTS         print the tables, moved to the topology's LIDs
  check   TOPOLOGY LFTS         look for unreachable pairs, loops and imbalance
  trace   TOPOLOGY LFTS SRC DST print the hops of one path
  diff    TOPOLOGY LFTS LFTS    print the entries that differ
  plot    TOPOLOGY LFTS...      draw the loads of the links, as SVG
  read                          print the tables of the live switches
  apply   LFTS                  show the plan, and carry it out with --write
  apply   --undo FILE           the same, for the tables that an apply has saved
  follow  FILE --exec COMMAND   keep OpenSM's routing file right as the subnet changes

TOPOLOGY is the output of discover or ibnetdiscover. LFTS is a dump by OpenSM,
dump_fts or ibroute, or a folder of them. SRC and DST are LIDs, GUIDs or names.
With --engine, check first routes the subnet, and keeps what it can of LFTS if
they are given.

Exit status: 0 fine, 1 found unreachable pairs, loops or differences, 2 the plan
was refused or the job was not finished.`

var (
	lmc         = pflag.Uint8("lmc", 0, "compute, load, check, trace, diff, plot: the hosts' `LMC`, for a topology that does not say")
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
	"check":   {"TOPOLOGY [LFTS]", check},
	"trace":   {"TOPOLOGY LFTS SRC DST", withTables(trace)},
	"diff":    {"TOPOLOGY LFTS LFTS", withTables(diff)},
	"plot":    {"TOPOLOGY LFTS...", plot},
	"read":    {"", read},
	"apply":   {"LFTS", apply},
	"follow":  {"FILE", follow},
}

// forFabric has the flags that mean nothing to the commands that take a TOPOLOGY.
var forFabric = map[string]bool{}

func main() {
	own := map[string]bool{"json": true, "node-name-map": true}
	pflag.VisitAll(func(f *pflag.Flag) { own[f.Name] = true })
	live = cli.LiveFlags()
	pflag.VisitAll(func(f *pflag.Flag) { forFabric[f.Name] = !own[f.Name] })
	multicastTakesNoFile()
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
	if words := len(strings.Fields(command.args)); len(args) < words-strings.Count(command.args, "[") || len(args) > words && !strings.HasSuffix(command.args, "...") {
		return cli.Usagef("the form is: %s", strings.TrimSpace("route "+name+" "+command.args))
	}
	// A flag's help starts with the commands that take it, unless all do.
	var misplaced error
	pflag.Visit(func(f *pflag.Flag) {
		list, _, _ := strings.Cut(f.Usage, ": ")
		if takers := strings.Split(list, ", "); commands[takers[0]].run != nil && !slices.Contains(takers, name) {
			misplaced = errors.Join(misplaced, cli.Usagef("%s takes no --%s", name, f.Name))
		} else if forFabric[f.Name] && strings.HasPrefix(command.args, "TOPOLOGY") {
			misplaced = errors.Join(misplaced, cli.Usagef("%s works on files, and takes no --%s", name, f.Name))
		}
	})
	if err := errors.Join(misplaced, checkEngineFlags()); err != nil {
		return err
	}
	defer printTiming()
	err := command.run(ctx, args)
	if errors.Is(err, smp.ErrUnknownLMC) {
		return fmt.Errorf("%w: give --lmc", err)
	}
	return err
}
