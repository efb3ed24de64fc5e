package route

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

func newFollow() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "follow FILE",
		Short: "Keep OpenSM's routing file right as the subnet changes",
		Long: `Keeps the routing file of "opensm -R file -U FILE" right, until it is interrupted. After
each change of the subnet it routes, checks the tables, replaces FILE and runs COMMAND.
It prints "published" once the switches have the new tables. It sends no Set.`,
		Example: "ibkit route follow /var/lib/ibkit/lfts.dump --exec 'pkill -HUP -x opensm'",
	}
	flags := cmd.Flags()
	flags.StringVar(&c.execCommand, "exec", "",
		"shell `COMMAND` that makes the subnet manager load FILE, such as a SIGHUP to it")
	flags.DurationVar(&c.execTimeout, "exec-timeout", lft.DefaultReloadTimeout,
		"`TIME` to wait for COMMAND, and then for the switches to have the tables")
	flags.IntVar(&c.scanRate, "scan-rate", smp.DefaultScanRate, "read the cables in turn with at most `N` SMPs a second")
	return c.onFabric(cmd, c.follow)
}

// follow keeps a routing file right until it is interrupted.
func (c *command) follow(ctx context.Context, args []string) error {
	if c.execCommand == "" || args[0] == "-" || c.JSON {
		return cli.Usagef("follow needs a file and --exec, and prints no JSON")
	}
	if c.execTimeout <= 0 || c.scanRate <= 0 {
		return cli.Usagef("--exec-timeout and --scan-rate must be above zero")
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	keys, err := c.live.Keys()
	if err != nil {
		return err
	}
	names, err := c.Names()
	if err != nil {
		return err
	}
	file, watch := args[0], lft.WithWatchOptions(smp.WithKeys(keys), smp.WithAliases(names), smp.WithScanRate(c.scanRate))
	timeout := lft.WithReloadTimeout(c.execTimeout)
	for event, err := range lft.Follow(ctx, client, sa.NewCache(client), file, c.runCommand, watch, timeout) {
		switch {
		case err != nil:
			return err
		case event.Kind == lft.Warning:
			cli.Warn("%v", event.Err)
		case event.Kind == lft.Published:
			fmt.Printf("%s published %s; entries that changed: %d\n", event.Time.Format(time.DateTime), file, event.Entries)
		}
	}
	return nil
}

func (c *command) runCommand(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", c.execCommand)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("--exec: %w", err)
	}
	return nil
}
