package smp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
)

// Membership is how a port belongs to a partition (IBA 10.9.1). Two ports of a
// partition can talk unless both are only limited members.
type Membership uint8

// The memberships.
const (
	NotMember Membership = iota
	LimitedMember
	FullMember
	BothMember // the port has the limited and the full key
)

// String returns "none", or the word of partitions.conf: "limited", "full" or "both".
func (m Membership) String() string {
	if m > BothMember {
		return fmt.Sprintf("membership %d", uint8(m))
	}
	return [...]string{"none", "limited", "full", "both"}[m]
}

// MarshalText returns the same text as [Membership.String].
func (m Membership) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// PKeyTable is the partitions of one port.
type PKeyTable struct {
	// Keys has the entries in their places. One whose partition is 0 is empty.
	Keys []ibmad.PKey

	// A switch port that enforces partitions drops the packets that match none of its
	// keys: those that come in, those that go out, or both.
	Inbound, Outbound bool
	// CanEnforce is true for a port of a switch that reports that it can enforce
	// partitions.
	CanEnforce bool
}

// Memberships returns the partitions in the table, by their keys without the top bit.
func (t PKeyTable) Memberships() map[ibmad.PKey]Membership {
	all := map[ibmad.PKey]Membership{}
	for _, key := range t.Keys {
		switch {
		case key.Partition() == 0:
		case key.IsFullMember():
			all[key.Partition()] |= FullMember
		default:
			all[key.Partition()] |= LimitedMember
		}
	}
	return all
}

// PKeyTables has the P_Key tables of a subnet's ports. Its keys are the ports of the
// subnet that was read: for a port of any other, use [PKeyTables.Of]. A port that is not in
// it was not read. The table of a switch that cannot enforce partitions has no keys.
type PKeyTables map[*Port]PKeyTable

