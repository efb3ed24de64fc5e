package lft

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// liveSwitch is what [Read] learns of a switch besides its table.
type liveSwitch struct {
	capacity uint16 // its LinearFDBCap
	adaptive bool
}

// Read reads the table of each switch, up to its LinearFDBTop, and asks whether it
// routes adaptively. It only reads.
//
// A switch that fails gets no table, and the rest come with a
// [*smp.PartialError]. With any other error the tables are nil.
func Read(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet) (*Tables, error) {
	const op = "read forwarding tables"
	g, err := graph.New(subnet)
	if err != nil {
		return nil, err
	}
	t, visit := newTables(g), visitSwitches(client, g)
	t.live = make([]liveSwitch, len(g.Switches))
	err = visit.Pipe(ctx, func(s *smp.Sender) error {
		table, capacity, err := readTable(s)
		if err != nil {
			return err
		}
		adaptive, err := s.RoutesAdaptively()
		if sw := s.Device.Index; err == nil {
			t.rows[sw], t.live[sw] = table, liveSwitch{capacity, adaptive}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return t, smp.Partial(op, visit.Holes())
}

// Adaptive returns the switches that had adaptive routing on when [Read] read these
// tables. There a packet may leave by other ports than the table's, which no check sees.
func (t *Tables) Adaptive() (switches []*smp.Node) {
	for sw, live := range t.live {
		if live.adaptive {
			switches = append(switches, t.g.Switches[sw].Node)
		}
	}
	return switches
}

// readTable returns a switch's table and its LinearFDBCap.
func readTable(s *smp.Sender) (table Table, capacity uint16, err error) {
	err = readVerified(s, func(info *smp.SwitchInfo) error {
		size := tableSize(info)
		table, capacity = make(Table, max(size, 1)), info.LinearFDBCap
		var block smp.LFTBlock
		request := func(i int) smp.Request { return smp.Request{Modifier: ibmad.Modifier(i), Reply: &block} }
		return s.Send(blocksFor(size), request, func(i int, err error) error {
			copy(table[i*blockSize:], block.Ports[:])
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	table[0] = smp.NoRoute // LID 0 is reserved, and its entry means nothing
	return table, capacity, nil
}

// tableSize returns the number of entries in use. A switch that no subnet manager has
// set up may report any top.
func tableSize(info *smp.SwitchInfo) int {
	return min(int(min(info.LinearFDBTop, ibmad.MaxUnicastLID))+1, int(info.LinearFDBCap))
}
