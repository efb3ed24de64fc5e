package qos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/smp"
)

// assumedEntries is the room in each arbitration table of NVIDIA's adapters and switches.
const assumedEntries = 8

// assumedPort returns the tables of a typical modern port, with OpenSM's defaults.
func (c *Config) assumedPort() *Tables {
	room := Tables{
		VLs:  min(smp.VLs8, cmp.Or(c.Manager.MaxVLs, smp.VLs8)),
		High: make(Arbitration, assumedEntries), Low: make(Arbitration, assumedEntries), SL2VL: make([]Mapping, 1),
	}
	defaults := Defaults()
	return new(defaults.fit(&room))
}

// AssumeState stands in for [Read] where there is only a topology, which holds no
// tables. Each port with a cable gets OpenSM's default tables. Show [Config.Assumption]
// with any result that rests on this state.
func (c *Config) AssumeState(subnet *smp.Subnet) *State {
	state, tables := &State{Subnet: subnet, Ports: map[*smp.Port]*Tables{}}, c.assumedPort()
	if subnet != nil {
		for cable := range subnet.Cables() {
			state.Ports[cable.A], state.Ports[cable.B] = tables, tables
		}
	}
	return state
}

// Assumption says what [Config.AssumeState] takes the ports to be. They have 8 VLs,
// unless max_op_vls gives them fewer.
func (c *Config) Assumption() string {
	return fmt.Sprintf("the ports were not read, "+
		"so each is taken to have %s and room for %d entries in an arbitration table",
		counted(c.assumedPort().VLs.VLs(), "VL"), assumedEntries)
}

// result returns the state that the plan leads to.
func (p *Plan) result() *State {
	after := &State{Subnet: p.state.Subnet, Ports: maps.Clone(p.state.Ports)}
	for _, c := range p.Changes {
		after.Ports[c.Port] = c.To
	}
	return after
}

// differsByInput reports whether some switch picks a VL by the cable that a packet came in by.
func (s *State) differsByInput() bool {
	if s == nil {
		return false
	}
	for port, t := range s.Ports {
		if t == nil || len(t.SL2VL) < 2 || port.Peer == nil {
			continue
		}
		var byInput []Mapping
		for _, in := range cabledInputs(port) {
			byInput = append(byInput, t.mapping(int(in)))
		}
		if len(slices.Compact(byInput)) > 1 {
			return true
		}
	}
	return false
}
