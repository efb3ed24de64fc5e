package lft

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// writer carries out the change of one switch.
type writer struct {
	old, wanted Table
	left, done  Change

	additions []int // the blocks that keep every route that the switch has
	uncovered int   // the first block that a higher top brings into use, in whole or in part
	ready     bool  // the table was read again, and nothing has failed since
}

// reread makes sure that the switch has the table that the plan knows, and finds
// out what is still to be written.
func (w *writer) reread(ctx context.Context, client *ibmad.Client) error {
	if w.old == nil {
		return nil
	}
	now, _, err := readTable(ctx, client, w.left.Switch.Port(0))
	if err != nil {
		return err
	}
	if !w.expects(now) {
		return ErrChanged
	}
	w.left.Blocks = slices.DeleteFunc(w.left.Blocks, func(i int) bool { return slices.Equal(now.block(i), w.wanted.block(i)) })
	if len(now) > int(w.left.Top) {
		w.left.Top = 0
	}
	for _, i := range w.left.Blocks {
		if onlyAdds(now.block(i), w.wanted.block(i)) {
			w.additions = append(w.additions, i)
		}
	}
	w.uncovered, w.ready = len(now)/blockSize, true
	return nil
}

// expects reports whether a table is the old one, the wanted one, or a mix that an
// earlier Apply left.
func (w *writer) expects(now Table) bool {
	if len(now) != len(w.old) && len(now) != len(w.wanted) {
		return false
	}
	wanted := w.wanted[:len(now)]
	for i := 0; i*blockSize < len(now); i++ {
		if !slices.Equal(now.block(i), w.old.block(i)) && !slices.Equal(now.block(i), wanted.block(i)) {
			return false
		}
	}
	return true
}

func (w *writer) writeAdditions(ctx context.Context, client *ibmad.Client) error {
	return w.write(ctx, client, w.additions)
}

func (w *writer) writeRest(ctx context.Context, client *ibmad.Client) error {
	return w.write(ctx, client, slices.Clone(w.left.Blocks))
}

// write writes some of the blocks that are left, and then the top, unless that
// has to wait for others.
func (w *writer) write(ctx context.Context, client *ibmad.Client, blocks []int) (err error) {
	raise := w.left.Top != 0 && !slices.ContainsFunc(w.left.Blocks, func(i int) bool { return i >= w.uncovered && !slices.Contains(blocks, i) })
	if !w.ready || len(blocks) == 0 && !raise {
		return nil
	}
	defer func() { w.ready = err == nil }()

	port := w.left.Switch.Port(0)
	if err := smp.Verify(ctx, client, port.Address(), port); err != nil {
		return err
	}
	taken := make([]bool, len(w.wanted)/blockSize+1)
	err = fanout.Each(ctx, len(blocks), fanout.PerDevice, func(i int) error {
		err := writeBlock(ctx, client, port.Address(), blocks[i], w.wanted.block(blocks[i]))
		taken[blocks[i]] = err == nil
		return err
	})
	w.done.Blocks = append(w.done.Blocks, slices.DeleteFunc(blocks, func(i int) bool { return !taken[i] })...)
	w.left.Blocks = slices.DeleteFunc(w.left.Blocks, func(i int) bool { return taken[i] })
	if err != nil || !raise {
		return err
	}
	if err := raiseTop(ctx, client, port.Address(), w.left.Top); err != nil {
		return err
	}
	w.done.Top, w.left.Top = w.left.Top, 0
	return nil
}

func onlyAdds(before, after Table) bool {
	for i, port := range before {
		if port != smp.NoRoute && port != after[i] {
			return false
		}
	}
	return true
}

func writeBlock(ctx context.Context, client *ibmad.Client, to smp.Address, number int, entries Table) error {
	var block smp.LFTBlock
	graph.Fill(block.Ports[copy(block.Ports[:], entries):], smp.NoRoute)
	reply, err := smp.Set(ctx, client, to, number, block)
	if err != nil {
		return err
	}
	for i, port := range entries {
		if lid := number*blockSize + i; reply.Ports[i] != port && lid != 0 {
			return fmt.Errorf("block %d was %w: LID %d has %s, and should have %s", number, ErrNotTaken, lid, entryText(reply.Ports[i]), entryText(port))
		}
	}
	return nil
}

func raiseTop(ctx context.Context, client *ibmad.Client, to smp.Address, top ibmad.LID) error {
	info, err := smp.Get[smp.SwitchInfo](ctx, client, to, 0)
	if err != nil || info.LinearFDBTop >= top {
		return err
	}
	// Sent back as true, PortStateChange would be cleared, and the subnet manager
	// would miss that a link went up or down.
	info.LinearFDBTop, info.PortStateChange = top, false
	if info, err = smp.Set(ctx, client, to, 0, info); err == nil && info.LinearFDBTop != top {
		return fmt.Errorf("LinearFDBTop %d was %w: it is %d", top, ErrNotTaken, info.LinearFDBTop)
	}
	return err
}
