package lft

import (
	"context"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// switchVisit is a visit in which each device has the index of its switch.
type switchVisit struct {
	*smp.Visit
	client   *ibmad.Client
	switches int
	turns    chan struct{} // see eachBlock
}

func visitSwitches(client *ibmad.Client, g *graph.Graph) switchVisit {
	ends := convert(g.Switches, func(v graph.Switch) *smp.Port { return v.Node.Port(0) })
	return switchVisit{smp.NewVisit(client, g.Subnet, ends), client, len(ends), make(chan struct{}, ibmad.DefaultMaxSMPs)}
}

// readBlocks reads a series from each wanted switch, given its SwitchInfo. Before and after,
// it makes sure that the switch's address leads to it, since cables may be moved meanwhile.
func readBlocks[A any, P smp.Attribute[A]](
	ctx context.Context, v switchVisit, wanted func(sw int) bool, of func(*smp.Device, *smp.SwitchInfo) smp.Series[A],
) error {
	infos := make([]smp.SwitchInfo, v.switches)
	err := v.Each(ctx, func(ctx context.Context, d *smp.Device) (err error) {
		if !wanted(d.Index) {
			return nil
		}
		if err = d.Verify(ctx); err == nil {
			infos[d.Index], err = smp.Get[smp.SwitchInfo](ctx, v.client, d.Address, 0)
		}
		return err
	})
	if err != nil {
		return err
	}
	asked := make([]bool, v.switches)
	err = smp.GetEach[A, P](ctx, v.Visit, func(d *smp.Device) (series smp.Series[A]) {
		if wanted(d.Index) {
			series = of(d, &infos[d.Index])
		}
		asked[d.Index] = series.Len > 0
		return series
	})
	if err != nil {
		return err
	}
	return v.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		if !asked[d.Index] {
			return nil
		}
		return smp.Verify(ctx, v.client, d.Address, d.End)
	})
}

func everySwitch(int) bool { return true }

// eachBlock is [smp.Device.Each] for writing the blocks of a table, which can be hundreds.
//
// If all switches queued for the client's window block by block, the changing over
// would take more of the CPU than the MADs. So only as many send as fill the window,
// each a run of blocks at a turn. A slow or dead switch loses its turn, and goes on.
func (v switchVisit) eachBlock(ctx context.Context, d *smp.Device, blocks int, do func(i int) error) error {
	const longestRun, longestTurn = 32, 50 * time.Millisecond

	run := min(max(blocks/(2*ibmad.MaxPerAddress), 1), longestRun)
	return d.Each(ctx, (blocks+run-1)/run, func(n int) (err error) {
		v.turns <- struct{}{}
		endTurn := sync.OnceFunc(func() { <-v.turns })
		defer endTurn()
		defer time.AfterFunc(longestTurn, endTurn).Stop()
		for i := n * run; i < min((n+1)*run, blocks) && err == nil; i++ {
			err = do(i)
		}
		return err
	})
}
