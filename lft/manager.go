package lft

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// judgeManager adds the hazard of writing behind a subnet manager's back, if one runs.
// One that stands by counts: it may be master at any time.
func (r *review) judgeManager() {
	const harm = "it writes only the blocks that differ from its own copy, so its next reroute would leave a mix " +
		"that can loop for good. Hand it the tables instead: opensm -R file -U FILE"
	var text string
	for end := range r.tables.Subnet().EndPorts() {
		if end.Info.Capabilities.Has(smp.CapIsSM) {
			text = fmt.Sprintf("a subnet manager runs on %v, and %s", end, harm)
			break
		}
		if !isDiscovered(end) {
			text = "a subnet manager may be running, and " + harm
		}
	}
	r.add(HazardSubnetManager, text)
}

// CompareWithManager lifts the plan's [HazardSubnetManager] if the new tables equal
// the subnet manager's own, as when they mend what someone else has written. read
// gives the manager's table of one switch, as sa.ReadLFT does.
//
// It stops at the first table that differs, and sends nothing for a plan without
// that hazard. After an error the hazard stands.
func (p *Plan) CompareWithManager(ctx context.Context, read func(context.Context, *smp.Node) ([]ibmad.PortNum, error)) error {
	isManager := func(h smp.Hazard) bool { return h.Kind == HazardSubnetManager }
	if !slices.ContainsFunc(p.gate.Hazards(), isManager) {
		return nil
	}
	// A difference is most likely where the plan changes something.
	switches := convert(p.changes, func(c Change) *smp.Node { return c.Switch })
	for sw, table := range p.new.All() {
		if table.sameRoutes(p.old.Of(sw)) {
			switches = append(switches, sw)
		}
	}
	for _, sw := range switches {
		own, err := read(ctx, sw)
		if err != nil {
			return fmt.Errorf("read the subnet manager's table of %s: %w", nodeText(sw), err)
		}
		p.oldIsForeign = p.oldIsForeign || !p.old.Of(sw).sameRoutes(own)
		if !p.new.Of(sw).sameRoutes(own) {
			return nil
		}
	}
	p.setHazards(slices.DeleteFunc(p.gate.Hazards(), isManager))
	return nil
}
