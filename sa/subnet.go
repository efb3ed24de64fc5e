package sa

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

	t, err := readTables(ctx, client, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	b := builder{byLID: map[ibmad.LID]*smp.Port{}, described: map[*smp.Port]bool{}}
	b.addNodes(t.nodes)
	b.addPorts(t.ports)
	b.addSwitches(t.switches)
	b.addLinks(t.links)
	b.findHoles()
	origin := b.byLID[t.local.LID]
	if origin == nil {
		return nil, fmt.Errorf("%s: it does not list our own port, LID %d", op, t.local.LID)
	}
	subnet := smp.NewSubnet(nearestFirst(b.nodes, origin.Node))
	subnet.Origin, subnet.Seen = origin, time.Now()
	if conflicts, ok := errors.AsType[*smp.PartialError](subnet.Conflicts()); ok {
		b.holes = append(b.holes, conflicts.Nodes...)
	}
	return subnet, smp.Partial(op, b.holes)
}

// Resolve returns a record, with its LID and GUIDs, for each end port of each node
// that has exactly this description. Any host sets its own, so there may be several.
// If there is none, the error matches [StatusNoRecords].
func Resolve(ctx context.Context, client *ibmad.Client, description string, options ...Option) ([]NodeRecord, error) {
	filter := &NodeRecord{Description: smp.Description(description)}
	nodes, err := GetTable(ctx, client, filter, append(slices.Clip(options), WithZero(&filter.Description))...)
	nodes = slices.DeleteFunc(nodes, func(n NodeRecord) bool { return n.Description != filter.Description })
	if err == nil && len(nodes) == 0 {
		err = StatusNoRecords
	}
	if err != nil {
		return nodes, fmt.Errorf("resolve %q: %w", description, err)
	}
	return nodes, nil
}

type tables struct {
	local    ibmad.LocalPort
	nodes    []NodeRecord
	ports    []PortInfoRecord
	switches []SwitchInfoRecord
	links    []LinkRecord
}

func readTables(ctx context.Context, client *ibmad.Client, options []Option) (t tables, err error) {
	// A table must arrive within one attempt, and that of the ports reaches 20 MB.
	const perNode = 500 * time.Microsecond

	if t.local, err = localPort(client); err != nil {
		return t, err
	}
	if t.nodes, err = GetTable(ctx, client, &NodeRecord{}, options...); err != nil {
		return t, err
	}
	options = append([]Option{WithTimeout(DefaultTableTimeout + perNode*time.Duration(len(t.nodes)))}, options...)
	if t.ports, err = GetTable(ctx, client, &PortInfoRecord{}, options...); err != nil {
		return t, err
	}
	if t.switches, err = GetTable(ctx, client, &SwitchInfoRecord{}, options...); err != nil {
		return t, err
	}
	t.links, err = GetTable(ctx, client, &LinkRecord{}, options...)
	return t, err
}
