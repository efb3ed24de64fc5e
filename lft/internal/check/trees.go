package check

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Tree is the entries and the members of one multicast LID.
type Tree struct {
	MLID     ibmad.LID
	Branches []Branch
	Members  []Member
	SLs      uint16 // a bit for each SL of its groups; none if they are not known
}

// Branch is one switch's entry. It copies a packet to all these ports but the one
// by which the packet came in.
type Branch struct {
	Switch int32
	Ports  []ibmad.PortNum // in rising order
}

// Member is an end port that sends to a group.
type Member struct {
	Port     *smp.Port
	Receives bool
}

// TreeFault is the raw form of an lft.TreeFault. Its Port is nil if there is no fault.
type TreeFault struct {
	Source, Port *smp.Port
	Members      int
}

// TreeFindings has the first fault of each kind.
type TreeFindings struct{ Loop, Duplicate, Unreached TreeFault }

// TreeChecker checks one multicast tree after another.
type TreeChecker struct {
	g      *graph.Graph
	unread []bool // by switch
	vls    func(in, out *smp.Port) (smp.SL2VLTable, bool)

	waits, unicast *Waits
	unknown        []*smp.NodeError
	hasUnknown     map[*smp.Node]bool

	entries [][]ibmad.PortNum // by switch, for the tree at hand

	// Each walk has a number, and marks what it meets with that.
	walk     int32
	switches []int32
	ports    []int32 // by port: a packet has left by it
	onPath   []bool  // by port: it is on the path of the packet at hand
	channels []int32

	source   *smp.Port
	found    TreeFindings
	twoWay   bool // each link of the walk is in the entries at both its ends
	complete bool // the walk met no switch whose table is not known
}

// NewTreeChecker returns a checker that adds the waits of multicast to those of
// unicast. vls is nil if all traffic shares one VL.
func NewTreeChecker(
	g *graph.Graph, unread []bool, waits *Waits, vls func(in, out *smp.Port) (smp.SL2VLTable, bool),
) *TreeChecker {
	unicast := *waits
	unicast.at, unicast.bits = slices.Clone(waits.at), slices.Clone(waits.bits)
	return &TreeChecker{
		g: g, unread: unread, vls: vls, waits: waits, unicast: &unicast, hasUnknown: map[*smp.Node]bool{},
		entries: make([][]ibmad.PortNum, len(g.Switches)), switches: make([]int32, len(g.Switches)),
		ports: make([]int32, len(g.Peer)), onPath: make([]bool, len(g.Peer)), channels: make([]int32, len(waits.at)),
	}
}

// Check follows a packet from each member. In a sound tree one packet shows where all
// others go, so the cost is the size of the entries.
func (c *TreeChecker) Check(t Tree) TreeFindings {
	for _, b := range t.Branches {
		c.entries[b.Switch] = b.Ports
	}
	c.found = TreeFindings{}
	c.checkDelivery(t)
	c.addWaits(t)
	for _, b := range t.Branches {
		c.entries[b.Switch] = nil
	}
	return c.found
}

func (c *TreeChecker) checkDelivery(t Tree) {
	homes, exits := make([]int32, len(t.Members)), make([]ibmad.PortNum, len(t.Members))
	for i, m := range t.Members {
		homes[i], exits[i] = c.g.Entrance(m.Port)
	}
	settled := make([]bool, len(t.Members)) // its packets go where another's went
	for i, sender := range t.Members {
		if settled[i] || homes[i] == graph.NoSwitch {
			continue
		}
		c.walk++
		c.source, c.twoWay, c.complete = sender.Port, true, true
		c.spread(t.MLID, homes[i], exits[i])
		// If the sender is left out of the tree, only another member's packet shows that.
		isHeard := !sender.Receives || slices.Contains(c.entries[homes[i]], exits[i]) || c.found.Unreached.Port != nil
		var missed TreeFault
		for j, m := range t.Members {
			near := homes[j] != graph.NoSwitch && c.switches[homes[j]] == c.walk
			if m.Receives && j != i && (!near || c.ports[c.g.Switches[homes[j]].First+int32(exits[j])] != c.walk) {
				missed = TreeFault{sender.Port, m.Port, missed.Members + 1}
			}
			settled[j] = settled[j] || near && isHeard && (c.twoWay || homes[j] == homes[i])
		}
		if c.complete && c.found.Unreached.Port == nil {
			c.found.Unreached = missed
		}
	}
}

