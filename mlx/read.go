package mlx

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/smp"
)

// ErrNoMatch means that the filter of [WithNodes] or [WithPorts] accepts nothing in the subnet.
var ErrNoMatch = errors.New("the filter accepts no node or port of the subnet")

// Read returns the facts of the device at a LID: of all ports of a switch, and of the
// one port of an adapter. The node is its NodeInfo, as from [smp.Port.NodeInfo] or the
// SA's NodeRecord.
//
// For a device that is not NVIDIA's, or that refuses the class, the error matches
// [errors.ErrUnsupported]. If only some facts could not be read, the others come with
// a [*smp.PartialError].
func Read(
	ctx context.Context, client *ibmad.Client, sls SLSource, lid ibmad.LID, node smp.NodeInfo, options ...Option,
) (*Device, error) {
	n := smp.NewNode(node)
	if n.Type != smp.Switch {
		n.AddPort(node.LocalPort, node.PortGUID)
	}
	if !mayAnswer(n) {
		return nil, fmt.Errorf("the device at LID %d is not one of NVIDIA's adapters or switches: %w",
			lid, errors.ErrUnsupported)
	}
	s := newSettings(options)
	a, err := locate(ctx, client, sls, lid, s.keys.Of(node.PortGUID))
	if err != nil {
		return nil, err
	}
	r := reader{agent: a, settings: s, node: n}
	switch err := r.read(ctx); {
	case err != nil && (r.device == nil || ctx.Err() != nil || errors.Is(err, ibmad.ErrClosed)):
		return nil, err
	case err != nil:
		r.unread = append(r.unread, &smp.NodeError{Node: n, Err: err})
	}
	return r.device, smp.Partial("read device", r.unread)
}

// Sweep returns the facts of all NVIDIA's adapters and switches, in the order of the
// subnet's nodes. It works on all at once, with one request at a time to each. If the
// subnet is from a file, or older than [smp.FreshFor], it first makes sure that the LID is
// still the device's. Fill an sa.Cache first, as its Discover does. An empty cache costs
// one query to the SA for each device's SL.
//
// Other vendors' devices and aggregation nodes are not asked, and a device that refuses
// the class is asked once; they are left out, with no error. A device that does not
// answer, or only in part, or whose LID another port has too, is named in a [*smp.PartialError].
// Filters that accept nothing give [ErrNoMatch].
func Sweep(
	ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, sls SLSource, options ...Option,
) ([]*Device, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	s := newSettings(options)
	turns := make(chan struct{}, s.maxRequests) // a device has one request in flight
	if !s.acceptsAny(subnet) {
		return nil, ErrNoMatch
	}
	var ends []*smp.Port
	for _, n := range subnet.Nodes {
		if end := bestEnd(n); end != nil && mayAnswer(n) && (s.nodes == nil || s.nodes(n)) {
			ends = append(ends, end)
		}
	}
	fresh := time.Since(subnet.Seen) < smp.FreshFor
	readers, visit := make([]reader, len(ends)), smp.NewVisit(client, subnet, ends)
	err := visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		a, err := locate(ctx, client, sls, d.End.LID(), s.keys.Of(d.End.GUID))
		if err != nil {
			return err
		}
		switch {
		case subnet.PortByLID(a.to.LID) != d.End.FirstPlane():
			err = fmt.Errorf("%w: another port has LID %d too, and either may answer", smp.ErrDuplicateLID, a.to.LID)
		case fresh:
		case s.verify != nil:
			err = s.verify(ctx, client, d.End)
		default:
			err = d.VerifyLID(ctx)
		}
		if err != nil {
			return err
		}
		turns <- struct{}{} // this cannot hang: once ctx ends, the other readers soon finish
		defer func() { <-turns }()
		r := &readers[d.Index]
		*r = reader{agent: a, settings: s, node: d.End.Node}
		if err := r.read(ctx); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var devices []*Device
	var unread []*smp.NodeError
	for i := range readers {
		if readers[i].device != nil {
			devices = append(devices, readers[i].device)
		}
		unread = append(append(unread, readers[i].unread...), visit.Device(i).Holes()...)
	}
	return devices, smp.Partial("read devices", unread)
}

// acceptsAny reports whether the filters leave anything to read.
func (s *settings) acceptsAny(subnet *smp.Subnet) bool {
	for _, n := range subnet.Nodes {
		if s.nodes != nil && !s.nodes(n) {
			continue
		}
		for p := range n.Ports() {
			if s.ports == nil || s.ports(p) {
				return true
			}
		}
	}
	return s.nodes == nil && s.ports == nil
}

// mayAnswer reports whether a node is worth asking. To another vendor's device the
// same request could mean something else.
func mayAnswer(n *smp.Node) bool {
	const notKnown = 0
	return (n.VendorID == notKnown || mlxreg.IsVendor(n.VendorID)) && !n.IsAggregationNode()
}

// bestEnd returns the one port through which to ask a node: an active one, if there is any.
func bestEnd(n *smp.Node) (best *smp.Port) {
	for p := range n.Ports() {
		if !p.IsEndPort() {
			break
		}
		if p.LID().IsUnicast() && p.Info.State == smp.StateActive {
			return p
		}
		if best == nil || !best.LID().IsUnicast() {
			best = p
		}
	}
	return best
}
