package smp

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// hostCabling is how each named host is cabled, in a form that makes hosts easy to
// compare. Rails, and what hosts lack, are both found from it.
type hostCabling struct {
	hosts  []*cabledHost // in the order of their names
	kinds  []*hostKind   // the kind with the most ports in the subnet first
	onLeaf map[*Node][]*hostLayout

	isUnnamed map[*Node]bool // the adapters whose host cannot be told
}

// slot says which of a host's ports is meant, in a way that holds from host to host.
type slot struct {
	device string // see deviceKey
	port   ibmad.PortNum
}

// hostKind is the hosts that have the same slots.
type hostKind struct {
	slots   []slot
	hosts   []*cabledHost
	layouts []*hostLayout
	stems   map[string]int // how many of the hosts have each stem
	rank    int            // its index in hostCabling.kinds
}

// hostLayout is the hosts of one kind that have each slot on the same leaf.
type hostLayout struct {
	kind   *hostKind
	leaves []*Node // by slot
	hosts  []*cabledHost
}

type cabledHost struct {
	Host
	*hostLayout
	ports []*Port // by slot
	stem  string  // the name without its digits, which hosts of one purpose tend to share
}

// maxHostPorts bounds the cost of comparing two hosts. A name that more ports share
// cannot be that of one computer.
const maxHostPorts = 128

func newHostCabling(s *Subnet) *hostCabling {
	hosts, unnamed := s.GroupByHost()
	c := &hostCabling{onLeaf: map[*Node][]*hostLayout{}, isUnnamed: map[*Node]bool{}}
	for _, adapter := range unnamed {
		c.isUnnamed[adapter] = true
	}
	kinds, layouts, leafNumbers := map[string]*hostKind{}, map[string]*hostLayout{}, map[*Node]uint32{}
	var key []byte
	for _, host := range hosts {
		ports, slots := portsOnSwitches(host)
		if len(ports) == 0 || len(ports) > maxHostPorts {
			continue
		}
		key = key[:0]
		for _, slot := range slots {
			key = append(append(key, slot.device...), 0, byte(slot.port))
		}
		kind := kinds[string(key)]
		if kind == nil {
			kind = &hostKind{slots: slots, stems: map[string]int{}}
			kinds[string(key)], c.kinds = kind, append(c.kinds, kind)
		}
		for _, p := range ports {
			if leafNumbers[p.Peer.Node] == 0 {
				leafNumbers[p.Peer.Node] = uint32(len(leafNumbers) + 1)
			}
			key = binary.BigEndian.AppendUint32(key, leafNumbers[p.Peer.Node])
		}
		layout := layouts[string(key)]
		if layout == nil {
			layout = c.addLayout(kind, ports)
			layouts[string(key)] = layout
		}
		h := &cabledHost{host, layout, ports, stemOf(host.Name)}
		c.hosts, kind.hosts, layout.hosts = append(c.hosts, h), append(kind.hosts, h), append(layout.hosts, h)
		kind.stems[h.stem]++
	}
	slices.SortStableFunc(c.kinds, func(a, b *hostKind) int {
		return cmp.Compare(len(b.hosts)*len(b.slots), len(a.hosts)*len(a.slots))
	})
	for rank, kind := range c.kinds {
		kind.rank = rank
	}
	return c
}

func (c *hostCabling) addLayout(kind *hostKind, ports []*Port) *hostLayout {
	layout := &hostLayout{kind: kind}
	for _, p := range ports {
		leaf := p.Peer.Node
		if !slices.Contains(layout.leaves, leaf) {
			c.onLeaf[leaf] = append(c.onLeaf[leaf], layout)
		}
		layout.leaves = append(layout.leaves, leaf)
	}
	kind.layouts = append(kind.layouts, layout)
	return layout
}

func portsOnSwitches(host Host) (ports []*Port, slots []slot) {
	for _, adapter := range host.Adapters {
		device := deviceKey(adapter.DeviceName())
		for p := range adapter.Ports() {
			if p.Peer != nil && p.Peer.onSwitch() {
				ports, slots = append(ports, p), append(slots, slot{device, p.Num})
			}
		}
	}
	return ports, slots
}

// deviceKey is the same for mlx5_0 and HCA-1. Drivers count a host's devices from 0,
// and the start-up script of MLNX_OFED counts the same devices from 1.
func deviceKey(device string) string {
	prefix, number := words.CutNumber(device)
	switch strings.ToLower(prefix) {
	case "mlx5_", "mlx4_":
		return number
	case "hca-":
		if value, err := strconv.Atoi(number); err == nil {
			return strconv.Itoa(value - 1)
		}
	}
	return device
}

func stemOf(name string) string { return words.WithoutDigits(strings.ToLower(name)) }

// includes reports whether k has every slot that another kind has.
func (k *hostKind) includes(other *hostKind) bool {
	return len(k.slots) >= len(other.slots) &&
		!slices.ContainsFunc(other.slots, func(s slot) bool { return !slices.Contains(k.slots, s) })
}

// leafUse is how many hosts of one kind have each slot on one leaf.
type leafUse struct {
	bySlot      []int
	most, total int
}

func (c *hostCabling) useOf(leaf *Node, kind *hostKind) leafUse {
	use := leafUse{bySlot: make([]int, len(kind.slots))}
	for _, layout := range c.onLeaf[leaf] {
		for i := range layout.leaves {
			if layout.kind == kind && layout.leaves[i] == leaf {
				use.bySlot[i] += len(layout.hosts)
				use.most, use.total = max(use.most, use.bySlot[i]), use.total+len(layout.hosts)
			}
		}
	}
	return use
}

// hasNoCommonStem reports whether the names of the hosts, such as serial numbers, say
// nothing of what the hosts are for.
func (k *hostKind) hasNoCommonStem() bool { return 2*len(k.stems) > len(k.hosts) }

// usualNeighbor returns the most usual layout on a host's leaves, of those that among
// accepts. It prefers hosts with names like the host's. It returns nil if there is
// none.
func (c *hostCabling) usualNeighbor(h *cabledHost, among func(*hostLayout) bool) (usual *hostLayout) {
	var best [5]int
	var seen []*hostLayout
	for _, leaf := range h.leaves {
		for _, layout := range c.onLeaf[leaf] {
			if !among(layout) || slices.Contains(seen, layout) {
				continue
			}
			score := [...]int{
				oneIf(h.isNear(layout)), layout.kind.stems[h.stem], oneIf(h.hasSlotAsIn(layout)),
				len(layout.hosts), h.sharedLeaves(layout),
			}
			if seen = append(seen, layout); slices.Compare(score[:], best[:]) > 0 {
				usual, best = layout, score
			}
		}
	}
	return usual
}

// sharedLeaves returns how many slots of l are on leaves of another layout.
func (l *hostLayout) sharedLeaves(other *hostLayout) (shared int) {
	for _, leaf := range l.leaves {
		if slices.Contains(other.leaves, leaf) {
			shared++
		}
	}
	return shared
}

// isNear reports whether most slots of l are on leaves of another layout. A single cable
// to the leaves of other hosts does not make them neighbors.
func (l *hostLayout) isNear(other *hostLayout) bool { return 2*l.sharedLeaves(other) > len(l.leaves) }

// hasSlotAsIn reports whether any slot of l is on the same leaf in another layout.
func (l *hostLayout) hasSlotAsIn(other *hostLayout) bool {
	for i, s := range l.kind.slots {
		if at := slices.Index(other.kind.slots, s); at >= 0 && other.leaves[at] == l.leaves[i] {
			return true
		}
	}
	return false
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
