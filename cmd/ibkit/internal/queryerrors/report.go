package queryerrors

import (
	"errors"
	"iter"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// report prints readings as they come, and sums them up.
type report struct {
	*flags
	format     format
	thresholds pma.Thresholds
	summary    summary
	unread     error            // of the subnet
	failures   []*smp.NodeError // of the sweep

	// readPort reads the present state of a port from a topology file.
	readPort func(*smp.Port) (*smp.Port, error)

	lastRead, lastShown, lastSilent *smp.Node
}

type summary struct {
	Nodes    int `json:"nodes_checked"`
	BadNodes int `json:"bad_nodes"`
	Ports    int `json:"ports_checked"`
	BadPorts int `json:"bad_ports"`
}

// format is text or JSON.
type format interface {
	// row prints the given counters of a reading, which may be the first of its node.
	// link is its port as it is now, or nil if that is not known.
	row(r *pma.Reading, shown []pma.Counter, link *smp.Port, first bool)
	// end prints the summary of a sweep, which err has cut short unless it is nil.
	end(r *report, err error)
}

func newReport(f *flags, thresholds pma.Thresholds, unread error) *report {
	r := &report{flags: f, format: textFormat{f}, thresholds: thresholds, unread: unread}
	if f.JSON {
		r.format = newJSONFormat()
	}
	return r
}

// print prints a sweep, and returns all that went wrong or was found.
func (r *report) print(sweep iter.Seq2[*pma.Reading, error]) error {
	var fatal, found error
	for reading, err := range sweep {
		if failure, ok := errors.AsType[*smp.NodeError](err); ok {
			r.failures = append(r.failures, failure)
			continue
		}
		if errors.Is(err, pma.ErrNoPorts) && r.guid == nil && r.node == "" && r.route == nil {
			cli.Warn("the subnet has no node of that kind")
			break
		}
		fatal = err
		if fatal == nil {
			fatal = r.add(reading)
		}
		if fatal != nil {
			break
		}
	}
	r.format.end(r, fatal)
	if r.summary.BadPorts > 0 {
		found = cli.ErrFound
	}
	return errors.Join(found, r.unread, smp.Partial("counters", r.failures), fatal)
}

func (r *report) add(reading *pma.Reading) error {
	node, shown := reading.Port.Node, r.shown(reading)
	if node != r.lastRead {
		r.lastRead = node
		r.summary.Nodes++
	}
	if shown != nil {
		first := node != r.lastShown
		r.lastShown = node
		r.format.row(reading, shown, r.link(reading), first)
		if first && !r.counters {
			r.summary.BadNodes++
		}
		if !reading.Sum && !r.counters {
			r.summary.BadPorts++
		}
	}
	// ibqueryerrors does not count port 0 of a switch whose sum has no errors.
	uncounted := reading.Port.Num == 0 && node != r.lastShown && reading.Capabilities.Has(pma.CapAllPortSelect)
	if !reading.Sum && !uncounted {
		r.summary.Ports++
	}
	if r.clearErrors || r.clearCounts {
		return cli.Stdout.Flush() // the counters are cleared next, so print them first
	}
	return nil
}

// link returns the reading's port with its present state and speed, or nil. A file
// would show a link that has failed since as healthy.
func (r *report) link(reading *pma.Reading) *smp.Port {
	switch {
	case reading.Sum:
		return nil
	case r.Topology == "":
		return reading.Port
	case !r.links || reading.Port.Node == r.lastSilent:
		return nil
	}
	now, err := r.readPort(reading.Port)
	if err != nil {
		r.lastSilent = reading.Port.Node
		r.failures = append(r.failures, reading.Port.Errorf("its link: %w", err))
	}
	return now
}

// shown returns the counters to print, in order, or nil to print no row.
func (r *report) shown(reading *pma.Reading) (shown []pma.Counter) {
	add := func(set pma.CounterSet, zeros bool) {
		for counter, value := range reading.Counters.In(set) {
			if zeros || value.Count != 0 {
				shown = append(shown, counter)
			}
		}
	}
	if r.counters {
		add(pma.TrafficCounters, true)
		return shown
	}
	for counter := range reading.Errors() {
		shown = append(shown, counter)
		if r.details {
			add(counter.Details(), false)
		}
	}
	if r.data && shown != nil {
		add(pma.TrafficCounters, false)
	}
	return shown
}
