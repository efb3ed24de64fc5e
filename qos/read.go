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
	r := &reader{State: State{Subnet: subnet, Ports: map[*smp.Port]*Tables{}, switches: map[*smp.Node]*smp.SwitchInfo{}}}
	var devices []*device
	for end := range subnet.EndPorts() {
		devices = append(devices, newDevice(ctx, client, end))
	}
	if err := visit(ctx, devices, func(i int) { r.readDevice(devices[i]) }); err != nil {
		return nil, fmt.Errorf("read QoS tables: %w", err)
	}
	return &r.State, smp.Partial("read QoS tables", failures(devices))
}

type reader struct {
	mu sync.Mutex
	State
	pool pool
}

func (r *reader) readDevice(d *device) {
	node, ports := d.end.Node, []*smp.Port{d.end}
	if node.Type == smp.Switch {
		ports = slices.Collect(node.Ports())
	}
	own, sw, err := identify(d)
	if err != nil {
		d.fail(d.end, err)
		for _, p := range ports {
			// Which of them have tables is known only from the subnet.
			if p.Info.State != smp.StateDown && (p.Num != 0 || node.Switch.EnhancedPort0) {
				r.record(p, nil)
			}
		}
		return
	}
	if sw != nil {
		r.mu.Lock()
		r.switches[node] = sw
		r.mu.Unlock()
		if !sw.EnhancedPort0 {
			ports = ports[1:]
		}
	}
	d.each(len(ports), func(i int) {
		switch t, err := readPort(d, ports[i], own); {
		case errors.Is(err, errDown):
		case err != nil:
			d.fail(ports[i], err)
			r.record(ports[i], nil)
		default:
			r.record(ports[i], t)
		}
	})
}

func (r *reader) record(p *smp.Port, t *Tables) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t != nil {
		t = r.pool.share(t)
	}
	r.Ports[p] = t
}

// identify makes sure of the node, and reads its end port and, of a switch, what
// it can do.
func identify(d *device) (own smp.PortInfo, sw *smp.SwitchInfo, err error) {
	if err := d.verify(); err != nil {
		return own, nil, err
	}
	if own, err = get[smp.PortInfo](d, ibmad.Modifier(d.end.Num)); err != nil || d.end.Node.Type != smp.Switch {
		return own, nil, err
	}
	info, err := get[smp.SwitchInfo](d, 0)
	return own, &info, err
}

var errDown = errors.New("the port is down")

// readPort reads the tables of p, whose end port has the PortInfo own.
func readPort(d *device, p *smp.Port, own smp.PortInfo) (_ *Tables, err error) {
	info := own
	if p != d.end {
		if info, err = get[smp.PortInfo](d, ibmad.Modifier(p.Num)); err != nil {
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
		block, err := get[smp.VLArbBlock](d, arbitrationModifier(p, part))
		if err != nil {
			return nil, err
		}
		copy(entries, plain(block))
	}
	if len(t.SL2VL) > 0 {
		byInput := make([]Mapping, inputs(p))
		for in := range byInput {
			table, err := get[smp.SL2VLTable](d, mappingModifier(p, in))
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
