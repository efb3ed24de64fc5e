package lft

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// writer carries out the change of one switch, a round at a time.
type writer struct {
	sw      int
	node    *smp.Node
	wanted  Table
	pending entrySet

	now      Table // as far as replies have confirmed it
	todo     Change
	finished []bool // by block
	unsure   bool   // a Set has failed, and may have been carried out all the same
}

// startFrom finds out what is to be written to a switch that has this table.
func (w *writer) startFrom(now Table) {
	w.now, w.todo, w.finished = now, changeOf(w.node, now, w.wanted), make([]bool, len(w.pending))
	for block := range blocksFor(len(w.wanted)) {
		w.pending[block][w.sw] = now.block(block).differences(w.wanted.block(block))
	}
}

// reread makes sure that the switch has the old table, or what an earlier Apply made of
// it. From then on the writer has its own copy of the table to change.
func (w *writer) reread(s *smp.Sender) error {
	if w.wanted == nil {
		return nil
	}
	now, _, err := readTable(s)
	switch {
	case err != nil:
		return err
	case slices.Equal(now, w.now):
		w.now = now
		return nil
	case len(now) != len(w.now) && len(now) != len(w.wanted):
		return ErrChanged
	}
	for lid, port := range now {
		if port != w.now.Port(ibmad.LID(lid)) && port != w.wanted[lid] {
			return ErrChanged
		}
	}
	w.startFrom(now)
	return nil
}

// write writes the switch's entries of a round. If its top must grow, it also writes
// every block that this uncovers, and only then the top.
func (w *writer) write(s *smp.Sender, round entrySet) error {
	grows := len(w.now) < len(w.wanted)
	blocks := slices.DeleteFunc(slices.Clone(w.todo.Blocks), func(i int) bool {
		return round[i][w.sw] == 0 && (!grows || i < len(w.now)/blockSize)
	})
	if len(blocks) == 0 {
		return nil
	}
	if err := s.Verify(); err != nil {
		return err
	}
	next := w.now.grown(len(w.wanted))
	toSend := func(number int) block {
		entries := w.wanted.block(number)
		if later := w.pending[number][w.sw] &^ round[number][w.sw]; later != 0 {
			entries.take(next.block(number), later)
		}
		return entries
	}
	var set, reply smp.LFTBlock
	request := func(i int) smp.Request {
		set.Ports = toSend(blocks[i])
		return smp.Request{Modifier: ibmad.Modifier(blocks[i]), Set: &set, Reply: &reply}
	}
	err := s.Send(len(blocks), request, func(i int, err error) error {
		number, sent := blocks[i], toSend(blocks[i])
		if err == nil && reply.Ports != sent {
			err = notTaken(number, sent, reply.Ports, len(w.wanted))
		}
		if err == nil {
			copy(next[number*blockSize:], sent[:])
			w.finished[number] = sent == w.wanted.block(number)
		}
		return err
	})
	if err == nil && grows {
		err = raiseTop(s, w.todo.Top)
	}
	if err != nil {
		w.now, w.unsure = next[:len(w.now)], true
		return err
	}
	for _, number := range blocks {
		w.pending[number][w.sw] &^= round[number][w.sw]
	}
	w.now = next
	return nil
}

// progress divides the switch's change into what is confirmed and the rest.
func (w *writer) progress() (done, left Change) {
	done, left = Change{Switch: w.node}, Change{Switch: w.node, Top: w.todo.Top}
	if len(w.now) == len(w.wanted) {
		done, left = left, done
	}
	for _, number := range w.todo.Blocks {
		if w.finished[number] {
			done.Blocks = append(done.Blocks, number)
		} else {
			left.Blocks = append(left.Blocks, number)
		}
	}
	return done, left
}

// notTaken returns an error if the reply to a block differs from what was sent, within the table's size.
func notTaken(number int, sent, reply block, size int) error {
	for i, port := range sent {
		if lid := number*blockSize + i; reply[i] != port && lid != 0 && lid < size {
			return fmt.Errorf("block %d was %w: LID %d has %s, and should have %s",
				number, ErrNotTaken, lid, entryText(reply[i]), entryText(port))
		}
	}
	return nil
}

func raiseTop(s *smp.Sender, top ibmad.LID) error {
	var info smp.SwitchInfo
	if err := s.Get(0, &info); err != nil || info.LinearFDBTop >= top {
		return err
	}
	// Sent back as true, PortStateChange would be cleared, and the subnet manager
	// would miss that a link went up or down.
	info.LinearFDBTop, info.PortStateChange = top, false
	err := s.Set(0, &info)
	if err == nil && info.LinearFDBTop != top {
		return fmt.Errorf("LinearFDBTop %d was %w: it is %d", top, ErrNotTaken, info.LinearFDBTop)
	}
	return err
}
