package route

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func (c *command) readMulticast(ctx context.Context) error {
	if c.JSON {
		return cli.Usagef("read --multicast prints opensm.mcfdbs: it takes no --json")
	}
	client, subnet, unread := c.discover(ctx)
	if subnet == nil {
		return unread
	}
	defer c.timing.phase("read-tables")()
	tables, err := lft.ReadMulticast(ctx, client, subnet)
	if tables == nil {
		return errors.Join(unread, err)
	}
	if err == nil && len(tables.MLIDs()) == 0 {
		cli.Warn("no switch has a multicast entry")
	}
	return errors.Join(unread, err, lft.WriteMulticast(cli.Stdout, tables))
}

// multicastOptions reads what --multicast asks of a check.
func (c *command) multicastOptions(subnet *smp.Subnet) ([]lft.CheckOption, error) {
	if c.multicast == "" {
		return nil, nil
	}
	tables, err := loadFile(c, c.multicast, subnet, cli.LoadMulticast)
	if err == nil && len(tables.MLIDs()) == 0 {
		cli.Warn("%s has no multicast entry, so there is no tree to check", c.multicast)
	}
	return []lft.CheckOption{lft.WithMulticast(tables, nil)}, err
}
