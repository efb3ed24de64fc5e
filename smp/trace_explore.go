package smp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// explorer reads the nodes that a [Tracer] passes. Each hop must wait for the one
// before. So at each hop it reads only what it needs to go on, and it reads the rest
// for all hops together afterwards.
type explorer struct {
	client *ibmad.Client
	settings
	origin *Port
	nodes  []*Node
	byGUID map[ibmad.GUID]*Node

	later []task
}

func newExplorer(client *ibmad.Client, s settings, origin *Port) *explorer {
	own := origin.Node
	return &explorer{
		client: client, settings: s, origin: origin,
		nodes: []*Node{own}, byGUID: map[ibmad.GUID]*Node{own.GUID: own},
	}
}

func (e *explorer) subnet() *Subnet {
	s := NewSubnetFrom(e.origin, e.nodes)
	s.Seen = time.Now()
	return s
}

// cross reads a port and, if it has a link, finds its peer.
func (e *explorer) cross(ctx context.Context, out *Port) error {
	if out.Info.State == 0 {
		if err := GetInto(ctx, e.client, out.Address(), out.Num, &out.Info); err != nil {
			return err
		}
	}
	if !out.isUp() {
		return nil
	}
	route, _ := routeToPeer(out)
	info, err := Get[NodeInfo](ctx, e.client, ByRoute(route).WithKey(e.keys.ofPeer(out)), 0)
	if err == nil {
		err = e.connect(out, route, info)
	}
	if err != nil {
		return fmt.Errorf("the node beyond: %w", err)
	}
	return nil
}

// connect enters the cable to the node that has answered along a route.
func (e *explorer) connect(out *Port, route ibmad.Route, info NodeInfo) error {
	if err := checkNodeInfo(info); err != nil {
		return err
	}
	node, known := e.byGUID[info.NodeGUID]
	if !known {
		node = NewNode(info)
		node.Alias, e.byGUID[node.GUID], e.nodes = e.aliases[node.GUID], node, append(e.nodes, node)
	}
	in := node.AddPort(info.LocalPort, info.PortGUID)
	if in == nil || in.Num == 0 || in.Peer != nil || node.Type != info.Type {
		return duplicateGUID(node.GUID, "two nodes are %v, or a cable has just been moved", node.GUID)
	}
	out.Peer, in.Peer = in, out
	end := in.EndPort()
	if !end.routed {
		end.route, end.routed = route, true
		end.setKey(e.keys)
		e.later = append(e.later, task{kind: readPortInfo, port: end})
	}
	if in != end {
		e.later = append(e.later, task{kind: readPortInfo, port: in})
	}
	if !known {
		e.later = append(e.later, task{kind: readDescription, port: end})
	}
	return nil
}

// complete reads what was left for later, and returns the first failure.
func (e *explorer) complete(ctx context.Context) (first error) {
	run := func(tasks []task) {
		pipeline := newPipeline(e.client)
		for _, t := range tasks {
			value, modifier := t.kind.request(t.port)
			pipeline.get(t.port.Address(), int64(modifier), value, func(err error) {
				switch info, isPortInfo := value.(*PortInfo); {
				case err == nil && isPortInfo:
					t.port.Info = *info
				case err == nil:
					t.port.store(value)
				case t.kind != readMellanoxPortInfo || !errors.As(err, new(ibmad.Status)): // a refusal means QDR
					first = cmp.Or(first, error(t.port.EndPort().Errorf("%w", err)))
				}
			})
		}
		pipeline.Run(ctx)
	}
	run(e.later)
	var unsure []task
	for _, t := range e.later {
		if t.kind == readPortInfo && t.port.Peer != nil && t.port.mayBeFDR10() {
			unsure = append(unsure, task{kind: readMellanoxPortInfo, port: t.port})
			if t.port.Peer.mayBeFDR10() {
				unsure = append(unsure, task{kind: readMellanoxPortInfo, port: t.port.Peer})
			}
		}
	}
	run(unsure)
	e.later = nil
	return first
}
