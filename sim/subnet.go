package sim

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// Subnet is a running subnet: devices that answer MADs, and a subnet manager that
// has set them up. It is safe for concurrent use, starts no goroutine, and needs
// no closing.
//
// Its methods take nodes and ports of its [Subnet.Topology], or of any subnet that
// has the same GUIDs, such as one that was discovered from it. They panic on others.
// The zero Subnet has no nodes, and its transports give [smp.ErrNoSubnet].
type Subnet struct {
	topology *smp.Subnet
	nodes    []*node
	bySpec   map[*smp.Node]*node
	hooking  sync.Mutex // held while hooks run

	mu           sync.Mutex
	hooks        []*Hook
	sm           *port // nil unless the built-in subnet manager runs
	smStarted    time.Time
	otherSMs     map[*port]smp.SMState
	quirks       Quirks
	pmKeys       smp.Keys
	sls          map[ibmad.LID]ibmad.SL
	responseTime time.Duration
	programs     map[*port][]*program // nil where one has gone
	lastTID      ibmad.TID            // of a trap or Report
	index        *index               // nil after a change to LIDs, links or who is alive
	routing      routing
	sa           administrator
}

// node is the state of one device.
type node struct {
	spec        *smp.Node
	ports       []port // by number; only a switch uses port 0
	description smp.Description
	dead        bool
	switchInfo  *smp.SwitchInfo // nil unless it is a switch
	busyUntil   time.Time

	pma pma.Capabilities

	lft, smLFT lft.Table // the switch's table, and the subnet manager's copy
	lftWritten bool      // until then the two share their memory
	mft        map[ibmad.Modifier]smp.MFTBlock

	states map[reflect.Type]any // see stateOf
}

// port is the state of one port. Most ports of a large subnet never change, so it
// points into the topology until it does.
type port struct {
	node     *node
	spec     *smp.Port
	peer     *port
	info     *smp.PortInfo // read-only: see edit
	tables   *portTables   // nil while they are the defaults
	counters *portCounters // nil while they are all 0

	// These are island numbers of an end port. Two ports have the same cabled
	// number if links that are up join them, and the same live number if such
	// links join them through live switches.
	cabled, live int32
	managed      bool // as the SA's subscribers last heard

	// These repeat what spec and info say, so that following a route stays in the cache.
	num ibmad.PortNum
	up  bool // both ends of the cable are up
}

// New starts a simulation of a subnet, which may come from [FatTree], from a file
// or from a real fabric. To give a device other capabilities, edit its
// [smp.Port.Info] or [smp.Node.Switch] first. What is missing there gets the values
// of a modern device. New does not change the subnet, but keeps it, so you must not
// change it afterwards.
//
// The subnet manager runs on the port that says so, or else on the Origin. If that
// has no LID there is none, and only directed routes work.
func New(topology *smp.Subnet) *Subnet {
	if topology == nil {
		return new(Subnet)
	}
	s := &Subnet{
		topology: topology, bySpec: make(map[*smp.Node]*node, len(topology.Nodes)),
		programs: map[*port][]*program{}, otherSMs: map[*port]smp.SMState{},
		sa:        administrator{members: []sa.MCMemberRecord{broadcastGroup()}, unanswered: map[ibmad.TID]bool{}},
		smStarted: time.Now(),
	}
	for _, spec := range topology.Nodes {
		n := newNode(spec, topology.MaxLID())
		s.nodes, s.bySpec[spec] = append(s.nodes, n), n
	}
	for p := range s.ports {
		if far := p.spec.Peer; far != nil && s.bySpec[far.Node] != nil {
			p.peer = &s.bySpec[far.Node].ports[far.Num]
		}
		p.fillIn()
	}
	for p := range s.ports {
		p.up = p.peer != nil && p.info.PhysState == smp.PhysLinkUp && p.peer.info.PhysState == smp.PhysLinkUp
	}
	if at := s.findSM(); at != nil {
		s.startSM(at)
	}
	return s
}

