package health

import (
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/internal/words"
)

// NagiosStatus is the exit status of a plug-in for Nagios, Icinga or Sensu.
type NagiosStatus int

// The statuses.
const (
	NagiosOK       NagiosStatus = iota
	NagiosWarning               // there are warnings
	NagiosCritical              // there are errors
	NagiosUnknown               // there is neither, but something is Unread
)

// Line returns a plug-in's line with this status. The text is made safe for it.
func (s NagiosStatus) Line(text string) string {
	name := [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[min(uint(s), uint(NagiosUnknown))]
	return "INFINIBAND " + name + " - " + strings.ReplaceAll(words.Printable(text), "|", "/") // a bar starts the figures
}

// Nagios returns the one line that a plug-in prints, with the verdict, the worst finding
// and the counts as performance data.
func (r *Report) Nagios() (line string, status NagiosStatus) {
	switch {
	case r.Count(Error) > 0:
		status = NagiosCritical
	case r.Count(Warning) > 0:
		status = NagiosWarning
	case !r.OK():
		status = NagiosUnknown
	}
	text := r.Verdict()
	if r.Faulty() {
		worst := r.Findings[0]
		text += fmt.Sprintf(" Worst: %s: %s: %s", worst.Kind, worst.Where(), worst.Message)
	}
	switches, adapters := r.countNodes()
	return fmt.Sprintf("%s | errors=%d warnings=%d notes=%d switches=%d adapters=%d",
		status.Line(text), r.Count(Error), r.Count(Warning), r.Count(Note), switches, adapters), status
}
