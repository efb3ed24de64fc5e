package dump

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// PartitionDifferenceKind is a way in which a fabric can differ from a [PartitionConf].
type PartitionDifferenceKind string

// The kinds of difference.
const (
	// WrongMembership is a port, or the switch port of its cable, that lacks a key, has
	// one too many, or has it with the other membership.
	WrongMembership PartitionDifferenceKind = "membership"
	// WrongFirstKey is an end port whose table does not start with PKey. Programs that
	// name no partition use the first.
	WrongFirstKey PartitionDifferenceKind = "first-key"
	// NotEnforced is a switch port that could check the keys of the host on its cable,
	// and checks none.
	NotEnforced PartitionDifferenceKind = "not-enforced"
	// EnforcedBetweenSwitches is a switch port that checks the keys of another switch's packets.
	EnforcedBetweenSwitches PartitionDifferenceKind = "enforced-between-switches"
	// UnknownPort is a GUID of the file that is no end port of the subnet.
	UnknownPort PartitionDifferenceKind = "unknown-port"
)

// PartitionDifference is one way in which one port differs from a [PartitionConf].
type PartitionDifference struct {
	Kind PartitionDifferenceKind
	// Port is nil for an UnknownPort, unless GUID is that of its node, given by mistake.
	Port *smp.Port
	GUID ibmad.GUID

	PKey      ibmad.PKey // zero for the kinds about enforcement
	Name      string     // the partition's, if the file has one
	Want, Got smp.Membership
	Line      int // the line of the file that sets Want, or 0 if there is none
}

// String names the port, and says what it has and what the file wants.
func (d PartitionDifference) String() string {
	partition := "partition " + d.PKey.String()
	if d.Name != "" {
		partition += fmt.Sprintf(" %q", d.Name)
	}
	var text string
	switch d.Kind {
	case WrongMembership:
		text = fmt.Sprintf("%v: its membership of %s is %v, and should be %v", d.Port, partition, d.Got, d.Want)
	case WrongFirstKey:
		text = fmt.Sprintf("%v: its P_Key table should start with %s", d.Port, partition)
	case NotEnforced:
		text = fmt.Sprintf("%v: it does not enforce partitions", d.Port)
	case EnforcedBetweenSwitches:
		text = fmt.Sprintf("%v: it enforces partitions on a link between switches", d.Port)
	default:
		text = fmt.Sprintf("%v of %s is not a port of the subnet", d.GUID, partition)
		if d.Port != nil {
			text += fmt.Sprintf(", but a node: %v has the port GUID %v", d.Port, d.Port.GUID)
		}
	}
	if d.Line != 0 {
		text += fmt.Sprintf(" (line %d)", d.Line)
	}
	return text
}

// Compare returns where the tables differ from what OpenSM programs from the file: the
// file's unknown ports first, and then port by port. Ports that were not read are left
// out. Where the file says both, full membership is accepted, since OpenSM writes both
// keys only with allow_both_pkeys.
//
// It fails if it cannot tell the manager's port: see [PartitionConf.Manager].
func (c *PartitionConf) Compare(subnet *smp.Subnet, tables smp.PKeyTables) ([]PartitionDifference, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	} else if c == nil {
		return nil, errors.New("there is no partitions.conf to compare with")
	}
	w := c.wanted(subnet)
	if len(w.ports) > 0 && c.ManagerIn(subnet) == nil {
		return nil, errors.New("compare the partitions: the subnet does not show which of its ports is the manager's")
	}
	ports := tables.Ports()
	if len(ports) > 0 && !slices.ContainsFunc(ports, func(p *smp.Port) bool { return w.ports[p.GUID] != nil }) {
		return nil, errors.New("compare the partitions: none of the P_Key tables is of a port of this subnet")
	}
	for _, port := range ports {
		w.compare(port, tables[port])
	}
	for i := range w.differences {
		w.differences[i].Name = w.names[w.differences[i].PKey]
	}
	return w.differences, nil
}

// wantedKeys is the keys that a file gives the end ports of a subnet.
type wantedKeys struct {
	ports       map[ibmad.GUID]*wantedPort
	names       map[ibmad.PKey]string
	differences []PartitionDifference
}

type wantedPort struct {
	kind  smp.NodeType
	keys  map[ibmad.PKey]wantedKey
	first ibmad.PKey
}

type wantedKey struct {
	membership smp.Membership
	line       int
}

func (p *wantedPort) add(d *PartitionDefinition, m *PartitionMember) {
	key := d.PKey.Partition()
	p.keys[key] = wantedKey{m.Membership, m.Line}
	if d.Index0 {
		p.first = key
	} else if p.first == key {
		p.first = defaultPartition
	}
}

