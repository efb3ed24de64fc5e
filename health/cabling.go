package health

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/dump"
)

func cabling(f *Facts) (found []Finding, _ error) {
	if f.Plan == nil {
		return nil, errors.New("no cabling plan was given")
	}
	review, err := f.Plan.Review(f.Subnet)
	if err != nil {
		return nil, err
	}
	unread, hidden := f.unreadPorts(), 0
	for _, fault := range review.Faults {
		if fault.Kind == dump.CableMissing && len(unread) > 0 && (fault.Port == nil || unread[fault.Port]) {
			hidden++
			continue
		}
		finding := Finding{
			Severity: Error, Port: fault.Port, Message: fmt.Sprintf("%s: %s", fault.Kind, fault.Message), Advice: fault.Advice,
		}
		if fault.Kind != dump.CablesSwapped && fault.Kind != dump.CableMiswired && fault.Kind != dump.CableMissing {
			finding.Severity = Warning
		}
		found = append(found, finding)
	}
	var caveats []string
	if hidden > 0 {
		caveats = append(caveats, "the cables at and behind nodes that do not answer were not compared")
	}
	if caveat := review.Caveat(); caveat != "" {
		caveats = append(caveats, caveat)
	}
	if caveats == nil {
		return found, nil
	}
	return found, incomplete(errors.New(strings.Join(caveats, "; ")))
}
