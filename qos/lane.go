package qos

import (
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// Lane is what one SL gets on its way out of one port.
type Lane struct {
	SL ibmad.SL `json:"sl"`
	VL ibmad.VL `json:"vl"`

	// High and Low are the sums of the VL's weights in the two arbitration tables.
	High int `json:"high_weight"`
	Low  int `json:"low_weight"`
	// Share is the VL's share of a saturated link, from 0 to 1: see [Tables.Shares].
	Share float64 `json:"share"`

	// Fault is [Dropped], [Starved], [Preempted] or empty. A port with no weight at all
	// has never been given tables, so it has neither a share nor a fault of arbitration.
	Fault Kind `json:"fault,omitempty"`
}

// String returns a form such as "VL 1, weight 192 (high), 75%".
func (l Lane) String() string {
	text := fmt.Sprintf("VL %d", l.VL)
	switch {
	case l.Fault == Dropped || l.Fault == Starved:
		return fmt.Sprintf("%s, %s", text, l.Fault)
	case l.High > 0 && l.Low > 0:
		text += fmt.Sprintf(", weight %d (high) and %d (low)", l.High, l.Low)
	case l.High > 0:
		text += fmt.Sprintf(", weight %d (high)", l.High)
	case l.Low > 0:
		text += fmt.Sprintf(", weight %d", l.Low)
	default:
		return text
	}
	if l.Fault != "" {
		return fmt.Sprintf("%s, %s", text, l.Fault)
	}
	return text + ", " + percent(l.Share)
}

// Lane returns what an SL gets if its packets came in by the given port, which only
// matters on a switch. A port drops what it maps to VL 15, or to a VL that it lacks.
// One that cannot map SLs sends them all on VL 0.
func (t *Tables) Lane(in ibmad.PortNum, sl ibmad.SL) Lane {
	var m Mapping
	if len(t.SL2VL) > 0 {
		m = t.mapping(int(in))
	}
	lane := Lane{SL: sl, VL: ibmad.VL15}
	if int(sl) < len(m) {
		lane.VL = m[sl]
	}
	if int(lane.VL) >= t.VLs.VLs() {
		lane.Fault = Dropped
		return lane
	}
	lane.High, lane.Low, lane.Share = t.High.weight(lane.VL), t.Low.weight(lane.VL), t.Shares()[lane.VL]
	switch {
	case t.weighted() && t.starved(m).Has(sl):
		lane.Fault = Starved
	case t.preempted(m, AllSLs).Has(sl):
		lane.Fault = Preempted
	}
	return lane
}

// weighted reports whether any VL has a weight. A device that carries traffic with no
// weights has never been given tables, so its tables do not show how it arbitrates.
func (t *Tables) weighted() bool {
	return slices.ContainsFunc(slices.Concat(t.High, t.Low), func(e smp.VLArbEntry) bool { return e.Weight > 0 })
}

// LaneUse is the ports at which an SL gets the same lane.
type LaneUse struct {
	Lane
	Ports []*smp.Port // in the order of the subnet
}

// Lanes returns each different lane that the given SLs get on the subnet's cables, by
// SL. Those with a Fault are what is wrong for these SLs. An SL counts as [Preempted]
// only if another of them is in the high table. Ports that were not read are left out.
func (s *State) Lanes(sls SLSet) []LaneUse {
	if s == nil || s.Subnet == nil {
		return nil
	}
	var uses []LaneUse
	index, byTables := map[Lane]int{}, map[*Tables][]Lane{}
	for port := range s.Subnet.Ports() {
		t := s.Ports[port]
		if t == nil || port.Peer == nil {
			continue
		}
		var lanes []Lane
		if len(t.SL2VL) > 1 {
			lanes = t.lanes(cabledInputs(port), sls)
		} else if lanes = byTables[t]; lanes == nil {
			lanes = t.lanes([]ibmad.PortNum{0}, sls)
			byTables[t] = lanes
		}
		for _, lane := range lanes {
			if _, known := index[lane]; !known {
				index[lane], uses = len(uses), append(uses, LaneUse{Lane: lane})
			}
			uses[index[lane]].Ports = append(uses[index[lane]].Ports, port)
		}
	}
	slices.SortStableFunc(uses, func(a, b LaneUse) int { return int(a.SL) - int(b.SL) })
	return uses
}

// cabledInputs returns the ports by which data can come in that leaves by out.
func cabledInputs(out *smp.Port) (inputs []ibmad.PortNum) {
	for in := range out.Node.Ports() {
		if in.Peer != nil && in != out {
			inputs = append(inputs, in.Num)
		}
	}
	return inputs
}

// lanes returns the different lanes that some SLs get from some input ports.
func (t *Tables) lanes(inputs []ibmad.PortNum, sls SLSet) (lanes []Lane) {
	mappingOf := func(in ibmad.PortNum) Mapping {
		table, _ := t.Table(in)
		return table.VLs
	}
	for _, same := range lists.Group(inputs, mappingOf) {
		for sl := range sls.All() {
			lane := t.Lane(same[0], sl)
			if lane.Fault == Preempted && !t.preempted(mappingOf(same[0]), sls).Has(sl) {
				lane.Fault = ""
			}
			if !slices.Contains(lanes, lane) {
				lanes = append(lanes, lane)
			}
		}
	}
	return lanes
}
