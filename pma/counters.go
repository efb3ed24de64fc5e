package pma

import (
	"encoding/json"
	"iter"
	"maps"
	"strconv"

	"github.com/ibkit/ibkit/internal/counterfield"
)

// Value is what one counter held.
type Value struct {
	Count uint64 `json:"count"`
	// Stuck means that the counter is at its maximum, where it stays until it is
	// cleared. Count is then a lower bound.
	Stuck bool `json:"stuck,omitempty"`
	// Invalid means that the counter's 64-bit form is just under 2^64, which no real
	// count can reach. Count is then what the narrow form shows, or 0 if the counter has
	// no such form.
	Invalid bool `json:"invalid,omitempty"`
}

// String returns the count in decimal, in the form ">=255" if it is stuck, and
// with a remark if it is invalid.
func (v Value) String() string {
	text := strconv.FormatUint(v.Count, 10)
	if v.Stuck {
		text = ">=" + text
	}
	if v.Invalid {
		text += " (the 64-bit form is just under 2^64, which is not a count)"
	}
	return text
}

// Counters holds the counters of one port. A counter that the device lacks, or
// that was not asked for, is absent rather than zero. The zero Counters is empty.
type Counters struct {
	present, stuck, invalid CounterSet
	counts                  [numCounters]uint64
}

// Get returns a counter's value, and false if it is absent.
func (c *Counters) Get(counter Counter) (Value, bool) {
	if !c.present.Has(counter) {
		return Value{}, false
	}
	return Value{Count: c.counts[counter], Stuck: c.stuck.Has(counter), Invalid: c.invalid.Has(counter)}, true
}

// Put stores a counter's value. It ignores a Counter that has no name.
func (c *Counters) Put(counter Counter, v Value) {
	if counter >= numCounters {
		return
	}
	c.counts[counter] = v.Count
	c.present |= 1 << counter
	c.stuck &^= 1 << counter
	c.invalid &^= 1 << counter
	if v.Stuck {
		c.stuck |= 1 << counter
	}
	if v.Invalid {
		c.invalid |= 1 << counter
	}
}

// merge records the value of one form of a counter, and keeps the higher count. The
// wide form must be merged first, so that a counter whose two forms agree is not marked
// as stuck.
func (c *Counters) merge(counter Counter, count, maximum uint64) {
	switch {
	case !counterfield.IsCount(count):
		c.Put(counter, Value{Invalid: true})
	case !c.present.Has(counter) || count > c.counts[counter]:
		c.Put(counter, Value{Count: count, Stuck: count == maximum, Invalid: c.invalid.Has(counter)})
	}
}

// All yields the counters that are present, in order, zeros too.
func (c *Counters) All() iter.Seq2[Counter, Value] { return c.In(c.present) }

// In yields those counters of a set that are present, in order, zeros too.
func (c *Counters) In(set CounterSet) iter.Seq2[Counter, Value] {
	return func(yield func(Counter, Value) bool) {
		for counter := range set.All() {
			if v, ok := c.Get(counter); ok && !yield(counter, v) {
				return
			}
		}
	}
}

// MarshalJSON returns an object with a member for each counter that is present.
func (c Counters) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(c.All())) }
