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
	tables, err := visit.readTables(ctx, everySwitch)
	if err == nil {
		err = visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
			adaptive, err := smp.RoutesAdaptively(ctx, client, d.Address, d.End.Node)
			if read := tables[d.Index]; err == nil {
				t.rows[d.Index], t.live[d.Index] = read.Table, liveSwitch{read.capacity, adaptive}
			}
			return err
		})
	}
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

// liveTable is a table as a switch has it.
type liveTable struct {
	Table
	capacity uint16 // the switch's LinearFDBCap
}

// readTables reads the tables of the wanted switches. One that fails is given up on, and
// gets none.
func (v switchVisit) readTables(ctx context.Context, wanted func(sw int) bool) ([]liveTable, error) {
	tables := make([]liveTable, v.switches)
	err := readBlocks(ctx, v, wanted, func(d *smp.Device, info *smp.SwitchInfo) (blocks smp.Series[smp.LFTBlock]) {
		// A switch that no subnet manager has set up may report any top.
		size := min(int(min(info.LinearFDBTop, ibmad.MaxUnicastLID))+1, int(info.LinearFDBCap))
		table := make(Table, max(size, 1))
		tables[d.Index] = liveTable{table, info.LinearFDBCap}
		blocks.Len, blocks.Modifier = blocksFor(size), func(i int) ibmad.Modifier { return ibmad.Modifier(i) }
		blocks.Take = func(i int, block *smp.LFTBlock) { copy(table[i*blockSize:], block.Ports[:]) }
		return blocks
	})
	for sw, read := range tables {
		if v.Device(sw).Err() != nil || err != nil {
			tables[sw] = liveTable{}
		} else if read.Table != nil {
			read.Table[0] = smp.NoRoute // LID 0 is reserved, and its entry means nothing
		}
	}
	return tables, err
}
