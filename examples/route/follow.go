package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

var execCommand = pflag.String("exec", "", "follow: shell `COMMAND` that makes the subnet manager load FILE, such as a SIGHUP to it")

// follow keeps a routing file right until it is interrupted.
func follow(ctx context.Context, args []string) error {
	if *execCommand == "" || args[0] == "-" || live.JSON {
		return cli.Usagef("follow needs a file and --exec, and prints no JSON")
	}
	client, err := live.Client()
	if err != nil {
		return err
	}
	keys, err := live.Keys()
	if err != nil {
		return err
	}
	f := follower{file: args[0], mustRun: true}
	polling := false
	for update, err := range smp.Watch(ctx, client, sa.NewCache(client), smp.WithKeys(keys)) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			cli.Warn("%s stays as it is until the whole subnet answers: %v", f.file, err)
			continue
		}
		if update.Polling != nil && !polling {
			cli.Warn("polling, since no notices arrive: %v", update.Polling)
		}
		polling = update.Polling != nil
		if err := f.update(ctx, update); err != nil {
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
	mustRun bool // the command has not yet succeeded for what is in the file
}

// update fails only for what will not get better: a file that cannot be read or written.
func (f *follower) update(ctx context.Context, update *smp.Update) error {
	old, err := f.load(update.Subnet)
	if err != nil {
		return err
	}
	tables, err := soundTables(update.Subnet, old)
	if err != nil {
		cli.Warn("%s stays as it is: %v", f.file, err)
		return nil
	}
	entries := 0
	for range lft.Diff(old, tables) {
		entries++
	}
	if entries > 0 {
		if err := cli.Replace(f.file, func(w io.Writer) error { return lft.WriteTables(w, tables) }); err != nil {
			return err
		}
		f.mustRun = true
	}
	if !f.mustRun {
		return nil
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", *execCommand)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		cli.Warn("--exec: %v; it is run again after the next change", err)
		return nil
	}
	f.mustRun = false
	fmt.Fprintf(cli.Stdout, "%s published %s; entries that changed: %d\n", update.Time.Format("2006-01-02 15:04:05"), f.file, entries)
	return cli.Stdout.Flush()
}

// load returns the tables in the file, at today's LIDs. Any other kind of file is an
// error, and so is never replaced.
func (f *follower) load(subnet *smp.Subnet) (*lft.Tables, error) {
	info, err := os.Stat(f.file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 || subnet.MaxLID() == 0 {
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
