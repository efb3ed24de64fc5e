package health

import (
	"errors"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// missingLinks makes one finding of the cables that a switch lacks, one of each switch
// that is lost, and one of all that is cut off.
func missingLinks(f *Facts) (found []Finding, err error) {
	if f.isPartOfAFile() {
		return nil, errors.New("the file has only part of the subnet")
	}
	wentDown := f.wentDown()
	gaps := f.Subnet.TreeGaps(func(p *smp.Port) bool { return wentDown[p] })
	if len(gaps.CutOff) > 0 {
		found = append(found, cutOffFinding(f.Subnet, gaps.CutOff))
	}
	if len(gaps.Links)+len(gaps.Switches) == 0 {
		return found, nil
	}
	// What seems to be missing at a switch that answers only in part may be there.
	unsound, unplanned := f.unsoundNodes(), f.unplanned()
	isKnown := func(sw *smp.Node) bool { return unsound[sw] || unplanned != nil && !unplanned[sw] }
	for _, gap := range gaps.Switches {
		if !slices.ContainsFunc(gap.Ports, func(p *smp.Port) bool { return isKnown(p.Node) }) {
			found = append(found, lostSwitchFinding(gap, wentDown))
		}
	}
	links := slices.DeleteFunc(gaps.Links, func(gap smp.LinkGap) bool {
		return isKnown(gap.From) || unsound[gap.To] || f.isLostSinceEarlier(gap)
	})
	type cause struct {
		from   *smp.Node
		toward int
	}
	for _, own := range lists.Group(links, func(gap smp.LinkGap) cause { return cause{gap.From, gap.Toward} }) {
		found = append(found, linkGapFinding(own, wentDown))
	}
	return found, nil
}

// isPartOfAFile reports whether the facts are from a file that was cut or trimmed.
func (f *Facts) isPartOfAFile() bool {
	isCut := errors.Is(f.Gaps[TopicSubnet], dump.ErrIncomplete)
	return isCut || slices.ContainsFunc(f.Holes, func(failure *smp.NodeError) bool {
		return failure.Node.Type == smp.Switch && errors.Is(failure, dump.ErrIncomplete) &&
			!isLooseEnd(failure.Node.Port(failure.Port))
	})
}

// wentDown returns the ports that have no link, and have had one.
func (f *Facts) wentDown() map[*smp.Port]bool {
	ports := map[*smp.Port]bool{}
	for _, c := range f.Counters {
		if c.Port.Peer == nil {
			if value, _ := c.Total.Get(pma.LinkDownedCounter); value.Count > 0 {
				ports[c.Port] = true
			}
		}
	}
	return ports
}

// unplanned returns the switches that the cabling plan does not cover, or nil if there is
// no plan. For the others the plan says what is missing.
func (f *Facts) unplanned() map[*smp.Node]bool {
	if f.Plan == nil {
		return nil
	}
	review, err := f.Plan.Review(f.Subnet)
	if err != nil {
		return nil
	}
	switches := map[*smp.Node]bool{}
	for _, c := range review.LeftOut {
		switches[c.A.Node], switches[c.B.Node] = true, true
	}
	return switches
}

// isLostSinceEarlier reports whether the Earlier facts have the cables. Those then get a
// finding that needs no guess.
func (f *Facts) isLostSinceEarlier(gap smp.LinkGap) bool {
	if f.Earlier == nil {
		return false
	}
	lost := 0
	for p := range gap.From.Ports() {
		was := samePort(f.Earlier.Subnet, p)
		if p.Peer == nil && isCabled(was) && was.Peer.Node.Type == smp.Switch &&
			(gap.To == nil || was.Peer.Node.GUID == gap.To.GUID) {
			lost++
		}
	}
	return lost >= gap.Cables
}

// withoutRepeats drops each missing-link finding whose cables all have an unreachable
// or down-link error or warning, which says more about them.
func withoutRepeats(findings []Finding) []Finding {
	told, toldAt := map[*smp.Port]bool{}, map[*smp.Node]int{}
	for _, f := range findings {
		if f.Severity == Note || f.Kind != Unreachable && f.Kind != DownLink {
			continue
		}
		for _, p := range f.ports() {
			if p.Peer == nil && !told[p] {
				told[p] = true
				toldAt[p.Node]++
			}
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		cables := int(f.Figures[figureMissingCables])
		if f.Kind != MissingLink || cables == 0 {
			return false
		}
		own, far := 0, 0
		for _, p := range f.ports() {
			if told[p] && p.Node == f.Node {
				own++
			} else if told[p] {
				far++
			}
		}
		if f.Figures[figureMissingSwitches] > 0 {
			return 2*(own+far) >= cables
		}
		if f.Port == nil { // its own ports are not known
			own = toldAt[f.Node]
		}
		return max(own, far) >= cables
	})
}
