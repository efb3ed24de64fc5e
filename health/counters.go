package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

const mendCable = "reseat and clean both plugs; if it goes on, replace the cable or its modules"

var (
	// damage is counted at the end of a cable that fails.
	damage = pma.SetOf(pma.SymbolErrorCounter, pma.LinkErrorRecoveryCounter, pma.PortRcvErrors, pma.LocalLinkIntegrityErrors, pma.ExcessiveBufferOverrunErrors)
	flaps  = pma.SetOf(pma.LinkDownedCounter)
	// refusals are packets that a port's partitions kept out.
	refusals = pma.SetOf(pma.PortXmitConstraintErrors, pma.PortRcvConstraintErrors)
	// losses have their cause elsewhere: in congestion, a reroute or another cable.
	losses = pma.ErrorCounters &^ (damage | flaps | refusals)
)

// counts returns those counters of a set that are not zero, as in "SymbolErrorCounter +7".
func counts(c *pma.Counters, set pma.CounterSet, sign string) string {
	var items []string
	for counter, value := range c.In(set) {
		if value.Count > 0 {
			items = append(items, fmt.Sprintf("%v %s%v", counter, sign, value))
		}
	}
	return strings.Join(items, ", ")
}

func counters(f *Facts) (found []Finding, _ error) {
	if len(f.Counters) == 0 {
		return nil, errors.New("no port's counters are known")
	}
	during := "between two readings"
	if f.Interval > 0 {
		during = fmt.Sprint("in ", max(f.Interval.Round(time.Second/10), time.Second/10))
	}
	var losing, old []*PortCounters
	for i := range f.Counters {
		c := &f.Counters[i]
		if c.Total == nil || c.Growth == nil {
			return nil, fmt.Errorf("the counters of %v lack Total or Growth", c.Port)
		}
		if finding, ok := c.judge(during); ok {
			found = append(found, finding)
		}
		if counts(c.Growth, losses, "") != "" {
			losing = append(losing, c)
		} else if counts(c.Total, pma.ErrorCounters&^damage, "") != "" {
			old = append(old, c)
		}
	}
	if len(losing) > 0 {
		note := sumUp(losing, func(c *PortCounters) *pma.Counters { return c.Growth }, losses, "+")
		note.Message = fmt.Sprintf("%s or dropped packets %s; here %s", words.Count(len(losing), "port waited", "ports waited"), during, note.Message)
		note.Advice = "that is congestion, or follows from another fault; if it lasts, look at the routing and the jobs"
		found = append(found, note)
	}
	if len(old) > 0 {
		note := sumUp(old, func(c *PortCounters) *pma.Counters { return c.Total }, pma.ErrorCounters&^damage, "")
		note.Message = fmt.Sprintf("%s old counts of link downs, waits or dropped packets; here %s", words.Count(len(old), "port has", "ports have"), note.Message)
		note.Advice = "nothing, as reboots and reroutes leave these behind"
		found = append(found, note)
	}
	return found, nil
}

// judge returns the worst that one port's counters say of its own link.
func (c *PortCounters) judge(during string) (_ Finding, found bool) {
	var stuck pma.CounterSet
	for counter, value := range c.Total.In(damage) {
		if value.Stuck {
			stuck |= pma.SetOf(counter)
		}
	}
	f := Finding{Severity: Warning, Port: c.Port, Advice: mendCable}
	switch {
	case counts(c.Growth, damage|flaps, "") != "":
		f.Message = counts(c.Growth, damage|flaps|refusals, "+") + " " + during
		if counts(c.Growth, flaps, "") != "" {
			f.Severity = Error
		}
	case counts(c.Growth, refusals, "") != "":
		f.Message = counts(c.Growth, refusals, "+") + " " + during
		f.Advice = "something sends with a P_Key that this port lacks: compare the job's partition with partitions.conf"
	case stuck != 0:
		f.Message = counts(c.Total, stuck, "") + ": it has stopped counting, and hides new errors"
		f.Advice = "clear it, as with queryerrors --clear-errors, and look again"
	case counts(c.Total, damage, "") != "":
		f.Severity, f.Message = Note, "old counts: "+counts(c.Total, damage, "")
		f.Advice = "nothing, unless they grow under load"
	default:
		return f, false
	}
	return f, true
}

// sumUp returns one note for many ports, with the counts of the one that has most.
// Waits only break ties, since any busy port has billions.
func sumUp(ports []*PortCounters, of func(*PortCounters) *pma.Counters, set pma.CounterSet, sign string) Finding {
	largest := func(c *PortCounters, set pma.CounterSet) (most uint64) {
		for _, value := range of(c).In(set) {
			most = max(most, value.Count)
		}
		return most
	}
	waits := pma.SetOf(pma.PortXmitWait)
	worst := slices.MaxFunc(ports, func(a, b *PortCounters) int {
		return cmp.Or(cmp.Compare(largest(a, set&^waits), largest(b, set&^waits)), cmp.Compare(largest(a, waits), largest(b, waits)))
	})
	others := without(lists.Map(ports, func(c *PortCounters) *smp.Port { return c.Port }), worst.Port)
	return Finding{Port: worst.Port, Others: others, Message: counts(of(worst), set, sign)}
}
