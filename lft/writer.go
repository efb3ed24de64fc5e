package lft

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// writer carries out the change of one switch, a round at a time.
type writer struct {
	client  *ibmad.Client
	sw      int
	wanted  Table
	pending entrySet

	now        Table // as far as replies have confirmed it
	left, done Change
	unsure     bool // a Set has failed, and may have been carried out all the same
}

// reread makes sure that the switch has the old table, or what an earlier Apply made
// of it, and finds out what is still to be written.
func (w *writer) reread(ctx context.Context, d *smp.Device) error {
	old := w.now
	now, _, err := readTable(ctx, w.client, d)
	if err != nil {
		return err
	}
	if len(now) != len(old) && len(now) != len(w.wanted) {
		return ErrChanged
	}
	if len(now) != len(old) || !now.sameRoutes(old) {
		for lid, port := range now {
			if port != old.Port(ibmad.LID(lid)) && port != w.wanted[lid] {
				return ErrChanged
			}
		}
		w.now, w.left = now, changeOf(w.left.Switch, now, w.wanted)
		w.markPending()
	}
	return nil
}

// markPending notes the entries in which the switch differs from what is wanted.
func (w *writer) markPending() {
	for block := range blocksFor(len(w.wanted)) {
		w.pending[block][w.sw] = w.now.block(block).differences(w.wanted.block(block))
	}
}

// write writes the switch's entries of a round. If its top must grow, it also writes
// every block that this uncovers, and only then the top.
func (w *writer) write(ctx context.Context, d *smp.Device, round entrySet) error {
	uncovered := len(w.now) / blockSize
	blocks := slices.DeleteFunc(slices.Clone(w.left.Blocks), func(i int) bool {
		return round[i][w.sw] == 0 && (w.left.Top == 0 || i < uncovered)
	})
	if len(blocks) == 0 && w.left.Top == 0 {
		return nil
	}
	if err := d.Verify(ctx); err != nil {
		return err
	}
	w.unsure = true
	next, finished := slices.Clone(w.now).grown(len(w.wanted)), make([]bool, len(round))
	err := d.Each(ctx, len(blocks), func(i int) error {
		number := blocks[i]
		entries, wanted := w.now.block(number), w.wanted.block(number)
		entries.take(&wanted, round[number][w.sw])
		err := writeBlock(ctx, w.client, d.Address, number, entries, len(w.wanted))
		if err == nil {
			copy(next[number*blockSize:], entries[:])
			finished[number] = entries == wanted
		}
		return err
	})
	w.done.Blocks = append(w.done.Blocks, slices.DeleteFunc(slices.Clone(blocks), func(i int) bool { return !finished[i] })...)
	w.left.Blocks = slices.DeleteFunc(w.left.Blocks, func(i int) bool { return finished[i] })
	if err == nil && w.left.Top != 0 {
		err = raiseTop(ctx, w.client, d.Address, w.left.Top)
	}
	if err != nil {
		w.now = next[:len(w.now)]
		return err
	}
	for _, number := range blocks {
		w.pending[number][w.sw] &^= round[number][w.sw]
	}
	w.now, w.unsure = next, false
	w.done.Top, w.left.Top = max(w.done.Top, w.left.Top), 0
	return nil
}

// writeBlock sets a block, and compares the reply as far as the table's size goes.
func writeBlock(ctx context.Context, client *ibmad.Client, to smp.Address, number int, entries block, size int) error {
	reply, err := smp.Set(ctx, client, to, number, smp.LFTBlock{Ports: entries})
	if err != nil || reply.Ports == entries {
		return err
	}
	for i, port := range entries {
		if lid := number*blockSize + i; reply.Ports[i] != port && lid != 0 && lid < size {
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
	info, err = smp.Set(ctx, client, to, 0, info)
	if err == nil && info.LinearFDBTop != top {
		return fmt.Errorf("LinearFDBTop %d was %w: it is %d", top, ErrNotTaken, info.LinearFDBTop)
	}
	return err
}
