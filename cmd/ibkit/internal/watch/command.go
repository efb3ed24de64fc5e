// Watch prints a line for each link and node that comes, goes or changes, as it happens.
package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

const usage = `Usage: watch [flags]

Prints a line for each change in the subnet, until it is stopped. It subscribes to
the subnet manager's notices. Where it cannot, it says so and polls.`

var (
	live        = cli.LiveFlags()
	pollEvery   = pflag.Duration("poll-every", 0, "`TIME` between two discoveries while there are no notices (default: by the subnet's size)")
	noSubscribe = pflag.Bool("no-subscribe", false, "poll, and leave the port's notices to another process")
)

func main() { cli.Main(usage, run) }

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 0:
		return cli.Usagef("unexpected argument %q", args[0])
	case *pollEvery < 0:
		return cli.Usagef("--poll-every must not be below zero")
	}
	keys, keysErr := live.Keys()
	names, namesErr := live.Names()
	if err := errors.Join(keysErr, namesErr); err != nil {
		return err
	}
	client, err := live.Client()
	if err != nil {
		return err
	}
	var subscriber smp.Subscriber
	if !*noSubscribe {
		subscriber = sa.NewCache(client)
	}

	fault, how := cli.Fault{Mended: "every node answers again"}, ""
	for update, err := range smp.Watch(ctx, client, subscriber, smp.WithKeys(keys), smp.WithAliases(names), smp.WithPollEvery(*pollEvery)) {
		if update == nil && (how == "" || errors.Is(err, ibmad.ErrClosed)) {
			return err
		}
		fault.Tell(err)
		if update == nil {
			continue
		}
		if err := printChanges(update); err != nil {
			return err
		}
		now, why := "the subnet manager's notices", ""
		if update.Polling != nil {
			now, why = "polling", ": "+update.Polling.Error()
		}
		if now != how {
			cli.Warn("watching %d nodes by %s%s", len(update.Subnet.Nodes), now, why)
		}
		how = now
	}
	return nil
}

func printChanges(update *smp.Update) error {
	for _, change := range update.Changes {
		if !live.JSON {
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
