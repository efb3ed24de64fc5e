package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// validate returns an error if the facts lack something that [Gather] always fills in.
// The checks rely on those parts, so this protects them from a damaged snapshot.
func (f *Facts) validate() error {
	if f.Subnet == nil {
		return smp.ErrNoSubnet
	}
	for part, sound := range map[string]bool{
		"errors of discovery": every(f.Holes, func(e *smp.NodeError) bool {
			return e != nil && e.Node != nil && e.Err != nil
		}),
		"subnet managers": every(f.Managers, func(m dump.SubnetManager) bool { return m.Port != nil }),
		"counters": every(f.Counters, func(c PortCounters) bool {
			return c.Port != nil && c.Total != nil && c.Growth != nil
		}),
		"links that went down": every(f.WentDown, isCabled),
		"samples of paths":     every(f.PathSamples, func(s PathSample) bool { return s.From != nil && s.To != nil }),
		"devices":              !slices.Contains(f.Devices, nil),
		"P_Key tables":         !hasKey(f.PKeys, nil),
		"QoS tables":           f.QoS == nil || !hasKey(f.QoS.Ports, nil),
		"routing's faults":     f.Routing == nil || soundRouting(f.Routing),
	} {
		if !sound {
			return fmt.Errorf("the %s are not whole", part)
		}
	}
	return nil
}

func soundRouting(r *lft.Result) bool {
	hasPorts := func(n *smp.Node) bool { return n != nil && len(firstPorts([]*smp.Node{n})) > 0 }
	soundLoop := func(loop lft.CreditLoop) bool {
		return len(loop) > 0 && every(loop, func(c lft.Channel) bool { return isCabled(c.Port) })
	}
	trees := cmp.Or(r.Multicast, new(lft.MulticastResult))
	return every(r.Faults, func(f *lft.Fault) bool {
		return f != nil && f.Source != nil && hasPorts(f.Node) && every(f.Loop, isCabled)
	}) &&
		every(r.CreditLoops, soundLoop) && every(trees.CreditLoops, soundLoop) &&
		every(r.Loads, func(load lft.LinkLoad) bool { return isCabled(load.Port) }) &&
		every(trees.Faults, func(f *lft.TreeFault) bool { return f != nil && f.Source != nil && f.Port != nil })
}

func isCabled(p *smp.Port) bool { return p != nil && p.Peer != nil }

func hasKey[V any](m map[*smp.Port]V, key *smp.Port) bool {
	_, has := m[key]
	return has
}
