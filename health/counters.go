package health

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

const mendCable = "reseat and clean both plugs; if it goes on, replace the cable or its modules"

var (
	// damage is counted at the end of a cable that fails.
	damage = pma.SetOf(pma.SymbolErrorCounter, pma.LinkErrorRecoveryCounter, pma.PortRcvErrors,
		pma.LocalLinkIntegrityErrors, pma.ExcessiveBufferOverrunErrors)
	flaps = pma.SetOf(pma.LinkDownedCounter)
	// refusals are packets that a port's partitions kept out.
	refusals = pma.SetOf(pma.PortXmitConstraintErrors, pma.PortRcvConstraintErrors)
	// losses have their cause elsewhere: in congestion, a reroute or another cable.
	losses   = pma.ErrorCounters &^ (damage | flaps | refusals)
	discards = pma.SetOf(pma.PortXmitDiscards)
	waits    = pma.SetOf(pma.PortXmitWait)
)

// counts returns those counters of a set that are not zero, as in "SymbolErrorCounter +7".
func counts(c *pma.Counters, set pma.CounterSet, sign string) (string, Figures) {
	var items []string
	figures := Figures{}
	for counter, value := range c.In(set) {
		if value.Count > 0 || value.Invalid {
			items = append(items, fmt.Sprintf("%v %s%v", counter, sign, value))
			figures[counter.String()] = float64(value.Count)
		}
	}
	return strings.Join(items, ", "), figures
}

// largest returns the highest count of a set. One error often shows in several counters,
// so their sum would say too much.
func largest(c *pma.Counters, set pma.CounterSet) (most uint64) {
	if c != nil {
		for _, value := range c.In(set) {
			most = max(most, value.Count)
		}
	}
	return most
}

// rankedFinding is a finding with the numbers by which it sorts among those of its
// severity, the highest first.
type rankedFinding struct {
	Finding
	rate  float64 // of the counters' growth, per second
	count uint64
}

func (a rankedFinding) compare(b rankedFinding) int {
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.rate, b.rate), cmp.Compare(a.count, b.count))
}

func counters(f *Facts) (found []Finding, _ error) {
	if len(f.Counters) == 0 {
		return nil, errors.New("no port's counters are known")
	}
	for _, c := range f.Counters {
		if c.Port == nil || c.Total == nil || c.Growth == nil {
			return nil, fmt.Errorf("the counters of %v lack Port, Total or Growth", c.Port)
		}
	}
	periods := f.periods()
	longest := periods[0]
	var ranked []rankedFinding
	var losing, old []portCounts
	for _, c := range f.Counters {
		worst, has := c.judgeTotals()
		for _, p := range periods {
			// At equal severity, prefer growth to old counts, and a long period to a short
			// one.
			finding, ok := p.judge(c.Port)
			if ok && (finding.Severity > worst.Severity || finding.Severity == worst.Severity && worst.rate == 0) {
				worst, has = finding, true
			}
		}
		if has {
			ranked = append(ranked, worst)
		}
		switch grown := longest.growth[c.Port]; {
		case has && worst.rate > 0:
		case largest(grown, losses) > 0:
			losing = append(losing, portCounts{c.Port, grown})
		case !has && largest(c.Total, pma.ErrorCounters&^damage) > 0:
			old = append(old, portCounts{c.Port, c.Total})
		}
	}
	slices.SortStableFunc(ranked, func(a, b rankedFinding) int { return b.compare(a) })
	found = lists.Map(ranked, func(r rankedFinding) Finding { return r.Finding })
	if len(losing) > 0 {
		note := sumUp(losing, losses, "+", "waits or dropped packets "+longest.during())
		note.Advice = "that is congestion, or follows from another fault; if it lasts, look at the routing and the jobs"
		longest.addLength(note.Figures)
		found = append(found, note)
	}
	if len(old) > 0 {
		note := sumUp(old, pma.ErrorCounters&^damage, "", "old counts of link downs, waits or dropped packets")
		note.Advice = "nothing, as reboots and reroutes leave these behind"
		found = append(found, note)
	}
	return found, nil
}

// judgeTotals returns what a port's counts say of its own link, whenever they arose.
func (c PortCounters) judgeTotals() (_ rankedFinding, found bool) {
	var stuck, invalid pma.CounterSet
	for counter, value := range c.Total.In(pma.ErrorCounters) {
		if value.Stuck && (damage | flaps).Has(counter) {
			stuck |= pma.SetOf(counter)
		}
		if value.Invalid {
			invalid |= pma.SetOf(counter)
		}
	}
	f := rankedFinding{Finding: Finding{Port: c.Port}, count: largest(c.Total, damage)}
	if stuck|invalid == 0 && f.count == 0 {
		return f, false
	}
	text, figures := counts(c.Total, damage|flaps|invalid, "")
	f.Message, f.Advice, f.Figures = "old counts: "+text, "nothing, unless they grow under load", figures
	if blind := stuck | invalid&(damage|flaps); blind != 0 {
		f.Severity, f.Figures["stuck_counters"] = Warning, float64(bits.OnesCount64(uint64(blind)))
		f.Message = text + "; a counter that has stopped counting hides new errors"
		f.Advice = "clear the counters with ibkit queryerrors --clear-errors, and check again"
	}
	return f, true
}

type portCounts struct {
	port   *smp.Port
	counts *pma.Counters
}

// sumUp returns one note for many ports, with the counts of the one that has most.
// Waits only break ties, since any busy port has billions.
func sumUp(ports []portCounts, set pma.CounterSet, sign, what string) Finding {
	worst := slices.MaxFunc(ports, func(a, b portCounts) int {
		return cmp.Or(cmp.Compare(largest(a.counts, set&^waits), largest(b.counts, set&^waits)),
			cmp.Compare(largest(a.counts, waits), largest(b.counts, waits)))
	})
	others := without(lists.Map(ports, func(c portCounts) *smp.Port { return c.port }), worst.port)
	note := Finding{Port: worst.port, Others: others}
	note.Message, note.Figures = counts(worst.counts, set, sign)
	if len(ports) > 1 {
		what = fmt.Sprintf("%d ports have %s; this one has the most", len(ports), what)
	}
	note.Message = what + ": " + note.Message
	note.Figures["ports"] = float64(len(ports))
	return note
}
