// Package watch is "ibkit watch", which prints each change of the subnet as it happens.
package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

type command struct {
	live        *cli.Live
	pollEvery   time.Duration
	noSubscribe bool
	scanRate    int
}

// New returns the command.
func New() *cobra.Command {
	c := new(command)
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print each change of a link or node as it happens",
		Long: `Prints a line for each change in the subnet, until it is stopped. It subscribes to
the subnet manager's notices. The manager does not report every change, so the command
also reads all cables in turn, and says how long a round of them takes. Where it cannot
subscribe, it says so and polls.`,
		Example: `ibkit watch --json >> changes.log`,
		RunE:    cli.Run(c.run),
	}
	flags := cmd.Flags()
	flags.DurationVar(&c.pollEvery, "poll-every", 0,
		"`TIME` between two discoveries while there are no notices (default: by the subnet's size)")
	flags.BoolVar(&c.noSubscribe, "no-subscribe", false, "poll, and leave the port's notices to another process")
	flags.IntVar(&c.scanRate, "scan-rate", smp.DefaultScanRate, "read the cables in turn with at most `N` SMPs a second")
	c.live = cli.LiveFlags(flags)
	return cmd
}

func (c *command) run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 0:
		return cli.Usagef("unexpected argument %q", args[0])
	case c.pollEvery < 0:
		return cli.Usagef("--poll-every must not be below zero")
	case c.scanRate < 1:
		return cli.Usagef("--scan-rate must be at least 1")
	}
	keys, keysErr := c.live.Keys()
	names, namesErr := c.live.Names()
	if err := errors.Join(keysErr, namesErr); err != nil {
		return err
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	var subscriber smp.Subscriber
	if !c.noSubscribe {
		subscriber = sa.NewCache(client)
	}

	fault, how := cli.Fault{Mended: "every node answers again"}, ""
	options := []smp.Option{
		smp.WithKeys(keys), smp.WithAliases(names), smp.WithPollEvery(c.pollEvery), smp.WithScanRate(c.scanRate),
	}
	for update, err := range smp.Watch(ctx, client, subscriber, options...) {
		if update == nil && (how == "" || errors.Is(err, ibmad.ErrClosed)) {
			return err
		}
		fault.Tell(err)
		if update == nil {
			continue
		}
		if err := c.printChanges(update); err != nil {
			return err
		}
		now, detail := "the subnet manager's notices", fmt.Sprintf(", and by reading each cable every %v", update.Round)
		if update.Polling != nil {
			now, detail = "polling", fmt.Sprintf(" every %v: %v", update.Round.Round(time.Millisecond), update.Polling)
		}
		if now != how {
			cli.Warn("watching %d nodes by %s%s", len(update.Subnet.Nodes), now, detail)
		}
		how = now
	}
	return nil
}

func (c *command) printChanges(update *smp.Update) error {
	for _, change := range update.Changes {
		if !c.live.JSON {
			fmt.Fprintln(cli.Stdout, update.Time.Format("2006-01-02 15:04:05.000"), change)
			continue
		}
		line := struct {
			Time time.Time `json:"time"`
			smp.Change
		}{update.Time, change}
		if err := cli.PrintJSON(line); err != nil {
			return err
		}
	}
	return cli.Stdout.Flush()
}
