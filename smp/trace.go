package smp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// The causes for which a path that a [Tracer] follows does not arrive. It may also end
// with [ErrWrongNode] at a port that lacks the LID, or with the error of an SMP.
var (
	// ErrNoEntry means that a switch's forwarding table has no port for the LID.
	ErrNoEntry = errors.New("no route")
	// ErrLinkDown means that the path leaves by a port that has no link.
	ErrLinkDown = errors.New("the link is down")
	// ErrForwardingLoop means that the path comes back to a switch that it has passed.
	ErrForwardingLoop = errors.New("forwarding loop")
)

// Hop is one node of a path.
type Hop struct {
	// In and Out are the ports by which a packet enters and leaves the node. In is nil at
	// the source. Out is nil at the destination, and at a switch that has no route.
	In, Out *Port
}

// Node returns the node of the hop.
func (h Hop) Node() *Node {
	if h.In != nil {
		return h.In.Node
	}
	return h.Out.Node
}

// Tracer follows paths through the forwarding tables of the live switches, as ibtracert
// does. It reads only the blocks that a path needs, and each block once. It sends by
// directed route, and so needs no subnet manager. It is not safe for concurrent use.
type Tracer struct {
	client   *ibmad.Client
	origin   *Port
	explorer *explorer // nil if the subnet was discovered beforehand
	subnet   *Subnet   // nil if the explorer finds it

	blocks map[blockID]*LFTBlock
	failed map[*Port]error // under port 0 for a switch, and under any other port for its cable
}

// blockID names a block of a switch's forwarding table.
type blockID struct {
	sw     *Node
	number ibmad.LID
}

// NewTracer returns a tracer that knows only the local port and its cable, and reads the nodes on each
// path as it goes. Of the options it takes [WithKeys] and [WithAliases].
func NewTracer(ctx context.Context, client *ibmad.Client, options ...Option) (*Tracer, error) {
	s := newSettings(options)
	s.start, s.maxHops = ByRoute(ibmad.Route{}), 0
	own, err := discover(ctx, client, s)
	if err == nil {
		err = own.partial("read the local port")
	}
	if err != nil {
		return nil, err
	}
	t := newTracer(client, own.Origin)
	t.explorer = newExplorer(client, s, own.Origin)
	if own.Origin.Num != 0 {
		_ = t.cross(ctx, own.Origin) // each path that needs our link reports its failure
	}
	return t, nil
}

// Tracer returns a tracer for a subnet that [Discover] has found. It reads only the tables.
func (s *Subnet) Tracer(client *ibmad.Client) (*Tracer, error) {
	if s == nil {
		return nil, ErrNoSubnet
	}
	if s.discovery == nil {
		return nil, errors.New("a tracer needs a subnet that was discovered")
	}
	t := newTracer(client, s.Origin)
	t.subnet = s
	for _, failure := range s.discovery.unread {
		if port := failure.Node.Port(failure.Port); port != nil && port.Peer == nil {
			t.failed[port] = failure.Err
		}
	}
	return t, nil
}

func newTracer(client *ibmad.Client, origin *Port) *Tracer {
	return &Tracer{client: client, origin: origin, blocks: map[blockID]*LFTBlock{}, failed: map[*Port]error{}}
}

// Subnet returns the nodes that the tracer knows so far. After [NewTracer], a port that no
// path has passed is not read, and its State is zero.
func (t *Tracer) Subnet() *Subnet {
	if t.explorer == nil {
		return t.subnet
	}
	return t.explorer.subnet()
}

// Trace follows the path from an end port of the tracer's [Tracer.Subnet] to a LID. A nil
// port is the local one. If the path breaks, Trace returns the hops up to there and a
// [*NodeError] with the place and the cause, such as [ErrNoEntry].
func (t *Tracer) Trace(ctx context.Context, from *Port, to ibmad.LID) ([]Hop, error) {
	from, err := t.Subnet().Own(cmp.Or(from, t.origin))
	if err != nil {
		return nil, err
	}
	hops, err := t.follow(ctx, from.EndPort(), to)
	if t.explorer != nil {
		if unread := t.explorer.complete(ctx); err == nil {
			err = unread
		}
	}
	if endsJob(ctx, err) {
		return nil, fmt.Errorf("trace to LID %d: %w", to, cmp.Or(ctx.Err(), ibmad.ErrClosed))
	}
	if err != nil {
		return hops, err
	}
	// A switch's LID is known only now that the explorer has read all of it.
	if end := hops[len(hops)-1].In.EndPort(); !end.hasLID(to) {
		return hops, end.Errorf("%w: the path to LID %d ends here, at LID %d", ErrWrongNode, to, end.LID())
	}
	return hops, nil
}

