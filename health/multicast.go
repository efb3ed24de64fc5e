package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func multicast(f *Facts) (found []Finding, _ error) {
	if f.Routing == nil || f.Routing.Multicast == nil {
		return nil, errors.New("no multicast tables are known")
	}
	faults, hidden := f.ownTreeFaults()
	type place struct {
		kind lft.TreeFaultKind
		port *smp.Port
	}
	for _, group := range lists.Group(faults, func(fault *lft.TreeFault) place { return place{fault.Kind, fault.Port} }) {
		finding := Finding{Severity: Error, Port: group[0].Port, Message: group[0].Error(), Advice: reroute}
		finding.Figures = Figures{"mlid": float64(group[0].MLID), "trees": float64(len(group)),
			"members": float64(group[0].Members)}
		if len(group) > 1 {
			finding.Message += "; so too for " + words.Count(len(group)-1, "other MLID", "other MLIDs")
		}
		found = append(found, finding)
	}
	if absent, _ := f.gap(TopicCreditLoops); absent != nil {
		return found, incomplete(fmt.Errorf("not checked for credit loops: %w", absent))
	}
	isLoop := func(fault *lft.TreeFault) bool { return fault.Kind == lft.TreeLoop }
	if slices.ContainsFunc(f.Routing.Multicast.Faults, isLoop) {
		return found, hidden // a tree's loop would show again as a credit loop
	}
	for _, loop := range f.Routing.Multicast.CreditLoops {
		finding := creditLoop(loop)
		finding.Severity, finding.Message = Warning, "with multicast traffic, "+finding.Message
		finding.Advice = "give multicast an SL and a VL of its own, or use an engine that builds its trees with its routes"
		found = append(found, finding)
	}
	return found, hidden
}

// ownTreeFaults returns the faults of the multicast trees. It leaves out unreached
// members where the tree leads to a silent switch or a lost cable, which have their own
// findings. The error says if it left any out.
func (f *Facts) ownTreeFaults() (_ []*lft.TreeFault, hidden error) {
	broken := append(slices.Collect(maps.Keys(f.unreadPorts())), f.routedDownPorts()...)
	// A dead host cuts off no other member.
	broken = slices.DeleteFunc(broken, func(p *smp.Port) bool { return f.Lost[p] != nil && f.Lost[p].Type != smp.Switch })
	faults := slices.DeleteFunc(slices.Clone(f.Routing.Multicast.Faults), func(fault *lft.TreeFault) bool {
		return fault.Kind == lft.TreeUnreached && f.Multicast != nil && slices.ContainsFunc(broken, func(p *smp.Port) bool {
			return p.Num == 0 || slices.Contains(f.Multicast.Ports(p.Node, fault.MLID), p.Num)
		})
	})
	if len(faults) < len(f.Routing.Multicast.Faults) {
		hidden = incomplete(errors.New("trees that lead to a silent node or a lost cable " +
			"were not checked for members that they miss"))
	}
	return faults, hidden
}