// spread copies a packet through a switch that it enters by a port, and on from there.
func (c *TreeChecker) spread(mlid ibmad.LID, sw int32, in ibmad.PortNum) {
	v := &c.g.Switches[sw]
	c.switches[sw] = c.walk
	if c.unread[sw] {
		c.complete = false
		c.addUnknown(v.Node.Port(0), "its multicast table is not known, and the tree of MLID %v leads there", mlid)
	}
	for _, num := range c.entries[sw] {
		if num == in || int32(num) >= v.Ports {
			continue
		}
		port, out := v.First+int32(num), v.Node.Port(num)
		next, again := c.g.Peer[port], c.ports[port] == c.walk
		c.ports[port] = c.walk
		switch {
		case next == graph.NoSwitch:
		case c.onPath[port]:
			c.note(&c.found.Loop, out)
			c.found.Duplicate = TreeFault{} // the loop is the cause
		case !again:
			if c.switches[next] == c.walk && c.found.Loop.Port == nil {
				c.note(&c.found.Duplicate, out)
			}
			c.twoWay = c.twoWay && slices.Contains(c.entries[next], out.Peer.Num)
			c.onPath[port] = true
			c.spread(mlid, next, out.Peer.Num)
			c.onPath[port] = false
		}
	}
}

func (c *TreeChecker) note(fault *TreeFault, at *smp.Port) {
	if fault.Port == nil {
		*fault = TreeFault{Source: c.source, Port: at}
	}
}

func (c *TreeChecker) addUnknown(at *smp.Port, format string, args ...any) {
	if !c.hasUnknown[at.Node] {
		c.hasUnknown[at.Node], c.unknown = true, append(c.unknown, at.Errorf(format, args...))
	}
}

// Unknown returns the first thing that was not known at each node.
func (c *TreeChecker) Unknown() []*smp.NodeError { return c.unknown }

// addWaits follows the packets of all members at once, along each channel once.
func (c *TreeChecker) addWaits(t Tree) {
	sls := t.SLs
	if c.vls == nil {
		sls = 1
	} else if sls == 0 && len(t.Branches) > 1 {
		c.addUnknown(c.g.Switches[t.Branches[0].Switch].Node.Port(0),
			"the SL of MLID %v is not known, so its credit loops are not judged", t.MLID)
	}
	for sl := range ibmad.SL(ibmad.NumSLs) {
		if sls&(1<<sl) == 0 {
			continue
		}
		c.walk++
		for _, m := range t.Members {
			if sw, in := c.g.Entrance(m.Port); sw != graph.NoSwitch {
				c.waitFor(sl, sw, in, -1)
			}
		}
	}
}

// waitFor records that the channel by which a packet enters a switch waits for each
// channel by which its copies leave for other switches. channel is -1 for a packet from
// a member.
func (c *TreeChecker) waitFor(sl ibmad.SL, sw int32, in ibmad.PortNum, channel int32) {
	v, shift := &c.g.Switches[sw], c.waits.shift
	for _, num := range c.entries[sw] {
		next := c.g.Next(sw, num)
		if num == in || next == graph.NoSwitch {
			continue
		}
		out := v.Node.Port(num)
		vl, ok := c.vlOf(sl, v.Node.Port(in), out)
		if !ok {
			continue
		}
		local := int32(num)<<shift | int32(vl)
		if channel >= 0 {
			c.waits.Add(channel, local)
		}
		if onward := v.First<<shift + local; c.channels[onward] != c.walk {
			c.channels[onward] = c.walk
			c.waitFor(sl, next, out.Peer.Num, onward)
		}
	}
}

// vlOf reports false if the SL is dropped, or its VL is not known.
func (c *TreeChecker) vlOf(sl ibmad.SL, in, out *smp.Port) (ibmad.VL, bool) {
	if c.vls == nil {
		return 0, true
	}
	table, ok := c.vls(in, out)
	if !ok {
		c.addUnknown(out, "the SL2VL table for packets from port %d is not known", in.Num)
	}
	return table.VLs[sl], ok && table.VLs[sl] < ibmad.VL15
}

// CreditLoops returns the loops that have a wait which only multicast makes.
func (c *TreeChecker) CreditLoops() [][]Channel {
	return slices.DeleteFunc(c.waits.Loops(), func(loop []Channel) bool {
		for i, channel := range loop {
			if !c.unicast.has(channel, loop[(i+1)%len(loop)]) {
				return false
			}
		}
		return true
	})
}

// has reports whether a channel waits for another, which is of the switch that it leads to.
func (w *Waits) has(channel, next Channel) bool {
	local := func(c Channel) int32 { return int32(c.Port.Num)<<w.shift | int32(c.VL) }
	at := w.at[w.g.Switches[w.g.SwitchOf(channel.Port)].First<<w.shift+local(channel)]
	return w.bits[at+local(next)>>6]&(1<<(local(next)&63)) != 0
}
