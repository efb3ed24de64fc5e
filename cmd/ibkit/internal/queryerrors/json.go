package queryerrors

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// jsonFormat prints one object. It does so piece by piece, because a port must be
// printed before its counters are cleared. Only a write can fail here, and cli.Main
// reports that.
type jsonFormat struct{ separator string }

func newJSONFormat() *jsonFormat {
	fmt.Fprintln(cli.Stdout, `{"ports":[`)
	return new(jsonFormat)
}

func (j *jsonFormat) row(r *pma.Reading, shown []pma.Counter, link *smp.Port, _ bool) {
	row := struct {
		Port     *smp.Port    `json:"port"`
		Peer     *smp.Port    `json:"peer,omitzero"`
		Link     smp.Link     `json:"link,omitzero"`
		Counters pma.Counters `json:"counters"`
	}{Port: r.Port, Peer: r.Port.Peer}
	if link != nil && link.Peer != nil && link.Info.State > smp.StateDown {
		row.Link = link.Link()
	}
	for counter, value := range r.Counters.In(pma.SetOf(shown...)) {
		row.Counters.Put(counter, value)
	}
	fmt.Fprint(cli.Stdout, j.separator)
	j.separator = ","
	_ = cli.PrintJSON(row)
}

func (*jsonFormat) end(r *report, err error) {
	failures := []*smp.NodeError{}
	if unread, ok := errors.AsType[*smp.PartialError](r.unread); ok {
		failures = append(failures, unread.Nodes...)
	}
	failures = append(failures, r.failures...)

	fmt.Fprint(cli.Stdout, `],"failures":`)
	_ = cli.PrintJSON(failures)
	fmt.Fprint(cli.Stdout, `,"summary":`)
	_ = cli.PrintJSON(r.summary)
	fmt.Fprintf(cli.Stdout, `,"complete":%t}`+"\n", err == nil && r.unread == nil && len(failures) == 0)
}
