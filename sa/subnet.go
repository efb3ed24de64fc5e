package sa

import (
	"context"
	"fmt"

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

	t := tables{withLinks: true}
	local, err := localPort(client)
	if err == nil {
		t.nodes, err = getTable(ctx, client, &NodeRecord{}, options...)
	}
	if err == nil {
		t.ports, err = getTable(ctx, client, &PortInfoRecord{}, options...)
	}
	if err == nil {
		t.switches, err = getTable(ctx, client, &SwitchInfoRecord{}, options...)
	}
	if err == nil {
		t.links, err = getTable(ctx, client, &LinkRecord{}, options...)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return t.subnet(op, local.LID)
}
