package smp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/big"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// Links returns the ports by which packets leave on the paths between some hosts' ports,
// from each to every LID of each other. With each it lists the destinations that it serves.
// It reads the tables of many switches at once, and needs a tracer from [Subnet.Tracer].
//
// If some paths break, the links come with a [*PartialError] that has each place once.
func (t *Tracer) Links(ctx context.Context, ends []*Port) (map[*Port][]*Port, error) {
	if t.subnet == nil {
		return nil, errors.New("finding all links needs a subnet that was discovered")
	}
	f := &flood{Tracer: t, links: map[*Port]*big.Int{}, arrived: map[*Node]*big.Int{}, broken: map[*Port]*NodeError{}}
	for _, end := range ends {
		end, err := t.subnet.Own(end)
		if err != nil {
			return nil, err
		}
		f.ends = append(f.ends, end)
		for lid := range end.LIDs() {
			f.targets = append(f.targets, target{end, lid})
		}
	}
	f.start(ctx)
	for range ibmad.MaxHops {
		f.step(ctx)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("find the links: %w", ctx.Err())
	}
	f.findLoops(ctx)
	return f.result()
}

// flood moves the packets for all destinations on together, one hop in each step. Its
// sets of destinations are indexes of targets.
type flood struct {
	*Tracer
	ends    []*Port
	targets []target

	links   map[*Port]*big.Int // all that has left by each port
	arrived map[*Node]*big.Int // what has reached each switch in the last step
	broken  map[*Port]*NodeError
}

type target struct {
	port *Port
	lid  ibmad.LID
}

// setIn returns the set that a map has for a key, and first adds an empty one if need be.
func setIn[K comparable](sets map[K]*big.Int, key K) *big.Int {
	if sets[key] == nil {
		sets[key] = new(big.Int)
	}
	return sets[key]
}

// members yields the targets of a set.
func (f *flood) members(set *big.Int) iter.Seq2[int, target] {
	return func(yield func(int, target) bool) {
		for i := range set.BitLen() {
			if set.Bit(i) == 1 && !yield(i, f.targets[i]) {
				return
			}
		}
	}
}

// start sends from each port to all targets, even the port's own LIDs. Those add only
// the link from its switch to the port, which the other ports' packets use anyway.
func (f *flood) start(ctx context.Context) {
	all := new(big.Int).Lsh(big.NewInt(1), uint(len(f.targets)))
	all.Sub(all, big.NewInt(1))
	for _, end := range f.ends {
		f.links[end] = all
		if err := f.cross(ctx, end); err != nil {
			f.fail(err)
		} else if end.Peer.Node.Type == Switch {
			f.arrived[end.Peer.Node] = all
		}
	}
}

func (f *flood) step(ctx context.Context) {
	here, pipeline := f.arrived, newPipeline(f.client)
	f.arrived = map[*Node]*big.Int{}
	for sw, set := range here {
		for _, to := range f.members(set) {
			f.readBlock(pipeline, sw, to.lid)
		}
	}
	pipeline.Run(ctx)
	for sw, set := range here {
		for i, to := range f.members(set) {
			f.fail(f.forward(ctx, sw, i, to))
		}
	}
}

// forward moves the packets for one target on from a switch.
func (f *flood) forward(ctx context.Context, sw *Node, i int, to target) error {
	out, err := f.entry(sw, to.lid)
	if err != nil {
		return err
	}
	in := sw.Port(0)
	if out != nil {
		sent := setIn(f.links, out)
		sent.SetBit(sent, i, 1)
		if err := f.cross(ctx, out); err != nil {
			return err
		}
		in = out.Peer
	}
	if !in.IsEndPort() {
		next := setIn(f.arrived, in.Node)
		next.SetBit(next, i, 1)
	} else if !in.hasLID(to.lid) {
		return in.Errorf("%w: the path to LID %d ends here, at LID %d", ErrWrongNode, to.lid, in.LID())
	}
	return nil
}

func (f *flood) fail(err error) {
	if at, ok := errors.AsType[*NodeError](err); ok && f.broken[at.Node.Port(at.Port)] == nil {
		f.broken[at.Node.Port(at.Port)] = at
	}
}

// findLoops reports each target whose packets are still under way after the longest path.
func (f *flood) findLoops(ctx context.Context) {
	reported := map[int]bool{}
	for sw := range f.subnet.Switches() {
		for i, to := range f.members(setIn(f.arrived, sw)) {
			if !reported[i] {
				_, err := f.follow(ctx, sw.Port(0), to.lid)
				f.fail(err)
			}
			reported[i] = true
		}
	}
}

func (f *flood) result() (map[*Port][]*Port, error) {
	links, served := make(map[*Port][]*Port, len(f.links)), map[*big.Int][]*Port{}
	for out, set := range f.links {
		if served[set] == nil { // the hosts' own ports share one set
			for _, to := range f.members(set) {
				served[set] = append(served[set], to.port)
			}
			served[set] = slices.Clip(slices.Compact(served[set]))
		}
		links[out] = served[set]
	}
	breaks := slices.SortedFunc(maps.Values(f.broken), func(a, b *NodeError) int {
		return cmp.Or(cmp.Compare(a.Node.GUID, b.Node.GUID), cmp.Compare(a.Port, b.Port))
	})
	return links, Partial("find the links", breaks)
}
