package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

func multicast(f *Facts) (found []Finding, _ error) {
	if f.Routing == nil || f.Routing.Multicast == nil {
		return nil, errors.New("no multicast tables are known")
	}
	if len(f.holePorts()) > 0 {
		return nil, errors.New("trees cannot be followed through the parts of the subnet that are not known")
	}
	type place struct {
		kind lft.TreeFaultKind
		port *smp.Port
	}
	for _, group := range groupBy(f.Routing.Multicast.Faults, func(fault *lft.TreeFault) place { return place{fault.Kind, fault.Port} }) {
		finding := Finding{Severity: Error, Port: group[0].Port, Message: group[0].Error(), Advice: reroute}
		if len(group) > 1 {
			finding.Message += "; so too for " + words.Count(len(group)-1, "other MLID", "other MLIDs")
		}
		found = append(found, finding)
	}
	if absent, _ := f.gap(TopicCreditLoops); absent != nil {
		return found, incomplete(fmt.Errorf("not checked for credit loops: %w", absent))
	}
	if slices.ContainsFunc(f.Routing.Multicast.Faults, func(fault *lft.TreeFault) bool { return fault.Kind == lft.TreeLoop }) {
		return found, nil // a tree with a loop waits for itself
	}
	for _, loop := range f.Routing.Multicast.CreditLoops {
		finding := creditLoop(loop)
		finding.Severity, finding.Message = Warning, "with multicast traffic, "+finding.Message
		finding.Advice = "give multicast an SL and a VL of its own, or use an engine that builds its trees with its routes"
		found = append(found, finding)
	}
	return found, nil
}