// mayStartWith allows an empty entry in place of a limited default key, which is what
// OpenSM writes under allow_both_pkeys.
func (p *wantedPort) mayStartWith(key ibmad.PKey) bool {
	return key == p.first || key == 0 && p.first == defaultPartition && p.keys[p.first].membership == smp.LimitedMember
}

func (c *PartitionConf) wanted(subnet *smp.Subnet) *wantedKeys {
	w := &wantedKeys{ports: map[ibmad.GUID]*wantedPort{}, names: map[ibmad.PKey]string{defaultPartition: "Default"}}
	for port := range subnet.EndPorts() {
		keys := map[ibmad.PKey]wantedKey{defaultPartition: {membership: smp.LimitedMember}}
		w.ports[port.GUID] = &wantedPort{kind: port.Node.Type, keys: keys, first: defaultPartition}
	}
	manager := &wantedPort{keys: map[ibmad.PKey]wantedKey{}} // stands in for one that is not known
	if port := c.ManagerIn(subnet); port != nil {
		manager = w.ports[port.GUID]
	}
	manager.keys[defaultPartition] = wantedKey{membership: smp.FullMember}
	for i := range c.Definitions {
		d := &c.Definitions[i]
		if _, named := w.names[d.PKey]; !named {
			w.names[d.PKey] = d.Name
		}
		for j := range d.Members {
			switch m := &d.Members[j]; {
			case m.Set == ManagerPort:
				manager.add(d, m)
			case m.Set != "":
				w.addSet(d, m)
			case w.ports[m.GUID] != nil:
				w.ports[m.GUID].add(d, m)
			default:
				w.differences = append(w.differences, PartitionDifference{
					Kind: UnknownPort, Port: firstPortOf(subnet.NodeByGUID(m.GUID)), GUID: m.GUID,
					PKey: d.PKey, Want: m.Membership, Line: m.Line,
				})
			}
		}
	}
	return w
}

func firstPortOf(node *smp.Node) *smp.Port {
	if node != nil {
		for port := range node.Ports() {
			return port
		}
	}
	return nil
}

func (w *wantedKeys) addSet(d *PartitionDefinition, m *PartitionMember) {
	kind, ofOneKind := map[PortSet]smp.NodeType{AllCAs: smp.CA, AllSwitches: smp.Switch, AllRouters: smp.Router}[m.Set]
	for _, port := range w.ports {
		if m.Set == AllPorts || ofOneKind && port.kind == kind {
			port.add(d, m)
		}
	}
}

func (w *wantedKeys) report(port *smp.Port, d PartitionDifference) {
	d.Port, d.GUID = port, port.GUID
	w.differences = append(w.differences, d)
}

func (w *wantedKeys) compare(port *smp.Port, table smp.PKeyTable) {
	enforces, caps := table.Inbound || table.Outbound, port.Node.Switch
	switch {
	case port.IsEndPort():
		want := w.ports[port.GUID]
		if w.compareKeys(port, table, want) && len(table.Keys) > 0 && !want.mayStartWith(table.Keys[0].Partition()) {
			w.report(port, PartitionDifference{Kind: WrongFirstKey, PKey: want.first, Line: want.keys[want.first].line})
		}
	case port.Peer == nil || len(table.Keys) == 0:
	case port.Peer.Node.Type == smp.Switch:
		if enforces {
			w.report(port, PartitionDifference{Kind: EnforcedBetweenSwitches})
		}
	case !enforces && (table.CanEnforce || caps.InboundEnforcementCap || caps.OutboundEnforcementCap):
		w.report(port, PartitionDifference{Kind: NotEnforced}) // OpenSM then leaves its keys alone
	default:
		w.compareKeys(port, table, w.ports[port.Peer.GUID])
	}
}

// compareKeys reports whether the table has just the keys that are wanted.
func (w *wantedKeys) compareKeys(port *smp.Port, table smp.PKeyTable, want *wantedPort) bool {
	if want == nil { // of another subnet
		return false
	}
	got := table.Memberships()
	for key := range want.keys {
		got[key] |= smp.NotMember
	}
	maps.DeleteFunc(got, func(key ibmad.PKey, m smp.Membership) bool {
		wanted := want.keys[key].membership
		return m == wanted || m == smp.FullMember && wanted == smp.BothMember
	})
	for _, key := range slices.Sorted(maps.Keys(got)) {
		wanted := want.keys[key]
		w.report(port, PartitionDifference{
			Kind: WrongMembership, PKey: key, Want: wanted.membership, Got: got[key], Line: wanted.line,
		})
	}
	return len(got) == 0
}
