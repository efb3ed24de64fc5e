package lft

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

const blockSize = smp.LIDsPerLFTBlock

// Read reads the table of each switch, up to its LinearFDBTop. It only reads.
//
// A switch that fails gets no table, and the rest come with a
// [*smp.PartialError]. With any other error the tables are nil.
func Read(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet) (*Tables, error) {
	g, err := graph.New(subnet)
	if err != nil {
		return nil, err
	}
	t := newTables(g)
	t.caps = make([]uint16, len(g.Switches))
	failed, err := eachSwitch(ctx, g, func(sw int) (err error) {
		t.rows[sw], t.caps[sw], err = readTable(ctx, client, g.Switches[sw].Node.Port(0))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read forwarding tables: %w", err)
	}
	return t, smp.Partial("read forwarding tables", failed)
}

// eachSwitch works on many switches at once, and returns the errors of those that
// fail. It stops with an error of its own only if the context or the client ends.
func eachSwitch(ctx context.Context, g *graph.Graph, do func(sw int) error) (failed []*smp.NodeError, _ error) {
	errs := make([]error, len(g.Switches))
	err := fanout.Each(ctx, len(errs), fanout.Devices, func(sw int) error {
		if errs[sw] = do(sw); errs[sw] != nil && (ctx.Err() != nil || errors.Is(errs[sw], ibmad.ErrClosed)) {
			return errs[sw]
		}
		return nil
	})
	for sw, err := range errs {
		if err != nil {
			failed = append(failed, &smp.NodeError{Node: g.Switches[sw].Node, Err: err})
		}
	}
	return failed, err
}

func readTable(ctx context.Context, client *ibmad.Client, port *smp.Port) (_ Table, capacity uint16, _ error) {
	to := port.Address()
	if err := smp.Verify(ctx, client, to, port); err != nil {
		return nil, 0, err
	}
	info, err := smp.Get[smp.SwitchInfo](ctx, client, to, 0)
	if err != nil {
		return nil, 0, err
	}
	// A switch that no subnet manager has set up may report any top.
	table := make(Table, max(1, min(int(min(info.LinearFDBTop, ibmad.MaxUnicastLID))+1, int(info.LinearFDBCap))))
	if info.LinearFDBCap > 0 {
		err = fanout.Each(ctx, (len(table)+blockSize-1)/blockSize, fanout.PerDevice, func(i int) error {
			block, err := smp.Get[smp.LFTBlock](ctx, client, to, i)
			copy(table[i*blockSize:], block.Ports[:])
			return err
		})
	}
	if err != nil {
		return nil, 0, err
	}
	table[0] = smp.NoRoute // LID 0 is reserved, and its entry means nothing
	return table, info.LinearFDBCap, nil
}