// ReadPKeyTables reads the table of each end port, and of each switch port that has a
// link. If some could not be read, the rest come with a [*PartialError].
func ReadPKeyTables(ctx context.Context, client *ibmad.Client, subnet *Subnet) (PKeyTables, error) {
	const op = "read the P_Key tables"

	if subnet == nil {
		return nil, ErrNoSubnet
	}
	ends := slices.Collect(subnet.EndPorts())
	visit, tables := NewVisit(client, subnet, ends), make(PKeyTables, len(ends))
	var mu sync.Mutex
	keep := func(port *Port, table PKeyTable) {
		mu.Lock()
		defer mu.Unlock()
		tables[port] = table
	}
	err := visit.Each(ctx, func(ctx context.Context, d *Device) error { return readDevicePKeys(ctx, client, d, keep) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return tables, Partial(op, visit.Holes())
}

func readDevicePKeys(ctx context.Context, client *ibmad.Client, d *Device, keep func(*Port, PKeyTable)) error {
	if err := d.Verify(ctx); err != nil {
		return err
	}
	node, ports := d.End.Node, []*Port{d.End}
	for p := range node.Ports() {
		if !p.IsEndPort() && p.Peer != nil {
			ports = append(ports, p)
		}
	}
	// A topology file gives neither the sizes nor which ports enforce.
	described := node.PartitionCap != 0
	endSize, sw := int(node.PartitionCap), node.Switch
	var err error
	if !described {
		endSize, err = PKeyTableSize(ctx, client, d.Address, d.End.Num)
	}
	if !described && err == nil && len(ports) > 1 {
		sw, err = Get[SwitchInfo](ctx, client, d.Address, 0)
	}
	if err != nil {
		return err
	}

	return d.EachPort(ctx, ports, func(i int) (err error) {
		var table PKeyTable
		port, size := ports[i], endSize
		if !port.IsEndPort() {
			info := port.Info
			if !described {
				info, err = Get[PortInfo](ctx, client, d.Address, port.Num)
			}
			size, table.CanEnforce = int(sw.PartitionEnforcementCap), sw.InboundEnforcementCap || sw.OutboundEnforcementCap
			table.Inbound, table.Outbound = info.PartitionEnforcementInbound, info.PartitionEnforcementOutbound
		}
		if err == nil {
			table.Keys, err = ReadPKeys(ctx, client, d.Address, port.Num, size)
		}
		if err == nil {
			keep(port, table)
		}
		return err
	})
}

// Partition is the end ports that have one key.
type Partition struct {
	PKey    ibmad.PKey // without the top bit
	Members []Member   // in the order of their port GUIDs
}

// Member is one end port of a [Partition].
type Member struct {
	Port       *Port
	Membership Membership
}

// Partitions says who is in each partition, in the order of their keys.
func (t PKeyTables) Partitions() []Partition {
	members := map[ibmad.PKey][]Member{}
	for _, port := range t.Ports() {
		if port.IsEndPort() && port.FirstPlane() == port {
			for key, membership := range t[port].Memberships() {
				members[key] = append(members[key], Member{port, membership})
			}
		}
	}
	var partitions []Partition
	for _, key := range slices.Sorted(maps.Keys(members)) {
		partitions = append(partitions, Partition{key, members[key]})
	}
	return partitions
}

// Ports returns the ports that have a table, in the order of their GUIDs and numbers.
func (t PKeyTables) Ports() []*Port {
	ports := slices.DeleteFunc(slices.Collect(maps.Keys(t)), func(p *Port) bool { return p == nil || p.Node == nil })
	slices.SortFunc(ports, func(a, b *Port) int { return cmp.Or(cmp.Compare(a.GUID, b.GUID), cmp.Compare(a.Num, b.Num)) })
	return ports
}

// Of returns the table of a port of any discovery, and false if it was not read.
func (t PKeyTables) Of(port *Port) (PKeyTable, bool) {
	port, ok := t.own(port)
	return t[port], ok
}

// own returns the map's key for a port of any discovery. If there is none, it returns
// the given port and false.
func (t PKeyTables) own(port *Port) (*Port, bool) {
	if _, ok := t[port]; ok || port == nil {
		return port, ok
	}
	for known := range t {
		if known.ID() == port.ID() {
			return known, true
		}
	}
	return port, false
}

// Shared returns, in order, the partitions in which two end ports can talk both ways.
// With none, they cannot. One of them must be a full member, and the switch ports that
// they are cabled to must let the packets pass. Links between switches do not
// count: OpenSM enforces nothing there. It is an error if a table that matters was not read.
// The ports may be of any discovery.
func (t PKeyTables) Shared(a, b *Port) ([]ibmad.PKey, error) {
	one, err := t.side(a)
	if err != nil {
		return nil, err
	}
	other, err := t.side(b)
	if err != nil {
		return nil, err
	}
	var shared []ibmad.PKey
	for key := range one.own {
		if one.reaches(other, key) && other.reaches(one, key) {
			shared = append(shared, key)
		}
	}
	slices.Sort(shared)
	return shared, nil
}

// pkeySide is the keys of an end port, and those that its switch port checks against.
type pkeySide struct {
	own     map[ibmad.PKey]Membership
	in, out map[ibmad.PKey]Membership // nil if nothing is checked
}

func (t PKeyTables) side(port *Port) (pkeySide, error) {
	if port == nil || port.Node == nil {
		return pkeySide{}, errors.New("there is no port")
	}
	port, ok := t.own(port.EndPort())
	if !ok {
		return pkeySide{}, port.Errorf("its P_Key table was not read")
	}
	side := pkeySide{own: t[port].Memberships()}
	if port.Peer == nil || port.Peer.IsEndPort() {
		return side, nil
	}
	gate, ok := t[port.Peer]
	if !ok {
		return pkeySide{}, port.Peer.Errorf("its P_Key table was not read")
	}
	if gate.Inbound {
		side.in = gate.Memberships()
	}
	if gate.Outbound {
		side.out = gate.Memberships()
	}
	return side, nil
}

// reaches reports whether a packet in this partition gets from s to the other side.
func (s pkeySide) reaches(to pkeySide, key ibmad.PKey) bool {
	matches := func(sent, held Membership) bool { return held != NotMember && (sent|held)&FullMember != 0 }
	for _, sent := range [...]Membership{LimitedMember, FullMember} {
		// On the way in a switch keeps a host from claiming more than its key: a limited
		// entry passes only limited packets.
		enters := s.in == nil || s.in[key]&(sent|FullMember) != 0
		leaves := to.out == nil || matches(sent, to.out[key])
		if s.own[key]&sent != 0 && enters && leaves && matches(sent, to.own[key]) {
			return true
		}
	}
	return false
}
