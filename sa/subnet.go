package sa

import (
	"context"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ReadSubnet builds the subnet from four of the SA's tables, and sends no SMP. It
// is the subnet as the manager last swept it, in the order of [smp.Discover]. The
// SA cannot tell FDR10 from QDR, and shows only the ports that share a partition
// with ours. The options, such as [WithSMKey], go to each query.
//
// If a link leads to a node that the SA does not list, or the tables disagree
// because the subnet changed between them, the subnet comes with a
// [*smp.PartialError]. With any other error, such as [ErrCut], it is nil.
func ReadSubnet(ctx context.Context, client *ibmad.Client, options ...Option) (*smp.Subnet, error) {
	const op = "read the subnet from the SA"

	local, err := localPort(client)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	t, err := readTables(ctx, client, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return t.subnet(op, local.LID)
}

func readTables(ctx context.Context, client *ibmad.Client, options []Option) (t tables, err error) {
	// A table must arrive within one attempt, and that of the ports reaches 20 MB.
	const perNode = 500 * time.Microsecond

	t.withLinks = true
	if t.nodes, err = getTable(ctx, client, &NodeRecord{}, options...); err != nil {
		return t, err
	}
	options = append([]Option{WithTimeout(DefaultTableTimeout + perNode*time.Duration(len(t.nodes)))}, options...)
	if t.ports, err = getTable(ctx, client, &PortInfoRecord{}, options...); err != nil {
		return t, err
	}
	if t.switches, err = getTable(ctx, client, &SwitchInfoRecord{}, options...); err != nil {
		return t, err
	}
	t.links, err = getTable(ctx, client, &LinkRecord{}, options...)
	return t, err
}