func newNode(spec *smp.Node, maxLID ibmad.LID) *node {
	n := &node{spec: spec, ports: make([]port, int(spec.NumPorts())+1), description: spec.Description, pma: ModernPMA}
	for i := range n.ports {
		p := spec.Port(ibmad.PortNum(i))
		if p == nil && (i > 0 || spec.Type == smp.Switch) {
			p = &smp.Port{Node: spec, Num: ibmad.PortNum(i), GUID: spec.GUID + ibmad.GUID(i)}
		}
		if p != nil {
			n.ports[i] = port{node: n, num: p.Num, spec: p, info: &p.Info}
		}
	}
	if spec.Type == smp.Switch {
		info := spec.Switch
		if info.LinearFDBCap == 0 {
			info = defaultSwitchInfo()
			info.EnhancedPort0, info.LinearFDBTop = spec.Switch.EnhancedPort0, maxLID
		}
		n.switchInfo, n.pma = &info, ModernPMA|pma.CapAllPortSelect
	}
	return n
}

// origin returns the topology's Origin, or else its first end port with a cable.
func (s *Subnet) origin() (first *port) {
	if s.topology != nil && s.topology.Origin != nil {
		return s.port(s.topology.Origin).end()
	}
	for p := range s.endPorts {
		if p.peer != nil || p.node.isSwitch() {
			return p
		}
		if first == nil {
			first = p
		}
	}
	return first
}

// Topology returns the subnet that was given to [New]. It does not show later changes.
func (s *Subnet) Topology() *smp.Subnet { return s.topology }

// Node returns the first node of the topology with this [smp.Node.Name]. It panics
// if there is none.
func (s *Subnet) Node(name string) *smp.Node {
	hint := ""
	for _, n := range s.nodes {
		if n.spec.Name() == name {
			return n.spec
		}
		if hint == "" && strings.HasPrefix(n.spec.Name(), name) {
			hint = fmt.Sprintf(", but one is named %q", n.spec.Name())
		}
	}
	require(false, "no node is named %q%s", name, hint)
	return nil
}

func (s *Subnet) node(spec *smp.Node) *node {
	require(spec != nil, "the node is nil")
	n := s.bySpec[spec]
	if n == nil && s.topology != nil {
		n = s.bySpec[s.topology.NodeByGUID(spec.GUID)]
	}
	require(n != nil, "%v is not in the subnet", spec)
	return n
}

func (s *Subnet) port(spec *smp.Port) *port {
	require(spec != nil, "the port is nil: the node has no port with that number, or the port has no peer")
	p := s.node(spec.Node).port(uint32(spec.Num))
	require(p != nil, "%v is not in the subnet", spec)
	return p
}

func (s *Subnet) ports(yield func(*port) bool) {
	for _, n := range s.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p.spec != nil && !yield(p) {
				return
			}
		}
	}
}

func (s *Subnet) endPorts(yield func(*port) bool) {
	for _, n := range s.nodes {
		ends := n.ports[1:]
		if n.isSwitch() {
			ends = n.ports[:1]
		}
		for i := range ends {
			if !yield(&ends[i]) {
				return
			}
		}
	}
}

func (n *node) isSwitch() bool { return n.switchInfo != nil }

// port returns nil if the node has no such port.
func (n *node) port(num uint32) *port {
	if num >= uint32(len(n.ports)) || n.ports[num].spec == nil {
		return nil
	}
	return &n.ports[num]
}

// end returns the port that holds p's LID and agents.
func (p *port) end() *port {
	if p.node.isSwitch() {
		return &p.node.ports[0]
	}
	return p
}

// edit returns the port's PortInfo for writing.
func (p *port) edit() *smp.PortInfo {
	if p.info == &p.spec.Info {
		p.info = new(p.spec.Info)
	}
	return p.info
}

// far returns the port at the other end of a link that is up, or nil.
func (p *port) far() *port {
	if !p.up {
		return nil
	}
	return p.peer
}

// owns reports whether lid is one of an end port's.
func (p *port) owns(lid ibmad.LID) bool {
	base := p.info.LID
	return base.IsUnicast() && lid >= base && int(lid-base) < p.info.LMC.Count()
}

// sharesLID reports whether two end ports are the same, or planes of one port.
func (p *port) sharesLID(other *port) bool {
	return p == other ||
		p.node == other.node && !p.node.isSwitch() && other.spec != nil && p.spec.FirstPlane() == other.spec.FirstPlane()
}

// setLID gives an end port, with all its planes, a base LID.
func (p *port) setLID(lid ibmad.LID) {
	for i := range p.node.ports {
		if plane := &p.node.ports[i]; p.sharesLID(plane) {
			plane.edit().LID = lid
		}
	}
}
