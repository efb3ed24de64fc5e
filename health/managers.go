package health

import (
	"fmt"

	"github.com/ibkit/ibkit/smp"
)

func (f *Facts) masters() (ports []*smp.Port) {
	for _, m := range f.Managers {
		if m.State == smp.SMMaster {
			ports = append(ports, m.Port)
		}
	}
	return ports
}

// unmanaged reports whether it is known that no subnet manager is master.
func (f *Facts) unmanaged() bool { return f.Gaps[TopicManagers] == nil && len(f.masters()) == 0 }

func managers(f *Facts) ([]Finding, error) {
	switch masters := f.masters(); {
	case len(masters) > 1:
		return []Finding{{
			Severity: Error, Port: masters[0], Others: masters[1:],
			Message: fmt.Sprintf("%d subnet managers are master: %s", len(masters), listed(masters)),
			Advice:  "stop all but one, or give them the same SM_Key so that they can agree",
		}}, nil
	case len(masters) == 0:
		finding := Finding{
			Severity: Error, Message: "no subnet manager answers as master, so no link comes up and no fault is routed round",
			Advice: "start OpenSM, or the manager of a switch",
		}
		if len(f.Managers) > 0 {
			finding.Port = f.Managers[0].Port
			finding.Message += fmt.Sprintf("; this one is %v", f.Managers[0].State)
			finding.Advice = "read its log, or restart it"
		}
		return []Finding{finding}, nil
	}
	return nil, nil
}
