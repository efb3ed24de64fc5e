package lft

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// managerText returns the text of [HazardSubnetManager], or "" if no manager runs. A
// standby manager counts too, since it may become master at any time.
func managerText(subnet *smp.Subnet) (text string) {
	const harm = "it writes only the blocks that differ from its own copy, so its next reroute would leave a mix " +
		"that can loop for good. Hand it the tables instead: opensm -R file -U FILE"
	for end := range subnet.EndPorts() {
		if end.Info.Capabilities.Has(smp.CapIsSM) {
			return fmt.Sprintf("a subnet manager runs on %v, and %s", end, harm)
		}
		if !isDiscovered(end) {
			text = "a subnet manager may be running, and " + harm
		}
	}
	return text
}

// CompareWithManager lifts the plan's [HazardSubnetManager] if the new tables equal
// the subnet manager's own, as when they mend what someone else has written. read
// gives the manager's table of one switch, as sa.ReadLFT does.
//
// A plan with nothing to write has no such hazard, and gets a warning if the tables
// differ. CompareWithManager stops at the first table that differs, and sends nothing
// if no manager runs. After an error the hazard stays.
func (p *Plan) CompareWithManager(
	ctx context.Context, read func(context.Context, *smp.Node) ([]ibmad.PortNum, error),
) error {
	if p.old == nil || managerText(p.old.Subnet()) == "" {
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
			if len(p.changes) == 0 {
				p.Warnings = append(p.Warnings, fmt.Sprintf("the table of %s is not the subnet manager's own: %s",
					nodeText(sw), managerText(p.old.Subnet())))
			}
			return nil
		}
	}
	p.setHazards(slices.DeleteFunc(p.gate.Hazards(), func(h smp.Hazard) bool { return h.Kind == HazardSubnetManager }))
	return nil
}
