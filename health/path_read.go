package health

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// readHops reads, at each node of the paths, the QoS tables that the path passes, whether
// it routes adaptively, and the P_Key tables that matter.
func (c *pathCheck) readHops(ctx context.Context) {
	hopsAt, keysAt := map[*smp.Port][]*Hop{}, map[*smp.Port][]*smp.Port{} // by end port
	for _, port := range c.partitionPorts() {
		keysAt[port.EndPort()] = append(keysAt[port.EndPort()], port)
		hopsAt[port.EndPort()] = nil
	}
	for _, p := range c.pairs {
		for _, hops := range [][]Hop{p.Hops, p.HopsBack} {
			for i := range hops {
				if out := hops[i].Out; out != nil && out.Peer != nil {
					hopsAt[out.EndPort()] = append(hopsAt[out.EndPort()], &hops[i])
				}
			}
		}
	}
	var mu sync.Mutex
	c.PKeys = smp.PKeyTables{}
	visit := smp.NewVisit(c.client, c.Subnet, slices.SortedFunc(maps.Keys(hopsAt), comparePorts))
	err := visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		for _, port := range keysAt[d.End] {
			table, err := c.readPKeyTable(ctx, d.Address, port)
			if err != nil {
				c.note(TopicPKeys, incomplete(port.Errorf("%w", err)))
				return err
			}
			mu.Lock()
			c.PKeys[port] = table
			mu.Unlock()
		}
		return c.readLanes(ctx, d, hopsAt[d.End])
	})
	c.note(TopicPaths, incomplete(cmp.Or(err, smp.Partial("read the QoS tables", visit.Holes()))))
}

// partitionPorts returns our own port, the ends, and the switch ports between them that enforce partitions.
func (c *pathCheck) partitionPorts() []*smp.Port {
	ports := []*smp.Port{c.Subnet.Origin.EndPort()}
	for _, p := range c.pairs {
		if p.isRouted() {
			ports = append(append(ports, p.From.Port, p.To.Port), p.enforcingPorts()...)
		}
	}
	groups := lists.Group(ports, func(p *smp.Port) *smp.Port { return p })
	return lists.Map(groups, func(same []*smp.Port) *smp.Port { return same[0] })
}

func (c *pathCheck) readPKeyTable(
	ctx context.Context, at smp.Address, port *smp.Port,
) (table smp.PKeyTable, err error) {
	size := port.Node.PartitionCap
	if !port.IsEndPort() {
		size = port.Node.Switch.PartitionEnforcementCap
		table.Inbound, table.Outbound = port.Info.PartitionEnforcementInbound, port.Info.PartitionEnforcementOutbound
	}
	table.Keys, err = smp.ReadPKeys(ctx, c.client, at, port.Num, int(size))
	return table, err
}

func (c *pathCheck) readLanes(ctx context.Context, d *smp.Device, hops []*Hop) error {
	if len(hops) == 0 {
		return nil
	}
	err := d.Each(ctx, len(hops), func(i int) (err error) {
		hops[i].tables, err = qos.ReadHop(ctx, c.client, d.Address, hops[i].inPort(), hops[i].Out)
		return err
	})
	if err != nil {
		return err
	}
	adaptive, err := smp.RoutesAdaptively(ctx, c.client, d.Address, d.End.Node)
	for _, hop := range hops {
		hop.Adaptive = adaptive
	}
	return err
}

// inPort returns the number of the port by which the path enters, or 0 at its source.
func (h Hop) inPort() ibmad.PortNum {
	if h.In == nil {
		return 0
	}
	return h.In.Num
}
