package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// missingAdapters makes one finding of the hosts that lack the same rails.
func missingAdapters(f *Facts) (found []Finding, _ error) {
	unread := f.unreadPorts()
	gaps := slices.DeleteFunc(f.Subnet.HostGaps(), func(gap smp.HostGap) bool {
		// An adapter that does not answer has a finding of its own.
		return !slices.ContainsFunc(gap.Missing, func(m smp.MissingPort) bool { return !unread[m.LeafPort] })
	})
	for _, group := range lists.Group(gaps, func(gap smp.HostGap) string {
		return fmt.Sprint(gap.Likely, gap.Usual, lists.Map(gap.Missing, func(m smp.MissingPort) [2]int {
			return [2]int{m.Rail, int(m.Like.Num)}
		}))
	}) {
		found = append(found, gapFinding(group))
	}
	return found, unnamedAdapters(f.Subnet)
}

// unnamedAdapters says how many adapters cannot be compared with those of other hosts.
func unnamedAdapters(subnet *smp.Subnet) error {
	hosts, unnamed := subnet.GroupByHost()
	switch {
	case len(unnamed) == 0:
		return nil
	case len(hosts) == 0:
		return errors.New("no adapter's description names its host")
	}
	return incomplete(fmt.Errorf("the host of %s cannot be told from the description",
		words.Count(len(unnamed), "adapter", "adapters")))
}

func gapFinding(gaps []smp.HostGap) Finding {
	first := gaps[0]
	var names []string
	var adapters []*smp.Node
	for _, gap := range gaps {
		names, adapters = append(names, gap.Host.Name), append(adapters, gap.Host.Adapters[0])
	}
	who := first.Host.Name + " lacks"
	if len(gaps) > 1 {
		who = fmt.Sprintf("%d hosts lack", len(gaps))
	}
	finding := Finding{
		Node: adapters[0], Others: firstPorts(adapters[1:]),
		Message: fmt.Sprintf("%s %s, which %d similar hosts have", who,
			missingNames(gaps), first.Peers),
		Advice: "check the adapter with ibstat on the host, and then its cable",
		Figures: Figures{
			"hosts": float64(len(gaps)), "missing_ports": float64(len(gaps) * len(first.Missing)),
			"usual_ports": float64(first.Usual), "usual_hosts": float64(first.Peers),
		},
	}
	if len(gaps) > 1 {
		finding.Message += ": " + hostsListed(names)
	}
	places, lostLeaf := missingPlaces(gaps)
	if len(places) > 0 {
		finding.Message += "; " + strings.Join(words.List(places, 3), ", ")
	}
	if lostLeaf {
		finding.Advice = "check the power and the uplinks of that leaf"
	}
	if first.Likely {
		finding.Severity = Warning
	} else {
		finding.Advice = "if the host is not built that way, " + finding.Advice
	}
	return finding
}

// hostsListed returns Slurm's list for the first hundred hosts.
func hostsListed(names []string) string {
	const most = 100
	if len(names) > most {
		return smp.FormatHostList(names[:most]) + " " + words.AndMore(len(names)-most)
	}
	return smp.FormatHostList(names)
}

// missingNames returns what the hosts call the missing ports, as in "HCA-1 or mlx5_0".
func missingNames(gaps []smp.HostGap) string {
	var names []string
	for _, gap := range gaps {
		name := strings.Join(lists.Map(gap.Missing, func(m smp.MissingPort) string { return deviceOf(m.Like) }), ", ")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(words.List(names, 3), " or ")
}

// deviceOf returns "mlx5_0", or "port 2 of mlx5_0" if the adapter has several in the subnet.
func deviceOf(p *smp.Port) string {
	device := cmp.Or(p.Node.DeviceName(), "an adapter")
	for other := range p.Node.Ports() {
		if other != p && other.Peer != nil {
			return fmt.Sprintf("port %d of %s", p.Num, device)
		}
	}
	return device
}

// missingPlaces says where the missing ports belong, and whether a leaf is missing too.
func missingPlaces(gaps []smp.HostGap) (places []string, lostLeaf bool) {
	var withoutLeaf []string
	said := map[string]bool{}
	for _, gap := range gaps {
		for i, m := range gap.Missing {
			var place string
			switch {
			case m.Leaf == nil && i == 0:
				withoutLeaf = append(withoutLeaf, gap.Host.Name)
			case m.Leaf == nil:
			case m.LeafPort == nil:
				place = fmt.Sprintf("its leaf is %v", m.Leaf)
			case m.LeafPort.Peer != nil:
				place = fmt.Sprintf("%v has an adapter with no host's name", m.LeafPort)
			case m.LeafPort.Info.State > smp.StateDown:
				place = fmt.Sprintf("%v has a link to a node that did not answer", m.LeafPort)
			default:
				place = fmt.Sprintf("%v has no link", m.LeafPort)
			}
			if place != "" && !said[place] {
				places, said[place] = append(places, place), true
			}
		}
	}
	switch len(withoutLeaf) {
	case 0:
		return places, false
	case len(gaps):
		return []string{"no host on the same leaves has it, so its leaf is probably down"}, true
	}
	return slices.Insert(places, 0, "its leaf is probably down for "+hostsListed(withoutLeaf)), true
}
