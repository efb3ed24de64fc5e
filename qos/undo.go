package qos

import (
	"errors"
	"slices"

	"github.com/ibkit/ibkit/smp"
)

// NewUndoPlan plans the way back from the tables that the ports have to those that
// they had before a plan was applied, in whole or in part. saved is that plan's
// state, or what [LoadState] makes of it. Ports that it lacks are left alone.
//
// It is not a hazard if the saved tables drop, starve or merge SLs, since they did so
// before. It is a hazard to overwrite tables that a routing engine has written since.
//
// A port whose VLs or capacities have changed cannot take its saved tables. It is
// left alone too, and the plan comes with an [*smp.PartialError].
func NewUndoPlan(state, saved *State) (*Plan, error) {
	if state == nil || state.Subnet == nil || saved == nil || saved.Subnet == nil {
		return nil, smp.ErrNoSubnet
	}
	p := planner{Plan: &Plan{InUse: AllSLs, Protected: AllSLs, state: state, undo: true}, saved: saved}
	if err := p.run(); err != nil {
		return nil, err
	}
	return p.Plan, smp.Partial("plan to undo", p.misfits)
}

var errMisfit = errors.New("its VLs or the sizes of its tables have changed, so it is left as it is")

// savedFor returns the tables to put back on a port that has the tables now.
func (p *planner) savedFor(port *smp.Port, now *Tables) *Tables {
	node := p.saved.Subnet.NodeByGUID(port.Node.GUID)
	if node == nil || p.saved.Ports[node.Port(port.Num)] == nil {
		return now
	}
	was := *p.saved.Ports[node.Port(port.Num)]
	was.MTU = now.MTU // it is the link's, and no plan writes it
	mappingsFit := len(was.SL2VL) == min(len(now.SL2VL), 1) || len(was.SL2VL) == inputs(port) && len(now.SL2VL) > 0
	if was.VLs != now.VLs || len(was.High) != len(now.High) || len(was.Low) != len(now.Low) || !mappingsFit {
		p.misfits = append(p.misfits, port.Errorf("%w", errMisfit))
		return now
	}
	return p.pool.share(&was)
}

// undoHazards returns a hazard if the SL2VL tables cannot be the result of a run of
// Apply. In the order of writing, such a run leaves the saved tables, then a stretch
// with the one mapping of its config, and then the saved tables again.
func (s portKind) undoHazards() []Finding {
	if s.class != External || len(s.from.SL2VL) <= 1 {
		return nil
	}
	var stretch []Mapping
	last := 0
	for step := range s.inputs {
		in := inputAt(step, s.inputs, s.out)
		differs := s.from.SL2VL[in] != s.saved.mapping(in)
		if in == 0 && s.skipsPort0 || !differs && len(stretch) == 0 {
			continue
		}
		stretch = append(stretch, s.from.SL2VL[in])
		if differs {
			last = len(stretch)
		}
	}
	if len(slices.Compact(stretch[:last])) <= 1 {
		return nil
	}
	return []Finding{{Kind: Routed, Text: overwritesRouted}}
}
