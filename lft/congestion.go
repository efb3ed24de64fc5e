package lft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Congestion is what [Tables.Congestion] found. It counts the flows on links between
// switches, each direction separately, whatever their speed.
type Congestion struct {
	Pattern Pattern `json:"pattern"`
	Hosts   int     `json:"hosts"` // the ports that send
	Rails   int     `json:"rails"` // that those ports are on
	Rounds  int     `json:"rounds"`

	// Mean is the number of flows on a round's busiest link, averaged over the rounds.
	// Worst is the highest such number in any round. A value of 1 means no congestion.
	Mean  float64 `json:"mean"`
	Worst int     `json:"worst"`
	// Busiest is a port that sends Worst flows, or nil if no flow leaves its switch.
	Busiest *smp.Port `json:"busiest"`
	// Bandwidth is the share of a link that a flow gets, averaged over all flows. A
	// flow's share is 1 divided by the number of flows on its busiest link, or 0 if it
	// does not arrive.
	Bandwidth float64 `json:"bandwidth"`
	// Lost is the number of flows that do not arrive.
	Lost int `json:"lost"`
}

// String sums up the result in lines for a person.
func (c *Congestion) String() string {
	among := fmt.Sprintf("%d hosts", c.Hosts)
	if c.Rails > 1 {
		among = fmt.Sprintf("%d ports on %d rails", c.Hosts, c.Rails)
	}
	text := fmt.Sprintf("%s traffic among %s, in %d rounds:\n", c.Pattern, among, c.Rounds)
	text += fmt.Sprintf("  flows on the busiest link: mean %.2f, worst %d", c.Mean, c.Worst)
	if c.Worst > 1 && c.Busiest != nil {
		text += ", on " + linkText(c.Busiest)
	}
	text += fmt.Sprintf("\n  bandwidth of a flow: %.1f%% of a link\n", 100*c.Bandwidth)
	if c.Lost > 0 {
		text += fmt.Sprintf("  flows that do not arrive: %d\n", c.Lost)
	}
	return text
}

// Congestion simulates a traffic pattern among some ports of hosts, in the order given,
// and to their base LIDs. If no port is given it takes all, in the order of their
// names, with host-9 before host-10. It needs at least two ports, and none may be given
// twice.
//
// The rails are those of [smp.Subnet.Rails]. A port that is the only one on its rail sends nothing.
func (t *Tables) Congestion(pattern Pattern, hosts ...*smp.Port) (*Congestion, error) {
	ends, err := t.hostsOf(hosts)
	if err != nil {
		return nil, err
	}
	rails := [][]graph.EndPort{ends}
	if pattern != Anywhere {
		rails = t.g.ByRail(ends)
	}
	rails = slices.DeleteFunc(rails, func(rail []graph.EndPort) bool { return len(rail) < 2 })
	if len(rails) == 0 {
		return nil, errors.New("traffic needs two hosts that have a port on the same rail")
	}
	largest := slices.Max(lists.Map(rails, func(rail []graph.EndPort) int { return len(rail) }))
	rounds, partners, err := pattern.rounds(largest)
	if err != nil {
		return nil, err
	}
	c := &Congestion{Pattern: pattern, Hosts: len(slices.Concat(rails...)), Rails: len(rails), Rounds: rounds}
	for _, r := range check.Traffic(t.g, t.flat(), rails, rounds, partners) {
		c.Mean, c.Bandwidth, c.Lost = c.Mean+float64(r.Flows), c.Bandwidth+r.Bandwidth, c.Lost+r.Lost
		if r.Busiest >= 0 && (c.Busiest == nil || int(r.Flows) > c.Worst) {
			c.Busiest = t.g.Port(r.Busiest)
		}
		c.Worst = max(c.Worst, int(r.Flows))
	}
	c.Mean, c.Bandwidth = c.Mean/float64(rounds), c.Bandwidth/float64(rounds*c.Hosts)
	return c, nil
}

func (t *Tables) hostsOf(ports []*smp.Port) ([]graph.EndPort, error) {
	if err := t.g.Routable(); err != nil {
		return nil, err
	}
	if len(ports) == 0 {
		return graph.ByName(t.g.Hosts), nil
	}
	ends, seen := make([]graph.EndPort, len(ports)), map[*smp.Port]bool{}
	for i, given := range ports {
		p, err := t.g.Own(given)
		if err != nil {
			return nil, fmt.Errorf("host %v: %w", given, err)
		}
		p = p.FirstPlane()
		ends[i], err = t.g.EndPort(p)
		switch {
		case p.Node.Type == smp.Switch:
			err = errors.New("it is not a host")
		case seen[p]:
			err = cmp.Or(err, errors.New("it is given twice"))
		}
		if err != nil {
			return nil, p.Errorf("%w", err)
		}
		seen[p] = true
	}
	return ends, nil
}
