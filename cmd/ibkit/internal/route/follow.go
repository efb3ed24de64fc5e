package route

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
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
		Use:     "follow FILE",
		Short:   "Keep OpenSM's routing file right as the subnet changes",
		Example: "ibkit route follow /var/lib/ibkit/lfts.dump --exec 'pkill -HUP -x opensm'",
	}
	flags := cmd.Flags()
	flags.StringVar(&c.execCommand, "exec", "", "shell `COMMAND` that makes the subnet manager load FILE, such as a SIGHUP to it")
	flags.DurationVar(&c.execTimeout, "exec-timeout", time.Minute, "`TIME` after which COMMAND counts as failed")
	return c.onFabric(cmd, c.follow)
}

// follow keeps a routing file right until it is interrupted.
func (c *command) follow(ctx context.Context, args []string) error {
	if c.execCommand == "" || args[0] == "-" || c.JSON {
		return cli.Usagef("follow needs a file and --exec, and prints no JSON")
	}
	if c.execTimeout <= 0 {
		return cli.Usagef("--exec-timeout must be above zero")
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	keys, err := c.live.Keys()
	if err != nil {
		return err
	}
	f := newFollower(args[0])
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { f.runCommand(ctx, c.runOnce) })

	polling := false
	for update, err := range smp.Watch(ctx, client, sa.NewCache(client), smp.WithKeys(keys)) {
		if err != nil {
			cli.Warn("%s stays as it is until the whole subnet answers: %v", f.file, err)
			continue
		}
		if update.Polling != nil && !polling {
			cli.Warn("polling, since no notices arrive: %v", update.Polling)
		}
		polling = update.Polling != nil
		if err := f.update(update.Subnet); err != nil {
			return err
		}
	}
	if ctx.Err() == nil {
		return errors.New("the port was closed")
	}
	return nil
}

type follower struct {
	file    string
	started bool          // the file was found right, or made so, at least once
	ready   chan struct{} // asks for the command to be run
	entries atomic.Int64  // that have changed since it last succeeded
}

func newFollower(file string) *follower { return &follower{file: file, ready: make(chan struct{}, 1)} }

// update fails only for what will not get better: a file that cannot be read or written.
func (f *follower) update(subnet *smp.Subnet) error {
	if !slices.ContainsFunc(slices.Collect(subnet.Switches()), func(sw *smp.Node) bool { return sw.Port(0).LID().IsUnicast() }) {
		cli.Warn("%s stays as it is until a switch with a LID is within reach", f.file)
		return nil
	}
	if isCutOffFromManager(subnet) {
		cli.Warn("%s stays as it is until the subnet manager is within reach: the rest of the subnet may be with it", f.file)
		return nil
	}
	old, err := f.load(subnet)
	if err != nil {
		return err
	}
	tables, err := soundTables(subnet, old)
	if err != nil {
		cli.Warn("%s stays as it is: %v", f.file, err)
		return nil
	}
	var entries int64
	for range lft.Diff(old, tables) {
		entries++
	}
	if entries > 0 {
		if err := cli.Replace(f.file, func(w io.Writer) error { return lft.WriteTables(w, tables) }); err != nil {
			return err
		}
	} else if f.started {
		return nil
	}
	f.started = true
	f.entries.Add(entries)
	select {
	case f.ready <- struct{}{}:
	default: // it has been asked for already
	}
	return nil
}

// isCutOffFromManager reports whether a manager has set our port up, and none can be reached.
func isCutOffFromManager(subnet *smp.Subnet) bool {
	for end := range subnet.EndPorts() {
		if end.Info.Capabilities.Has(smp.CapIsSM) {
			return false
		}
	}
	lid := subnet.Origin.EndPort().Info.SMLID
	return lid.IsUnicast() && subnet.PortByLID(lid) == nil
}

// runCommand runs the command whenever the file is ready, and again until it
// succeeds: until then the subnet manager has stale tables.
func (f *follower) runCommand(ctx context.Context, runOnce func(context.Context) error) {
	const firstPause, longestPause = time.Second, 30 * time.Second

	var retry <-chan time.Time
	for pause := firstPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-f.ready:
		case <-retry:
		}
		entries := f.entries.Load()
		if err := runOnce(ctx); err == nil {
			f.entries.Add(-entries)
			fmt.Printf("%s published %s; entries that changed: %d\n", time.Now().Format(time.DateTime), f.file, entries)
			retry, pause = nil, firstPause
		} else if ctx.Err() == nil {
			cli.Warn("--exec: %v; it is run again in %v", err, pause)
			retry, pause = time.After(pause), min(2*pause, longestPause)
		}
	}
}

func (c *command) runOnce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.execTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", c.execCommand)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("not done after %v", c.execTimeout)
	}
	return err
}

// load returns the tables in the file, at today's LIDs. Any other kind of file is an
// error, and so is never replaced.
func (f *follower) load(subnet *smp.Subnet) (*lft.Tables, error) {
	info, err := os.Stat(f.file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return lft.New(subnet), nil
	}
	return cli.Read(f.file, func(r io.Reader) (*lft.Tables, error) {
		tables, _, err := lft.Load(r, subnet) // the warnings are of nodes that have come or gone
		return tables, err
	})
}

// soundTables routes a subnet, with as few changes as may be. A port that has no LID
// yet is left out: it brings another update when it gets one.
func soundTables(subnet *smp.Subnet, old *lft.Tables) (*lft.Tables, error) {
	tables, err := lft.Route(subnet, lft.WithAuto(), lft.WithKeep(old))
	if tables == nil {
		return nil, err
	}
	result, err := tables.Check()
	if result == nil {
		return nil, err
	}
	if !result.OK() {
		return nil, fmt.Errorf("the new tables fail the check:\n%v", result)
	}
	return tables, nil
}
