package lft

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Pair is the two ends of a path. A destination with an LMC is in one pair for
// each of its LIDs.
type Pair struct {
	Source *smp.Port `json:"source"`
	Dest   *smp.Port `json:"dest"` // nil if no port, or more than one, has the LID
	LID    ibmad.LID `json:"lid"`
}

// String returns the form "host-1[1] to host-2[1] (LID 7)".
func (p Pair) String() string { return fmt.Sprintf("%v to %v (LID %d)", p.Source, p.Dest, p.LID) }

// Path is the ports by which a packet leaves one node after another.
type Path []*smp.Port

// String returns a line for each link.
func (p Path) String() string { return words.Lines("", convert(p, linkText)) }

// FaultKind says why a packet does not arrive.
type FaultKind string

// The kinds of fault.
const (
	NoEntry        FaultKind = "no route"        // the switch drops the LID
	BadPort        FaultKind = "bad port"        // the port has no cable, or the switch has no such port
	Misdelivered   FaultKind = "misdelivered"    // it reaches an end port that does not have the LID
	ForwardingLoop FaultKind = "forwarding loop" // it comes back to a switch
	DroppedSL      FaultKind = "dropped SL"      // an SL2VL table puts its SL on VL 15
)

// Fault is a place where the packets for one LID are lost.
type Fault struct {
	Kind FaultKind     `json:"kind"`
	Pair               // one of the pairs that it cuts off
	Node *smp.Node     `json:"node"`           // the last to forward or drop the packet
	Port ibmad.PortNum `json:"port"`           // by which it does so, or [smp.NoRoute]
	Loop Path          `json:"loop,omitempty"` // of a ForwardingLoop

	// Paths is the number of sources whose packets end here. [Tables.Trace] leaves it 0.
	Paths int `json:"paths,omitempty"`
}

// Error says in one line what is lost, where and why.
func (f *Fault) Error() string {
	if f.Node == nil {
		return fmt.Sprintf("%s: %v", f.Kind, f.Pair)
	}
	at := nodeText(f.Node)
	why := at + " has no entry"
	switch out := f.Node.Port(f.Port); {
	case f.Kind == ForwardingLoop:
		why = strings.Join(convert(f.Loop, linkText), ", ")
	case f.Kind == BadPort && out == nil:
		why = fmt.Sprintf("%s has no port %d", at, f.Port)
	case f.Kind == BadPort:
		why = fmt.Sprintf("%s has no link on port %d", at, f.Port)
	case f.Kind == DroppedSL:
		why = fmt.Sprintf("%s has it on VL 15 at port %d", at, f.Port)
	case f.Kind == Misdelivered && f.Port == 0:
		why = at + " takes it for its own"
	case f.Kind == Misdelivered && out != nil:
		why = linkText(out)
	}
	return fmt.Sprintf("%s: %v: %s", f.Kind, f.Pair, why)
}

// Is reports whether target is [ErrNoPath].
func (f *Fault) Is(target error) bool { return target == ErrNoPath }

// Trace follows a packet from a port to a LID. If the packet is lost, it returns
// the path so far and a [*Fault]. A port that is nil, or not in the subnet, is an error.
func (t *Tables) Trace(source *smp.Port, lid ibmad.LID) (Path, error) {
	source, err := t.g.Own(source)
	if err := cmp.Or(t.g.Routable(), err); err != nil {
		return nil, err
	}
	path, fault := t.trace(source.EndPort(), lid)
	if fault != nil {
		return path, fault
	}
	return path, nil
}

func (t *Tables) trace(source *smp.Port, lid ibmad.LID) (path Path, _ *Fault) {
	pair := Pair{source, t.g.Subnet.PortByLID(lid), lid}
	if source.FirstPlane() == pair.Dest {
		return nil, nil
	}
	left := map[*smp.Node]int{} // where in the path
	for node := source.Node; ; {
		num := source.Num
		if node.Type == smp.Switch {
			num = t.Of(node).Port(lid)
		}
		lost := func(kind FaultKind) *Fault { return &Fault{Kind: kind, Pair: pair, Node: node, Port: num} }
		out := node.Port(num)
		switch {
		case num == smp.NoRoute:
			return path, lost(NoEntry)
		case num == 0 && out == pair.Dest:
			return path, nil
		case num == 0:
			return path, lost(Misdelivered)
		case out == nil || out.Peer == nil:
			return path, lost(BadPort)
		}
		left[node], path = len(path), append(path, out)
		switch start, again := left[out.Peer.Node]; {
		case out.Peer.Node.Type != smp.Switch && out.Peer.FirstPlane() == pair.Dest:
			return path, nil
		case out.Peer.Node.Type != smp.Switch:
			return path, lost(Misdelivered)
		case again:
			fault := lost(ForwardingLoop)
			fault.Loop = slices.Clone(path[start:])
			return path, fault
		}
		node = out.Peer.Node
	}
}

// Crossing yields the pairs of hosts whose packets cross the cable in a port:
// first those that leave by the port, then those that come in by it. A port that
// is nil, is not in the subnet or has no cable is an error.
func (t *Tables) Crossing(port *smp.Port) (iter.Seq[Pair], error) {
	port, err := t.g.Own(port)
	if err := cmp.Or(t.g.Routable(), err); err != nil {
		return nil, err
	}
	if port.Peer == nil {
		return nil, port.Errorf("it has no cable")
	}
	return func(yield func(Pair) bool) {
		dests := graph.ByLID(t.g.Hosts)
		for _, out := range [...]*smp.Port{port, port.Peer} {
			for _, dest := range dests {
				for lid := range dest.Port.LIDs() {
					for _, source := range t.sourcesOf(out, lid) {
						if source != dest.Port && !yield(Pair{source, dest.Port, lid}) {
							return
						}
					}
				}
			}
		}
	}, nil
}

// sourcesOf returns the hosts whose packets for a LID leave by a port.
func (t *Tables) sourcesOf(out *smp.Port, lid ibmad.LID) (sources []*smp.Port) {
	g, last := t.g, t.g.SwitchOf(out)
	switch {
	case out.Node.Type != smp.Switch && g.Subnet.PortByLID(out.LID()) == out:
		return []*smp.Port{out}
	case last == graph.NoSwitch || t.rows[last].Port(lid) != out.Num:
		return nil
	}
	// Each switch has one way out, so only the last can come up twice.
	for queue := []int32{last}; len(queue) > 0; queue = queue[1:] {
		v := &g.Switches[queue[0]]
		for _, e := range v.Hosts {
			sources = append(sources, e.Port)
		}
		for _, l := range v.Links {
			if l.To != last && t.rows[l.To].Port(lid) == v.Node.Port(l.Port).Peer.Num {
				queue = append(queue, l.To)
			}
		}
	}
	return sources
}
