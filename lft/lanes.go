package lft

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// SLs gives the SL of the path from an end port to a LID. An error that matches
// [ErrNoPath] says that the two never talk, as between partitions. Any other
// says that the SL is not known. It is called from many goroutines.
type SLs func(source *smp.Port, lid ibmad.LID) (ibmad.SL, error)

// VLs gives the SL2VL table for the packets that come in by one port of a switch
// and leave by another, and false if it is not known. For a host, in is out. It
// is called from many goroutines.
type VLs func(in, out *smp.Port) (smp.SL2VLTable, bool)

// dropVL in an SL2VL table makes a port drop the SL.
const dropVL ibmad.VL = 15

// hole is the first path that could not be judged at a node.
type hole struct {
	lid ibmad.LID
	err *smp.NodeError
}

// laneWalk remembers, for one LID, what became of each SL after each switch.
type laneWalk struct {
	seen   []laneVisit // by switch and SL
	drops  []*Fault
	dropAt map[*smp.Port]*Fault
}

type laneVisit struct {
	lid  ibmad.LID
	vls  uint16 // on which the SL has left the switch
	drop *Fault // what befalls it further on
}

// walkLanes adds the waits of the paths that arrive, for each VL. A path needs
// following only until it is on a channel that another has taken with its SL.
func (w *walker) walkLanes(dest endpoint, lid ibmad.LID) {
	if w.lanes.seen == nil {
		w.lanes.seen = make([]laneVisit, len(w.rows)*ibmad.NumSLs)
		w.lanes.dropAt = map[*smp.Port]*Fault{}
	}
	w.lanes.drops = w.lanes.drops[:0]
	clear(w.lanes.dropAt)
	for _, start := range w.starts {
		for _, source := range start.sources {
			if w.visits[start.sw].root != dest.home || source.port == dest.port {
				continue
			}
			if drop := w.send(source, Pair{source.port, dest.port, lid}); drop != nil {
				drop.Paths++
				w.result.Unreachable++
			}
		}
	}
	for _, drop := range w.lanes.drops {
		if w.quota.take(false) {
			w.result.Faults = append(w.result.Faults, drop)
		}
	}
}

func (w *walker) send(source endpoint, pair Pair) *Fault {
	sl, err := w.sl(pair.Source, pair.LID)
	if err == nil && sl >= ibmad.NumSLs {
		err = fmt.Errorf("there is no SL %d", sl)
	}
	if err != nil {
		if !errors.Is(err, ErrNoPath) && w.holes[pair.Source.Node].err == nil {
			w.holes[pair.Source.Node] = hole{pair.LID, pair.Source.Errorf("the SL to LID %d: %w", pair.LID, err)}
		}
		return nil
	}
	in := pair.Source
	if source.exit != 0 {
		// No cycle passes a host, so its table matters only if it drops the SL.
		if table, ok := w.vl(in, in); ok && table.VLs[sl] >= dropVL {
			return w.drop(pair, in)
		}
		in = in.Peer
	}
	return w.forward(pair, sl, source.home, in, -1)
}

// forward takes a packet through a switch, which it reached on the given
// channel, and on from there. It returns the fault that drops it, if one does.
func (w *walker) forward(pair Pair, sl ibmad.SL, sw int32, in *smp.Port, channel int32) *Fault {
	v := &w.visits[sw]
	if v.port == 0 {
		return nil
	}
	out := in.Node.Port(v.port)
	table, ok := w.vl(in, out)
	vl := table.VLs[sl]
	switch {
	case !ok:
		if w.holes[in.Node].err == nil {
			w.holes[in.Node] = hole{pair.LID, out.Errorf("the SL2VL table for packets from port %d is not known", in.Num)}
		}
		return nil
	case vl >= dropVL:
		return w.drop(pair, out)
	case v.next == noSwitch:
		return nil
	case channel >= 0:
		w.waits.add(channel, int32(v.port)<<w.waits.shift|int32(vl))
	}
	seen := &w.lanes.seen[int(sw)*ibmad.NumSLs+int(sl)]
	if seen.lid != pair.LID {
		*seen = laneVisit{lid: pair.LID}
	}
	if seen.vls&(1<<vl) == 0 {
		seen.vls |= 1 << vl
		seen.drop = w.forward(pair, sl, v.next, out.Peer, v.link<<w.waits.shift|int32(vl))
	}
	return seen.drop
}

// drop returns the fault for a port that drops packets to the LID at hand.
func (w *walker) drop(pair Pair, out *smp.Port) *Fault {
	f := w.lanes.dropAt[out]
	if f == nil {
		f = &Fault{Kind: DroppedSL, Pair: pair, Node: out.Node, Port: out.Num}
		w.lanes.drops, w.lanes.dropAt[out] = append(w.lanes.drops, f), f
	}
	return f
}
