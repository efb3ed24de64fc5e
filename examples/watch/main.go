// Watch prints a line for each link and node that comes, goes or changes, as it happens.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/examples/internal/cli"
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

	var told status
	for update, err := range smp.Watch(ctx, client, subscriber, smp.WithKeys(keys), smp.WithAliases(names), smp.WithPollEvery(*pollEvery)) {
		if update == nil && (!told.started || errors.Is(err, ibmad.ErrClosed)) {
			return err
		}
		if update != nil {
			if err := printChanges(update); err != nil {
				return err
			}
		}
		told.tell(update, err)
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

// status is what the standard error has been told. A fault that lasts is told once.
type status struct {
	started, polling bool
	fault            string
}

func (s *status) tell(update *smp.Update, err error) {
	switch {
	case err != nil && err.Error() != s.fault:
		s.fault = err.Error()
		cli.Warn("%v", err)
	case err == nil && s.fault != "":
		s.fault = ""
		cli.Warn("every node answers again")
	}
	if update == nil {
		return
	}
	polling := update.Polling != nil
	switch {
	case s.started && polling == s.polling:
	case polling:
		cli.Warn("watching %d nodes by polling: %v", len(update.Subnet.Nodes), update.Polling)
	default:
		cli.Warn("watching %d nodes by the subnet manager's notices", len(update.Subnet.Nodes))
	}
	s.started, s.polling = true, polling
}
