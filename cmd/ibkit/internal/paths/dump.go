package paths

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// writeDump writes all paths of the live subnet, to a file if args names one.
func (c *command) writeDump(ctx context.Context, args []string) error {
	if len(args) > 1 {
		return cli.Usagef("--dump takes one file at most")
	}
	toFile := len(args) == 1 && args[0] != "-"
	if toFile && holdsSomethingElse(args[0]) {
		return fmt.Errorf("%s is not a dump of paths, and is not replaced", args[0])
	}
	client, err := c.live.Client()
	if err != nil {
		return err
	}
	subnet, err := c.live.Subnet(ctx)
	if smp.IsPartial(err) {
		return errors.Join(err, errors.New("wrote nothing: a dump of a part of the subnet would be mistaken for all of it"))
	} else if err != nil {
		return err
	}
	defer cli.Progress("")
	progress := func(done, total int) { cli.Progressf("%d of %d ports", done, total) }
	write := func(w io.Writer) error { return sa.WritePathDump(ctx, client, subnet, w, progress) }
	if !toFile {
		return write(os.Stdout) // unbuffered, so that a dump cut off by a crash does not look whole
	}
	return wholefile.Replace(args[0], write)
}

// holdsSomethingElse reports whether a file has text that does not start as a dump does.
func holdsSomethingElse(name string) bool {
	if info, err := os.Stat(name); err != nil || info.Size() == 0 {
		return false
	}
	_, err := cli.Read(name, func(r io.Reader) (*dump.PathBlock, error) {
		for first, err := range dump.ReadPaths(r) {
			return first, err
		}
		return nil, io.EOF
	})
	return err != nil && !errors.Is(err, dump.ErrTruncated)
}
