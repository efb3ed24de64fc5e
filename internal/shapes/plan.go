package shapes

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ibkit/ibkit/smp"
)

// plan is a subnet's switches, hosts and cables, before they have ports, names or GUIDs.
type plan struct {
	Spec
	*rand.Rand
	switches []*chip
	hosts    []*host
	cables   []cable
	speed    smp.Speed // of the switches that are added next
}

// chip is one switch.
type chip struct {
	level  int
	speed  smp.Speed
	system *chip // the first chip of its director, or nil
	stored bool  // it has storage hosts

	node     *smp.Node
	down, up int         // how many cables it has; a cable within a level counts as up
	free     []*smp.Port // the ports for the cables down, and then for those up
}

type cable struct{ lower, upper *chip }

// host has, for each of its adapters, the switches that the adapter's ports lead to.
type host struct {
	adapters [][]*chip
	storage  bool
}

func newPlan(spec Spec) *plan {
	p := &plan{Spec: spec, Rand: rand.New(rand.NewPCG(spec.Seed, 0)), speed: smp.HDR}
	switch {
	case spec.Kind == DualPort || !spec.Kind.IsTree():
		p.Rails = 1
	case spec.Rails == 0 && (spec.Kind == Rails || spec.Kind == ThinRails):
		p.Rails = 2 << p.IntN(min(3, 1+spec.Hosts/64))
	case spec.Rails == 0:
		p.Rails = 1
	}
	return p
}

func (p *plan) between(least, most int) int { return least + p.IntN(max(most-least, 0)+1) }

// about returns a number within a quarter of the nth root of x, and no less than least.
func (p *plan) about(x, nth, least int) int {
	return max(least, int(math.Round(math.Pow(float64(x), 1/float64(nth))*(0.75+p.Float64()/2))))
}

// divide returns a/b, rounded to the nearest, and no less than least.
func divide(a, b, least int) int { return max(least, (a+b/2)/b) }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func (p *plan) add(level, count int) []*chip {
	for range count {
		p.switches = append(p.switches, &chip{level: level, speed: p.speed})
	}
	return slices.Clone(p.switches[len(p.switches)-count:])
}

func (p *plan) level(level int) []*chip {
	return slices.DeleteFunc(slices.Clone(p.switches), func(c *chip) bool { return c.level != level })
}

func (p *plan) top() int {
	return slices.MaxFunc(p.switches, func(a, b *chip) int { return a.level - b.level }).level
}

func (p *plan) connect(lower, upper *chip, parallel int) {
	for range parallel {
		p.cables = append(p.cables, cable{lower, upper})
		if lower.up++; upper.level > lower.level {
			upper.down++
		} else {
			upper.up++
		}
	}
}

// join cables each lower switch to each upper one.
func (p *plan) join(lower, upper []*chip, parallel int) {
	for _, a := range lower {
		for _, b := range upper {
			p.connect(a, b, parallel)
		}
	}
}

func (p *plan) addHost(h *host) {
	p.hosts = append(p.hosts, h)
	for _, c := range slices.Concat(h.adapters...) {
		c.down++
	}
}

// populate takes the leaves in racks, with one leaf for each rail, and gives each rack so many hosts.
func (p *plan) populate(leaves []*chip, hosts int) {
	for rack := range slices.Chunk(leaves, p.Rails) {
		for range hosts {
			p.addHost(&host{adapters: slices.Collect(slices.Chunk(rack, 1))})
		}
	}
}

// addStorage puts up to two hosts on each switch, but far fewer than the fullest leaf has.
func (p *plan) addStorage(switches []*chip) {
	fullest := slices.MaxFunc(p.level(0), func(a, b *chip) int { return a.down - b.down }).down
	for _, c := range switches {
		for i := 0; !c.stored && i < min(2, fullest/3); i++ {
			p.addHost(&host{adapters: [][]*chip{{c}}, storage: true})
		}
		c.stored = true
	}
}
