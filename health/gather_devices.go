package health

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

func (g *gatherer) readDevices(ctx context.Context) {
	sweep := func(facts mlx.Facts, ports func(*smp.Port) bool, nodes func(*smp.Node) bool) ([]*mlx.Device, error) {
		options := []mlx.Option{mlx.WithKeys(g.vendorKeys), mlx.WithFacts(facts), mlx.WithPorts(ports), mlx.WithNodes(nodes)}
		if g.noSMPs != nil {
			options = append(options, mlx.WithVerify(sa.Verify))
		}
		return mlx.Sweep(ctx, g.client, g.Subnet, g.paths, options...)
	}
	devices, err := sweep(mlx.AllFacts&^mlx.FactLinkStatus, func(p *smp.Port) bool { return p.Peer != nil }, nil)
	if len(devices) == 0 && err != nil {
		err = noneAnswers("no device tells its firmware", "vendor key", err)
	}
	g.Devices = devices
	g.noteDevices(err)

	// Only a port that is down is asked why.
	answered := make(map[ibmad.GUID]*mlx.Device, len(devices))
	for _, d := range devices {
		answered[d.GUID] = d
	}
	again, err := sweep(mlx.FactLinkStatus, isDown, func(n *smp.Node) bool {
		return answered[n.GUID] != nil && slices.ContainsFunc(slices.Collect(n.Ports()), isDown)
	})
	if errors.Is(err, mlx.ErrNoMatch) {
		return
	}
	for _, d := range again {
		first := answered[d.GUID]
		first.Ports = append(first.Ports, d.Ports...)
		slices.SortFunc(first.Ports, func(a, b mlx.Port) int { return cmp.Compare(a.Num, b.Num) })
	}
	g.noteDevices(err)
}

// noteDevices records a gap in the devices' facts. Many fabrics give no answer to vendor
// MADs, so that is a failure only if we were given a key for them.
func (g *gatherer) noteDevices(err error) {
	if g.vendorKeys.Default == 0 && len(g.vendorKeys.ByPort) == 0 {
		err = excuse(err)
	}
	g.note(TopicDevices, err)
}

// noneAnswers makes one cause of the errors of a job that has no result.
func noneAnswers(what, key string, unread error) error {
	partial, ok := errors.AsType[*smp.PartialError](unread)
	if ok && len(partial.Nodes) > 1 && isSilence(partial.Nodes[0]) {
		what += ", as with a missing " + key
	}
	return errors.New(what + ": " + oneLine(unread))
}