func (p *Port) hasLID(lid ibmad.LID) bool {
	return lid.IsUnicast() && lid >= p.LID() && int(lid-p.LID()) < p.LMC().Count()
}

func (t *Tracer) follow(ctx context.Context, from *Port, to ibmad.LID) ([]Hop, error) {
	if from.hasLID(to) {
		return []Hop{{In: from}}, nil
	}
	var hops []Hop
	for hop := (Hop{Out: from}); ; {
		var err error
		if sw := hop.Node(); sw.Type == Switch {
			hop.Out, err = t.exit(ctx, sw, to)
		}
		switch {
		case hop.In == nil && hop.Out == nil: // a switch that cannot send there at all
			return []Hop{{In: from}}, err
		case err != nil || hop.Out == nil:
			return append(hops, hop), err
		case slices.ContainsFunc(hops, func(h Hop) bool { return h.Out == hop.Out }):
			return append(hops, hop), hop.Out.Errorf("%w", ErrForwardingLoop)
		}
		hops = append(hops, hop)
		if err := t.cross(ctx, hop.Out); err != nil {
			return hops, err
		}
		hop = Hop{In: hop.Out.Peer}
	}
}

// exit returns the port by which a switch forwards a LID, or nil if it takes the packet itself.
func (t *Tracer) exit(ctx context.Context, sw *Node, lid ibmad.LID) (*Port, error) {
	pipeline := newPipeline(t.client)
	t.readBlock(pipeline, sw, lid)
	pipeline.Run(ctx)
	return t.entry(sw, lid)
}

// readBlock adds the requests that entry needs, unless they have been made.
func (t *Tracer) readBlock(pipeline *pipeline, sw *Node, lid ibmad.LID) {
	id, end := blockID{sw, lid / LIDsPerLFTBlock}, sw.Port(0)
	if t.blocks[id] != nil || t.failed[end] != nil {
		return
	}
	giveUp := func(err error) {
		if err != nil {
			t.failed[end] = err
		}
	}
	if sw.Switch == (SwitchInfo{}) && t.explorer != nil {
		pipeline.get(end.Address(), 0, &sw.Switch, giveUp)
	}
	t.blocks[id] = new(LFTBlock)
	pipeline.get(end.Address(), int64(id.number), t.blocks[id], func(err error) {
		if isSilence(err) || !errors.As(err, new(ibmad.Status)) || sw.forwards(lid) { // a block past the table is refused
			giveUp(err)
		}
	})
}

// forwards reports whether a LID is within a switch's table.
func (n *Node) forwards(lid ibmad.LID) bool {
	return lid <= n.Switch.LinearFDBTop && uint16(lid) < n.Switch.LinearFDBCap
}

// entry returns what exit does, from a block that has been read.
func (t *Tracer) entry(sw *Node, lid ibmad.LID) (*Port, error) {
	if err := t.failed[sw.Port(0)]; err != nil {
		return nil, sw.Port(0).Errorf("%w", err)
	}
	num := t.blocks[blockID{sw, lid / LIDsPerLFTBlock}].Ports[lid%LIDsPerLFTBlock]
	switch {
	case !sw.forwards(lid) || num > sw.NumPorts():
		return nil, sw.Port(0).Errorf("%w to LID %d", ErrNoEntry, lid)
	case num == 0:
		return nil, nil
	}
	return sw.Port(num), nil
}

// cross makes sure that the other end of a port's cable is known.
func (t *Tracer) cross(ctx context.Context, out *Port) error {
	if out.Peer == nil && t.failed[out] == nil && t.explorer != nil {
		t.failed[out] = t.explorer.cross(ctx, out)
	}
	switch {
	case out.Peer != nil:
		return nil
	case t.failed[out] != nil:
		return out.Errorf("%w", t.failed[out])
	case out.Info.State == 0:
		return out.Errorf("the port could not be read")
	}
	return out.Errorf("%w", ErrLinkDown)
}
