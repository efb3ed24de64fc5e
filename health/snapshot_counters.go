package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/internal/archive"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/pma"
)

// counterNames lists a set of counters, which many ports share. It stores their names,
// since a counter's number may change between releases.
type counterNames struct {
	Names  []string
	parsed []pma.Counter `archive:"-"`
}

// storedCounters has a count, and a bit in each mask, for each of its names.
type storedCounters struct {
	Of             *counterNames
	Counts         []uint64
	Stuck, Invalid uint64
}

func convertCounters(s *archive.Stream) {
	archive.Share[pma.Counters](s)
	archive.Share[counterNames](s)
	named := map[pma.CounterSet]*counterNames{}
	var counts []uint64 // each is written before the next is made
	archive.Convert(s, func(counters pma.Counters) (stored storedCounters, _ error) {
		var set pma.CounterSet
		counts = counts[:0]
		for counter, value := range counters.All() {
			if value.Stuck {
				stored.Stuck |= 1 << len(counts)
			}
			if value.Invalid {
				stored.Invalid |= 1 << len(counts)
			}
			set, counts = set|pma.SetOf(counter), append(counts, value.Count)
		}
		if named[set] == nil {
			named[set] = &counterNames{Names: lists.Map(slices.Collect(set.All()), pma.Counter.String)}
		}
		stored.Of, stored.Counts = named[set], counts
		return stored, nil
	}, storedCounters.restore)
}

func (stored storedCounters) restore() (counters pma.Counters, _ error) {
	of := stored.Of
	if of == nil || len(of.Names) != len(stored.Counts) {
		return counters, errors.New("some counters have no names")
	}
	for _, name := range of.Names[len(of.parsed):] {
		counter, err := pma.ParseCounter(name)
		if err != nil {
			return counters, fmt.Errorf("%w (%w)", ErrNewerSnapshot, err)
		}
		of.parsed = append(of.parsed, counter)
	}
	for i, counter := range of.parsed {
		counters.Put(counter, pma.Value{Count: stored.Counts[i], Stuck: stored.Stuck>>i&1 != 0,
			Invalid: stored.Invalid>>i&1 != 0})
	}
	return counters, nil
}
