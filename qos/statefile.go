package qos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/smp"
)

// No tool's file holds each port's arbitration tables, so the format is our own.
const (
	stateFormat  = "ibkit-qos-state"
	stateVersion = 1

	// maxStateBytes is several times what the largest subnet needs under torus-2QoS.
	maxStateBytes = 256 << 20
)

type stateFile struct {
	Format  string       `json:"format"`
	Version int          `json:"version"`
	Groups  []stateGroup `json:"groups"`
}

// stateGroup is the ports that have the same tables, as numbers by node GUID.
type stateGroup struct {
	VLs       int                     `json:"vls"`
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
	read := slices.DeleteFunc(slices.Collect(state.Subnet.Ports()), func(p *smp.Port) bool { return state.Ports[p] == nil })
	for _, ports := range lists.Group(read, func(p *smp.Port) *Tables { return same.share(state.Ports[p]) }) {
		file.Groups = append(file.Groups, groupOf(state.Ports[ports[0]], ports))
	}
	return json.NewEncoder(w).Encode(file)
}

func groupOf(t *Tables, ports []*smp.Port) stateGroup {
	pair := func(e smp.VLArbEntry) [2]uint8 { return [2]uint8{uint8(e.VL), e.Weight} }
	g := stateGroup{
		VLs: t.VLs.VLs(), HighLimit: t.HighLimit, High: lists.Map(t.High, pair), Low: lists.Map(t.Low, pair),
		SL2VL: lists.Map(t.SL2VL, Mapping.String), Ports: map[ibmad.GUID][]uint16{},
	}
	for _, p := range ports {
		g.Ports[p.Node.GUID] = append(g.Ports[p.Node.GUID], uint16(p.Num))
	}
	return g
}

// LoadState reads what [WriteState] wrote, for [NewUndoPlan]. Ports that the subnet
// no longer has are left out, but it is an error if it has none of them. A file may
// have 256 MB.
func LoadState(r io.Reader, subnet *smp.Subnet) (*State, error) {
	if subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	state, err := loadState(r, subnet)
	if err != nil {
		return nil, &lines.Error{File: lines.NameOf(r), Err: err}
	}
	return state, nil
}

func loadState(r io.Reader, subnet *smp.Subnet) (*State, error) {
	var file stateFile
	limited := &io.LimitedReader{R: r, N: maxStateBytes}
	switch err := json.NewDecoder(limited).Decode(&file); {
	case err != nil && limited.N == 0:
		return nil, fmt.Errorf("more than %d MB", maxStateBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("not a whole saved QoS state: %w", err)
	case file.Format != stateFormat:
		return nil, fmt.Errorf("%w: JSON, but not a saved QoS state", lines.ErrWrongKind)
	case file.Version != stateVersion:
		return nil, fmt.Errorf("a saved QoS state of version %d, and this release reads version %d", file.Version, stateVersion)
	}
	state := &State{Subnet: subnet, Ports: map[*smp.Port]*Tables{}}
	for i, g := range file.Groups {
		t, err := g.tables()
		if err != nil {
			return nil, fmt.Errorf("group %d: %w", i+1, err)
		}
		for guid, numbers := range g.Ports {
			node := subnet.NodeByGUID(guid)
			for _, num := range numbers {
				if node != nil && num <= uint16(node.NumPorts()) && node.Port(ibmad.PortNum(num)) != nil {
					state.Ports[node.Port(ibmad.PortNum(num))] = t
				}
			}
		}
	}
	if len(state.Ports) == 0 {
		return nil, errors.New("none of its ports is in this subnet")
	}
	return state, nil
}

func (g *stateGroup) tables() (t *Tables, err error) {
	t = &Tables{HighLimit: g.HighLimit}
	for code := smp.VLs1; code <= smp.VLs15; code++ {
		if code.VLs() == g.VLs {
			t.VLs = code
		}
	}
	for table, pairs := range map[*Arbitration][][2]uint8{&t.High: g.High, &t.Low: g.Low} {
		for _, pair := range pairs {
			if ibmad.VL(pair[0]) > ibmad.VL15 {
				return nil, fmt.Errorf("there is no VL %d", pair[0])
			}
			*table = append(*table, smp.VLArbEntry{VL: ibmad.VL(pair[0]), Weight: pair[1]})
		}
	}
	t.SL2VL = make([]Mapping, len(g.SL2VL))
	for i, text := range g.SL2VL {
		if t.SL2VL[i], err = parseMapping(text); err != nil {
			return nil, fmt.Errorf("sl2vl: %w", err)
		}
	}
	t.SL2VL = compact(t.SL2VL)
	return t, t.check()
}
