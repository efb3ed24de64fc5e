package route

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

var (
	pattern   = pflag.String("pattern", "", "check: show the congestion under this `TRAFFIC`: shift, ring or random")
	hostsFile = pflag.String("hosts", "", "check: `FILE` with the hosts of a job, in order, for --pattern")
)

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

func check(ctx context.Context, args []string) error {
	switch {
	case *hostsFile != "" && *pattern == "":
		return cli.Usagef("--hosts needs a --pattern")
	case len(args) == 2:
		return withTables(checkTables)(ctx, args)
	case *engine == "":
		return cli.Usagef("the form is: route check TOPOLOGY LFTS, or route check TOPOLOGY --engine NAME")
	}
	subnet, holes := readTopology(args[0])
	if subnet == nil {
		return holes
	}
	tables, err := route(lft.New(subnet))
	if tables != nil { // and the check will tell of its holes
		err = checkTables(tables, args[1:])
	}
	return errors.Join(holes, err)
}

func checkTables(before *lft.Tables, _ []string) error {
	tables, err := takeOut(before)
	if err != nil {
		return err
	}
	if *engine != "" && (tables != before || before.Engine() == "") {
		if tables, err = route(tables); tables == nil {
			return err
		}
	}
	options, err := checkOptions(tables.Subnet())
	if err != nil {
		return err
	}
	more, err := multicastOptions(tables.Subnet())
	if err != nil {
		return err
	}
	end := phase("check")
	result, holes := tables.Check(append(options, more...)...)
	if result == nil {
		return holes
	}
	shown := checked{Result: result}
	if err := shown.play(before, tables); err != nil {
		return err
	}
	end()
	if !result.OK() {
		holes = errors.Join(holes, cli.ErrFound)
	}
	defer phase("write")()
	return errors.Join(holes, show(shown))
}

func (c *checked) play(before, after *lft.Tables) (err error) {
	if *pattern == "" {
		return nil
	}
	var hosts []*smp.Port
	if *hostsFile != "" {
		hosts, err = cli.Read(*hostsFile, func(r io.Reader) ([]*smp.Port, error) { return lft.LoadHosts(r, before.Subnet()) })
	}
	if err == nil && len(*without) > 0 {
		c.Before, err = before.Congestion(lft.Pattern(*pattern), hosts...)
	}
	if err == nil {
		c.Congestion, err = after.Congestion(lft.Pattern(*pattern), hosts...)
	}
	if err != nil && c.Before != nil {
		return fmt.Errorf("--without takes away hosts that the pattern needs: %w", err)
	}
	if c.Before != nil && c.Before.Lost > 0 { // the tables were made without those parts
		c.Before = nil
	}
	return err
}
