package capture

import (
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// Past either limit, the transfers under way are given up as incomplete. All the
// PortInfo or link records of the largest subnet take a tenth of maxHeld.
const (
	maxTransfers = 1 << 16
	maxHeld      = 256 << 20
)

// transferID is what the segments of one transfer share (IBA 13.6.5).
type transferID struct {
	from, to ibmad.LID
	class    ibmad.Class
	method   ibmad.Method
	tid      ibmad.TID
}

// joiner puts the segments of transfers together. The zero value is ready.
type joiner struct {
	open  map[transferID]*draft
	ended map[transferID]bool // to recognize a segment that was sent again
	held  int                 // bytes in open
}

// add takes a packet, and appends to done the messages that the packet
// completes. It keeps p's bytes, but not p.
func (j *joiner) add(done []*draft, p *draft) []*draft {
	h, ok := rmppOf(p.mad)
	switch {
	case !ok || !h.Active || h.Version == 0:
		return append(done, p)
	case h.Type == rmppAck:
		return done
	case h.Type != rmppData:
		p.mad = p.mad[:p.Class.DataOffset()]
		return append(done, p)
	}
	if len(j.open) >= maxTransfers || j.held >= maxHeld {
		done = append(done, j.flush()...)
	}
	if j.open == nil {
		j.open = map[transferID]*draft{}
	}
	if j.ended == nil || len(j.ended) >= maxTransfers {
		j.ended = map[transferID]bool{}
	}

	id := transferID{p.From.LID, p.To.LID, p.Class, p.Method, p.TID}
	t := j.open[id]
	if t == nil {
		if j.ended[id] && !h.First {
			return done
		}
		t = &draft{Message: p.Message, mad: slices.Clone(p.mad[:p.Class.DataOffset()]), next: 1}
		t.Packets, t.Incomplete = 0, true
		j.open[id], j.held = t, j.held+len(t.mad)
	}
	// A segment after a gap is ignored, because the sender will send again from the gap.
	if h.Segment != t.next || p.Incomplete {
		return done
	}
	data := p.mad[p.Class.DataOffset():]
	length := int64(h.Length) - int64(p.Class.DataOffset()-rmppEnd)
	if h.Last && length >= 0 && length < int64(len(data)) {
		data = data[:length]
	}
	t.parts, j.held = append(t.parts, data), j.held+len(data)
	t.next++
	t.Packets++
	if !h.Last {
		return done
	}
	delete(j.open, id)
	t.join()
	j.ended[id], j.held, t.Incomplete = true, j.held-len(t.mad), false
	return append(done, t)
}

// join makes one MAD of a transfer. Growing it by each segment would take several
// times its size.
func (d *draft) join() {
	d.mad, d.parts = slices.Concat(append([][]byte{d.mad}, d.parts...)...), nil
}

// flush gives up on the transfers under way, and returns them in order.
func (j *joiner) flush() []*draft {
	rest := slices.SortedFunc(maps.Values(j.open), func(a, b *draft) int { return a.Number - b.Number })
	for _, t := range rest {
		t.join()
	}
	j.open, j.held = nil, 0
	return rest
}
