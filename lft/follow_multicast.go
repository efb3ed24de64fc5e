package lft

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// checkMulticast warns of credit loops that the manager's trees close with the file's tables.
func (f *follower) checkMulticast(ctx context.Context) error {
	if f.isHandingOver() {
		f.checkingMulticast = alarm{}
		return nil
	}
	subnet := f.view.update.Subnet
	trees, unread := ReadMulticast(ctx, f.client, subnet, f.groupsToRead(ctx, subnet)...)
	if trees == nil {
		return unread
	}
	f.checkingMulticast.backOff(time.Minute, 10*time.Minute) // the trees change whenever a port joins a group

	// The trees may take cables that the tables avoid.
	tables := newTables(trees.g)
	tables.rows = convert(trees.g.Switches, func(v graph.Switch) Table { return f.tables.Of(v.Node) })
	result, _ := tables.check(checkSettings{multicast: &multicastCheck{tables: trees}})
	if loops := result.Multicast.CreditLoops; len(loops) > 0 {
		text := loops[0].lines("\t")
		f.warnOnce(aboutMulticast, "the subnet can deadlock under multicast traffic",
			fmt.Errorf("%w with the tables of %s, through these links:\n%s",
				ErrMulticastLoop, f.file.name, text[:len(text)-1]))
	} else {
		f.warnOnce(aboutMulticast, "could not check all of multicast for credit loops", unread)
	}
	return nil
}

// groupsToRead returns the groups if a switch has no MulticastFDBTop, since without
// them all of its table must be read.
func (f *follower) groupsToRead(ctx context.Context, subnet *smp.Subnet) []smp.MulticastGroup {
	lacksTop := func(sw *smp.Node) bool { return sw.Switch.MulticastFDBTop < firstMLID-1 }
	if f.sa == nil || !slices.ContainsFunc(slices.Collect(subnet.Switches()), lacksTop) {
		return nil
	}
	groups, _ := f.sa.Groups(ctx) // without them the read only takes longer
	return groups
}
