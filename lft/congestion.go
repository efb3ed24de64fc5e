package lft

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ibkit/ibkit/lft/internal/check"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Pattern is a kind of traffic. It has rounds, in each of which every host sends
// one flow and receives one.
type Pattern string

// The patterns.
const (
	// Shift has host i send to host i+k in round k, as all-to-all does. Of more than
	// [MaxShifts] rounds, so many are picked at random.
	Shift Pattern = "shift"
	// Ring has each host send to the next, and then to the one before, as all-reduce does.
	Ring Pattern = "ring"
	// Random has 100 random permutations, the same on every run.
	Random Pattern = "random"
)

// MaxShifts is the most rounds of [Shift] that are played.
const MaxShifts = 4096

// Congestion is what [Tables.Congestion] found. It counts the flows on links
// between switches, each direction apart, whatever their speed.
type Congestion struct {
	Pattern Pattern `json:"pattern"`
	Hosts   int     `json:"hosts"`
	Rounds  int     `json:"rounds"`

	// Mean is the flows on a round's busiest link, as a mean over the rounds, and
	// Worst the most in any. 1 is no congestion.
	Mean  float64 `json:"mean"`
	Worst int     `json:"worst"`
	// Busiest is a port that sends Worst flows, or nil if no flow leaves its switch.
	Busiest *smp.Port `json:"busiest"`
	// Bandwidth is the share of a link that a flow gets, as a mean over all flows: 1
	// over the flows on its busiest link, or 0 if it does not arrive.
	Bandwidth float64 `json:"bandwidth"`
	// Lost is the number of flows that do not arrive.
	Lost int `json:"lost"`
}

// String sums up the result in lines for a person.
func (c *Congestion) String() string {
	text := fmt.Sprintf("%s traffic among %d hosts, in %d rounds:\n  flows on the busiest link: mean %.2f, worst %d", c.Pattern, c.Hosts, c.Rounds, c.Mean, c.Worst)
	if c.Worst > 1 && c.Busiest != nil {
		text += ", on " + linkText(c.Busiest)
	}
	text += fmt.Sprintf("\n  bandwidth of a flow: %.1f%% of a link\n", 100*c.Bandwidth)
	if c.Lost > 0 {
		text += fmt.Sprintf("  flows that do not arrive: %d\n", c.Lost)
	}
	return text
}

// Congestion plays a pattern among some ports of hosts, in the order given, and to
// their base LIDs. With none given it takes all, in the order of their names, with
// host-9 before host-10. It needs two at least, and each only once.
func (t *Tables) Congestion(pattern Pattern, hosts ...*smp.Port) (*Congestion, error) {
	ends, err := t.hostsOf(hosts)
	if err != nil {
		return nil, err
	}
	rounds, partners, err := pattern.rounds(len(ends))
	if err != nil {
		return nil, err
	}
	c := &Congestion{Pattern: pattern, Hosts: len(ends), Rounds: rounds}
	for _, r := range check.Traffic(t.g, t.flat(), ends, rounds, partners) {
		c.Mean, c.Bandwidth, c.Lost = c.Mean+float64(r.Flows), c.Bandwidth+r.Bandwidth, c.Lost+r.Lost
		if r.Busiest >= 0 && (c.Busiest == nil || int(r.Flows) > c.Worst) {
			c.Busiest = t.g.Port(r.Busiest)
		}
		c.Worst = max(c.Worst, int(r.Flows))
	}
	c.Mean, c.Bandwidth = c.Mean/float64(rounds), c.Bandwidth/float64(rounds*len(ends))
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
			err = errors.New("it is no host")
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

// rounds returns how many rounds the pattern has among n hosts, and who sends to whom in each.
func (p Pattern) rounds(n int) (int, func(round int, to []int32), error) {
	if n < 2 {
		return 0, nil, fmt.Errorf("traffic needs two hosts, and there are %d", n)
	}
	var shifts []int // less one
	switch p {
	case Shift:
		shifts = rand.New(rand.NewPCG(0, 0)).Perm(n - 1)[:min(n-1, MaxShifts)]
		slices.Sort(shifts) // one round then reads much the same entries as the last
	case Ring:
		shifts = []int{0, n - 2}
	case Random:
		return 100, randomPartners, nil
	default:
		return 0, nil, fmt.Errorf("there is no pattern %q: take %s, %s or %s", p, Shift, Ring, Random)
	}
	return len(shifts), func(round int, to []int32) {
		k := shifts[round] + 1
		for i := range n - k {
			to[i] = int32(i + k)
		}
		for i := range k {
			to[n-k+i] = int32(i)
		}
	}, nil
}

// randomPartners is Sattolo's shuffle, in which no host sends to itself.
func randomPartners(round int, to []int32) {
	random := rand.New(rand.NewPCG(uint64(round), 1))
	to[0] = 0
	for i := 1; i < len(to); i++ {
		j := random.IntN(i)
		to[i], to[j] = to[j], int32(i)
	}
}
