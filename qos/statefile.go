package qos

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// No tool's file holds each port's arbitration tables, so the format is our own.
const (
	stateFormat  = "ibkit-qos-state"
	stateVersion = 1

	// maxStateBytes is several times what the largest subnet needs under torus-2QoS.
	maxStateBytes = 256 << 20
	// maxGroupBytes holds every port of the largest subnet, with 64 ports on each node.
	maxGroupBytes = 16 << 20
	// maxGroups is more groups than fit in maxStateBytes if their SL2VL tables differ by
	// input port. Other subnets have a handful.
	maxGroups = 1 << 19
)

type stateFile struct {
	Format  string       `json:"format"`
	Version int          `json:"version"`
	Groups  []stateGroup `json:"groups"`
}

// stateGroup is the ports that have the same tables, as numbers by node GUID.
type stateGroup struct {
	VLs       int                     `json:"vls"`
	MTU       uint8                   `json:"mtu_code,omitempty"`
	HighLimit uint8                   `json:"high_limit"`
	High      [][2]uint8              `json:"vlarb_high"` // VL and weight
	Low       [][2]uint8              `json:"vlarb_low"`
	SL2VL     []string                `json:"sl2vl"`
	Ports     map[ibmad.GUID][]uint16 `json:"ports"`
}

// WriteState saves the tables of the ports that were read, as JSON, for [LoadState].
func WriteState(w io.Writer, state *State) error {
	if state == nil || state.Subnet == nil {
		return smp.ErrNoSubnet
	}
	file := stateFile{Format: stateFormat, Version: stateVersion}
	var same pool
	isUnread := func(p *smp.Port) bool { return state.Ports[p] == nil }
	read := slices.DeleteFunc(slices.Collect(state.Subnet.Ports()), isUnread)
	for _, ports := range lists.Group(read, func(p *smp.Port) *Tables { return same.share(state.Ports[p]) }) {
		file.Groups = append(file.Groups, groupOf(state.Ports[ports[0]], ports))
	}
	return json.NewEncoder(w).Encode(file)
}

func groupOf(t *Tables, ports []*smp.Port) stateGroup {
	pair := func(e smp.VLArbEntry) [2]uint8 { return [2]uint8{uint8(e.VL), e.Weight} }
	g := stateGroup{
		VLs: t.VLs.VLs(), MTU: uint8(t.MTU), HighLimit: t.HighLimit,
		High: lists.Map(t.High, pair), Low: lists.Map(t.Low, pair),
		SL2VL: lists.Map(t.SL2VL, Mapping.String), Ports: map[ibmad.GUID][]uint16{},
	}
	for _, p := range ports {
		g.Ports[p.Node.GUID] = append(g.Ports[p.Node.GUID], uint16(p.Num))
	}
	return g
}
