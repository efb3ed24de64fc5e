package qos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// State is the tables that a subnet's ports have. [Read] fetches it; to plan
// without a fabric, fill one in.
type State struct {
	Subnet *smp.Subnet

	// Ports has no entry for a port that is down, or a switch's port 0 that is not
	// enhanced. The entry is nil for one that could not be read.
	Ports map[*smp.Port]*Tables

	switches map[*smp.Node]*smp.SwitchInfo // newer than the subnet's
}

func (s *State) switchInfo(n *smp.Node) *smp.SwitchInfo {
	if info := s.switches[n]; info != nil {
		return info
	}
	return &n.Switch
}

// Read fetches the tables of every port that is up: on a switch, the SL2VL table
// of every pair of ports. It asks each port for its state and capacities, so the
// subnet may come from a file.
//
// If some ports cannot be read, it returns the rest and an [*smp.PartialError].
// With any other error the state is nil.
func Read(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet) (*State, error) {
	const op = "read QoS tables"
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	r := &reader{client: client, State: State{Subnet: subnet, Ports: map[*smp.Port]*Tables{}, switches: map[*smp.Node]*smp.SwitchInfo{}}}
	// Until a port has answered, only the subnet says whether it has tables.
	for p := range subnet.Ports() {
		if p.Info.State != smp.StateDown && (p.Num != 0 || p.Node.Switch.EnhancedPort0) {
			r.Ports[p] = nil
		}
	}
	visit := smp.NewVisit(client, subnet, slices.Collect(subnet.EndPorts()))
	if err := visit.Each(ctx, r.readDevice); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return &r.State, smp.Partial(op, visit.Holes())
}

type reader struct {
	client *ibmad.Client

	mu sync.Mutex
	State
	pool pool
}

func (r *reader) readDevice(ctx context.Context, d *smp.Device) error {
	if err := d.Verify(ctx); err != nil {
		return err
	}
	own, err := smp.Get[smp.PortInfo](ctx, r.client, d.Address, d.End.Num)
	if err != nil {
		return err
	}
	node, ports := d.End.Node, []*smp.Port{d.End}
	if node.Type == smp.Switch {
		info, err := smp.Get[smp.SwitchInfo](ctx, r.client, d.Address, 0)
		if err != nil {
			return err
		}
		ports = slices.Collect(node.Ports())
		r.mu.Lock()
		r.switches[node] = &info
		if !info.EnhancedPort0 {
			ports = ports[1:]
			delete(r.Ports, d.End)
		}
		r.mu.Unlock()
	}
	return d.EachPort(ctx, ports, func(i int) error {
		t, err := r.readPort(ctx, d.Address, ports[i], own)
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case errors.Is(err, errDown):
			delete(r.Ports, ports[i])
			return nil
		case err == nil:
			t = r.pool.share(t)
		}
		r.Ports[ports[i]] = t
		return err
	})
}

var errDown = errors.New("the port is down")

// readPort reads the tables of p, whose end port has the PortInfo own.
func (r *reader) readPort(ctx context.Context, to smp.Address, p *smp.Port, own smp.PortInfo) (_ *Tables, err error) {
	info := own
	if !p.IsEndPort() {
		if info, err = smp.Get[smp.PortInfo](ctx, r.client, to, p.Num); err != nil {
			return nil, err
		}
		info.Capabilities = own.Capabilities
	}
	if info.State == smp.StateDown {
		return nil, errDown
	}
	t, err := blankTables(&info)
	if err != nil {
		return nil, err
	}
	t.HighLimit = info.VLHighLimit
	for _, part := range arbitrationParts {
		entries := t.entries(part)
		if len(entries) == 0 {
			continue
		}
		block, err := smp.Get[smp.VLArbBlock](ctx, r.client, to, arbitrationModifier(p, part))
		if err != nil {
			return nil, err
		}
		copy(entries, plain(block))
	}
	if len(t.SL2VL) > 0 {
		byInput := make([]Mapping, inputs(p))
		for in := range byInput {
			table, err := smp.Get[smp.SL2VLTable](ctx, r.client, to, mappingModifier(p, in))
			if err != nil {
				return nil, err
			}
			byInput[in] = table.VLs
		}
		t.SL2VL = compact(byInput)
	}
	return &t, nil
}

// plain returns a block's entries without their reserved bits, so that they compare.
func plain(block smp.VLArbBlock) Arbitration {
	for i, e := range block.Entries {
		block.Entries[i] = smp.VLArbEntry{VL: e.VL, Weight: e.Weight}
	}
	return block.Entries[:]
}

// inputs returns how many SL2VL tables a port has.
func inputs(p *smp.Port) int {
	if p.Node.Type != smp.Switch {
		return 1
	}
	return int(p.Node.NumPorts()) + 1
}

// switchPort returns the number by which a modifier names p. Only a switch looks at it.
func switchPort(p *smp.Port) ibmad.PortNum {
	if p.Node.Type != smp.Switch {
		return 0
	}
	return p.Num
}

func arbitrationModifier(p *smp.Port, part smp.VLArbPart) ibmad.Modifier {
	return smp.VLArbModifier(switchPort(p), part)
}

func mappingModifier(p *smp.Port, in int) ibmad.Modifier {
	return smp.SL2VLModifier(ibmad.PortNum(in), switchPort(p))
}
