package check

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// unjudged is the first path that could not be judged at a node.
type unjudged struct {
	lid ibmad.LID
	err *smp.NodeError
}

// vlWalk remembers, for one LID, what became of each SL after each switch.
type vlWalk struct {
	seen   []vlVisit // by switch and SL
	drops  []*Loss
	dropAt map[*smp.Port]*Loss
}

type vlVisit struct {
	lid  ibmad.LID
	vls  uint16 // on which the SL has left the switch
	drop *Loss  // where it is dropped further on, or nil
}

// walkVLs adds the waits of the paths that arrive, for each VL. A path needs
// following only until it is on a channel that another has taken with its SL.
func (w *walker) walkVLs(dest graph.EndPort, lid ibmad.LID) {
	if w.vls.seen == nil {
		w.vls.seen = make([]vlVisit, len(w.rows)*ibmad.NumSLs)
		w.vls.dropAt = map[*smp.Port]*Loss{}
	}
	w.vls.drops = w.vls.drops[:0]
	clear(w.vls.dropAt)
	for _, start := range w.starts {
		for _, source := range start.sources {
			if !w.visits[start.sw].arrives || source.Port == dest.Port {
				continue
			}
			if drop := w.send(source, Pair{source.Port, dest.Port, lid}); drop != nil {
				drop.Paths++
				w.result.Unreachable++
			}
		}
	}
	for _, drop := range w.vls.drops {
		if w.quota.take(false) {
			w.result.Losses = append(w.result.Losses, *drop)
		}
	}
}

func (w *walker) send(source graph.EndPort, pair Pair) *Loss {
	sl, err := w.SLs(pair.Source, pair.LID)
	if err == nil && sl >= ibmad.NumSLs {
		err = fmt.Errorf("there is no SL %d", sl)
	}
	if err != nil {
		if !errors.Is(err, errs.NoPath) && w.unknown[pair.Source.Node].err == nil {
			w.unknown[pair.Source.Node] = unjudged{pair.LID, pair.Source.Errorf("the SL to LID %d: %w", pair.LID, err)}
		}
		return nil
	}
	in := pair.Source
	if source.Exit != 0 {
		// No cycle passes a host, so its table matters only if it drops the SL.
		if table, ok := w.VLs(in, in); ok && table.VLs[sl] >= ibmad.VL15 {
			return w.drop(pair, in)
		}
		in = in.Peer
	}
	return w.forward(pair, sl, source.Home, in, -1)
}

// forward takes a packet through a switch, which it reached on the given
// channel, and on from there. It returns the loss that drops it, if one does.
func (w *walker) forward(pair Pair, sl ibmad.SL, sw int32, in *smp.Port, channel int32) *Loss {
	v := &w.visits[sw]
	if v.port == 0 {
		return nil
	}
	out := in.Node.Port(v.port)
	table, ok := w.VLs(in, out)
	vl := table.VLs[sl]
	switch {
	case !ok:
		if w.unknown[in.Node].err == nil {
			err := out.Errorf("the SL2VL table for packets from port %d is not known", in.Num)
			w.unknown[in.Node] = unjudged{pair.LID, err}
		}
		return nil
	case vl >= ibmad.VL15:
		return w.drop(pair, out)
	case v.next == graph.NoSwitch:
		return nil
	case channel >= 0:
		w.waits.Add(channel, int32(v.port)<<w.waits.shift|int32(vl))
	}
	seen := &w.vls.seen[int(sw)*ibmad.NumSLs+int(sl)]
	if seen.lid != pair.LID {
		*seen = vlVisit{lid: pair.LID}
	}
	if seen.vls&(1<<vl) == 0 {
		seen.vls |= 1 << vl
		seen.drop = w.forward(pair, sl, v.next, out.Peer, v.link<<w.waits.shift|int32(vl))
	}
	return seen.drop
}

// drop returns the loss for a port that drops packets to the LID at hand.
func (w *walker) drop(pair Pair, out *smp.Port) *Loss {
	f := w.vls.dropAt[out]
	if f == nil {
		f = &Loss{Pair: pair, DroppedAt: out}
		w.vls.drops, w.vls.dropAt[out] = append(w.vls.drops, f), f
	}
	return f
}
