package qos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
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
	groups := map[*Tables]int{}
	for port := range state.Subnet.Ports() {
		if state.Ports[port] == nil {
			continue
		}
		t := same.share(state.Ports[port])
		i, known := groups[t]
		if !known {
			i, groups[t] = len(file.Groups), len(file.Groups)
			file.Groups = append(file.Groups, groupOf(t))
		}
		ports := file.Groups[i].Ports
		ports[port.Node.GUID] = append(ports[port.Node.GUID], uint16(port.Num))
	}
	return json.NewEncoder(w).Encode(file)
}

func groupOf(t *Tables) stateGroup {
	pairs := func(table Arbitration) (list [][2]uint8) {
		for _, e := range table {
			list = append(list, [2]uint8{uint8(e.VL), e.Weight})
		}
		return list
	}
	g := stateGroup{VLs: t.VLs.VLs(), HighLimit: t.HighLimit, High: pairs(t.High), Low: pairs(t.Low), Ports: map[ibmad.GUID][]uint16{}}
	for _, m := range t.SL2VL {
		g.SL2VL = append(g.SL2VL, m.String())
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
		fault := &lines.Error{Err: err}
		if named, ok := r.(interface{ Name() string }); ok {
			fault.File = named.Name()
		}
		return nil, fault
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
