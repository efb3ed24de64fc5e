package sim

import (
	"math"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// ModernPMA is what each node's performance agent can do at first. All its error
// and traffic counters have 64 bits. Switches have [pma.CapAllPortSelect] too.
const ModernPMA = pma.CapExtendedWidth | pma.CapExtendedErrors | pma.CapXmitWait | pma.CapQP1Dropped | pma.CapRSFEC

const allCounters = pma.ErrorCounters | pma.TrafficCounters | pma.DetailCounters | pma.FECCounters

// portCounters is what a port has counted. Each attribute shows as much of a count
// as its field holds.
type portCounters struct {
	counts
	growth map[pma.Counter]growth
	others map[ibmad.AttributeID][]byte // the attributes with no pma.Counter, as on the wire
}

// growth is what is still to be added to a count.
type growth struct {
	perSecond float64
	since     time.Time
}

// SetPMA sets what a node's performance agent can do. With 0 it is the oldest kind,
// whose counters are 4 to 32 bits wide, and soon stick.
func (s *Subnet) SetPMA(n *smp.Node, capabilities pma.Capabilities) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.node(n).pma = capabilities
}

// SetCounter sets one of a port's counters. An attribute whose field is too narrow
// for the count shows that field's maximum. A clear through any attribute makes it 0.
func (s *Subnet) SetCounter(p *smp.Port, counter pma.Counter, count uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.port(p).setCount(known(counter), count)
}

// AddCounter adds to one of a port's counters.
func (s *Subnet) AddCounter(p *smp.Port, counter pma.Counter, more uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.port(p).addCount(known(counter), more)
}

// Counter returns what a port has counted since the counter was cleared, even if
// the device shows it as stuck.
func (s *Subnet) Counter(p *smp.Port, counter pma.Counter) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.port(p).counts()[known(counter)]
}

// SetRate makes a counter grow with the clock, by so much in each second, until its
// rate is set to 0. Data counters count 4-byte words.
func (s *Subnet) SetRate(p *smp.Port, counter pma.Counter, perSecond float64) {
	require(perSecond >= 0, "a counter cannot grow by %v", perSecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.port(p)
	at.addCount(known(counter), 0)
	if at.counters.growth == nil {
		at.counters.growth = map[pma.Counter]growth{}
	}
	at.counters.growth[counter] = growth{perSecond, time.Now()}
}

// SetSum makes a switch give this count as the sum of its ports, [pma.AllPorts],
// whatever they have counted. Some real switches get the sum wrong.
func (s *Subnet) SetSum(n *smp.Node, counter pma.Counter, count uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stateOf[falseSums](s.node(n))[known(counter)] = &count
}

// falseSums has what [Subnet.SetSum] gave a switch, by counter.
type falseSums [len(counts{})]*uint64

// SetCounterAttribute sets counters that have no [pma.Counter], such as those in a
// *[pma.PortXmitDataSL] or the lanes of a *[pma.PortExtendedSpeedsCountersRSFEC].
func (s *Subnet) SetCounterAttribute(p *smp.Port, value ibmad.Attribute) {
	id := value.AttributeID()
	require(layouts()[id] != nil && layouts()[id].rowWidth != 0 || id == idOf[pma.PortExtendedSpeedsCounters](),
		"%T is not for SetCounterAttribute", value)
	data, err := value.AppendBinary(nil)
	require(err == nil, "%v", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.port(p).editOthers()[id] = data
}

func known(counter pma.Counter) pma.Counter {
	require(allCounters.Has(counter), "there is no %v", counter)
	return counter
}

func (p *port) editCounters() *portCounters {
	if p.counters == nil {
		p.counters = new(portCounters)
	}
	return p.counters
}

func (p *port) editOthers() map[ibmad.AttributeID][]byte {
	c := p.editCounters()
	if c.others == nil {
		c.others = map[ibmad.AttributeID][]byte{}
	}
	return c.others
}

// counts returns the port's counts as they are now.
func (p *port) counts() (now counts) {
	if p.counters == nil {
		return now
	}
	now = p.counters.counts
	for counter, g := range p.counters.growth {
		grown := min(max(time.Since(g.since).Seconds()*g.perSecond, 0), math.MaxInt64)
		now[counter] = add(now[counter], uint64(grown))
	}
	return now
}

func (p *port) setCount(counter pma.Counter, count uint64) {
	if p.counters == nil && count == 0 {
		return
	}
	c := p.editCounters()
	c.counts[counter] = count
	if g, ok := c.growth[counter]; ok {
		c.growth[counter] = growth{g.perSecond, time.Now()}
	}
}

func (p *port) addCount(counter pma.Counter, more uint64) {
	p.editCounters()
	p.setCount(counter, add(p.counts()[counter], more))
}

// add sticks at the maximum.
func add(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }
