package qos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// State is the tables that a subnet's ports have. [Read] fetches it; to plan
// without a fabric, fill one in.
type State struct {
	Subnet *smp.Subnet

	// Ports has no entry for a port that is down, or a switch's port 0 that is not
	// enhanced. The entry is nil for one that could not be read. The keys are ports of
	// Subnet: for any other, use [State.Of].
	Ports map[*smp.Port]*Tables

	switches map[*smp.Node]*smp.SwitchInfo // newer than the subnet's
}

// Of returns the tables of a port of any discovery, or nil if the state has none for it.
func (s *State) Of(port *smp.Port) *Tables {
	if s == nil {
		return nil
	}
	own, _ := s.Subnet.Own(port)
	return s.Ports[own]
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
	r := &reader{State: State{Subnet: subnet, Ports: map[*smp.Port]*Tables{}, switches: map[*smp.Node]*smp.SwitchInfo{}}}
	// Until a port has answered, only the subnet says whether it has tables.
	for p := range subnet.Ports() {
		if p.Info.State != smp.StateDown && (p.Num != 0 || p.Node.Switch.EnhancedPort0) {
			r.Ports[p] = nil
		}
	}
	visit := smp.NewVisit(client, subnet, slices.Collect(subnet.EndPorts()))
	if err := visit.Pipe(ctx, r.readDevice); err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return &r.State, smp.Partial(op, visit.Holes())
}

type reader struct {
	State
	pool pool
}

func (r *reader) readDevice(s *smp.Sender) error {
	if err := s.Verify(); err != nil {
		return err
	}
	end, ports := s.Device.End, []*smp.Port{s.Device.End}
	var own smp.PortInfo
	if err := s.Get(ibmad.Modifier(end.Num), &own); err != nil {
		return err
	}
	if node := end.Node; node.Type == smp.Switch {
		var info smp.SwitchInfo
		if err := s.Get(0, &info); err != nil {
			return err
		}
		r.switches[node], ports = &info, slices.Collect(node.Ports())
		if !info.EnhancedPort0 {
			ports = ports[1:]
			delete(r.Ports, end)
		}
	}
	return s.EachPort(ports, func(i int) error { return r.readPort(s, ports[i], own) })
}

// readPort reads the tables of p, whose end port has the PortInfo own.
func (r *reader) readPort(s *smp.Sender, p *smp.Port, own smp.PortInfo) error {
	r.Ports[p] = nil
	info := own
	if !p.IsEndPort() {
		if err := s.Get(ibmad.Modifier(p.Num), &info); err != nil {
			return err
		}
		info.Capabilities = own.Capabilities
	}
	if info.State == smp.StateDown {
		delete(r.Ports, p)
		return nil
	}
	t, err := readTables(s, p, &info, 0, inputs(p))
	if err == nil {
		r.Ports[p] = r.pool.share(t)
	}
	return err
}

// readTables reads a port's arbitration tables, and the SL2VL tables of n input ports from first on.
func readTables(s *smp.Sender, p *smp.Port, info *smp.PortInfo, first, n int) (*Tables, error) {
	t, err := blankTables(info)
	if err != nil {
		return nil, err
	}
	t.HighLimit = info.VLHighLimit
	parts := slices.DeleteFunc(slices.Clone(arbitrationParts[:]), func(part smp.VLArbPart) bool {
		return len(t.entries(part)) == 0
	})
	byInput := make([]Mapping, n*len(t.SL2VL))
	var block smp.VLArbBlock
	var table smp.SL2VLTable
	err = s.Send(len(byInput)+len(parts), func(i int) smp.Request {
		if i < len(byInput) {
			return smp.Request{Modifier: mappingModifier(p, first+i), Reply: &table}
		}
		return smp.Request{Modifier: arbitrationModifier(p, parts[i-len(byInput)]), Reply: &block}
	}, func(i int, err error) error {
		if i < len(byInput) {
			byInput[i] = table.VLs
		} else {
			copy(t.entries(parts[i-len(byInput)]), plain(block))
		}
		return err
	})
	if len(byInput) > 0 {
		t.SL2VL = compact(byInput)
	}
	return &t, err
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

// switchPort returns the number by which a modifier names p. Only a switch uses it.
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

// ReadHop fetches only what [Tables.Lane] needs for packets that come in by one port and
// leave by out: one SL2VL table and the arbitration tables, which is three SMPs on most
// devices. The tables that it returns hold for no other input port.
//
// It trusts the address, and takes the high limit and the sizes from the PortInfo of out
// and of its end port. So out must come from a discovery or from [smp.ReadPort].
func ReadHop(
	ctx context.Context, client *ibmad.Client, to smp.Address, in ibmad.PortNum, out *smp.Port,
) (t *Tables, _ error) {
	if out == nil || out.Node == nil || out.EndPort() == nil {
		return nil, errors.New("a hop needs its output port")
	}
	info := out.Info
	info.Capabilities = out.EndPort().Info.Capabilities
	if out.Node.Type != smp.Switch {
		in = 0
	}
	visit := smp.NewVisit(client, nil, []*smp.Port{out.EndPort()})
	visit.Device(0).Address = to
	err := visit.Pipe(ctx, func(s *smp.Sender) (err error) {
		t, err = readTables(s, out, &info, int(in), 1)
		return err
	})
	if err = cmp.Or(err, visit.Device(0).Err()); err != nil {
		return nil, out.Errorf("read QoS tables: %w", err)
	}
	return t, nil
}
