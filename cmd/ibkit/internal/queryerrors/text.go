package queryerrors

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// textFormat prints the lines of ibqueryerrors.
type textFormat struct{ *flags }

func (t textFormat) row(r *pma.Reading, shown []pma.Counter, link *smp.Port, first bool) {
	node, guid, port := r.Port.Node, uint64(r.Port.GUID), fmt.Sprint(r.Port.Num)
	if t.counters {
		guid = uint64(node.GUID)
	}
	if r.Sum {
		port = "ALL"
	}
	switch {
	case !first:
	case t.counters:
		fmt.Fprintf(cli.Stdout, "Data Counters for %#x \"%s\"\n", guid, node.Name())
	case node.Type == smp.Switch:
		fmt.Fprintf(cli.Stdout, "Errors for %#x \"%s\"\n", guid, node.Name())
	default:
		fmt.Fprintf(cli.Stdout, "Errors for \"%s\"\n", node.Name())
	}

	fmt.Fprintf(cli.Stdout, "   GUID %#x port %s:", guid, port)
	var stuck []string
	for _, counter := range shown {
		value, _ := r.Counters.Get(counter)
		if pma.TrafficCounters.Has(counter) || pma.ErrorCounters.Has(counter) && r.Capabilities.Has(pma.CapExtendedErrors) {
			fmt.Fprintf(cli.Stdout, " [%v == %d (%s)]", counter, value.Count, withUnit(counter, value.Count))
		} else {
			fmt.Fprintf(cli.Stdout, " [%v == %d]", counter, value.Count)
		}
		if value.Stuck {
			stuck = append(stuck, counter.String())
		}
		if value.Invalid && !r.Sum {
			cli.Warn("%v: the 64-bit %v is just under 2^64, which is not a count, so the narrow counter is shown", r.Port, counter)
		}
	}
	fmt.Fprintln(cli.Stdout)
	if r.Sum {
		return
	}
	if t.links && link != nil {
		fmt.Fprintln(cli.Stdout, linkInfo(link))
	}
	if stuck != nil {
		cli.Warn("%v: stuck at the maximum, so the true count may be higher: %s", r.Port, strings.Join(stuck, ", "))
	}
}

// withUnit returns a count in powers of 1,024, and data in bytes. It works in
// float32 so as to round as ibqueryerrors does.
func withUnit(counter pma.Counter, count uint64) string {
	power := max(bits.Len64(count)-1, 0) / 10
	scaled, unit := float32(count)/float32(uint64(1)<<(10*power)), ""
	if counter == pma.PortXmitData || counter == pma.PortRcvData {
		scaled, unit = 4*scaled, "B"
		if scaled > 1024 {
			scaled, power = scaled/1024, power+1
		}
	}
	return fmt.Sprintf("%.3f%s%s", scaled, [...]string{"", "K", "M", "G", "T", "P", "E"}[power], unit)
}

func (textFormat) end(r *report, err error) {
	if err != nil {
		return // a summary would suggest that the sweep was complete
	}
	fmt.Fprintf(cli.Stdout, "\n## Summary: %d nodes checked, %d bad nodes found\n", r.summary.Nodes, r.summary.BadNodes)
	fmt.Fprintf(cli.Stdout, "##          %d ports checked, %d ports have errors beyond threshold\n",
		r.summary.Ports, r.summary.BadPorts)
	fmt.Fprint(cli.Stdout, "## Thresholds: ")
	for _, t := range r.thresholds {
		fmt.Fprintf(cli.Stdout, "[%v = %d]", t.Counter, t.Limit)
	}
	if len(r.failures) > 0 {
		fmt.Fprintf(cli.Stdout, "\n##          %d PMA query failures", len(r.failures))
	}
	fmt.Fprint(cli.Stdout, "\n## Suppressed:")
	for _, counter := range r.suppressed {
		fmt.Fprint(cli.Stdout, " ", counter)
	}
	fmt.Fprintln(cli.Stdout)
}
