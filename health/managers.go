package health

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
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
func (f *Facts) unmanaged() bool {
	absent, _ := f.gap(TopicManagers)
	return absent == nil && f.Gaps != nil && len(f.masters()) == 0
}

func managers(f *Facts) ([]Finding, error) {
	finding := Finding{Severity: Error, Advice: "read its log, or restart it"}
	switch masters := f.masters(); {
	case f.isCutOff() && f.Subnet.Origin.Info.State == smp.StateDown: // even if the master runs on this very port
		finding.Port, finding.Message = f.Subnet.Origin, "our own port has no link, so no other node can be seen"
		finding.Advice = "check its cable, or choose another port"
	case len(masters) > 1:
		finding.Port, finding.Others = masters[0], masters[1:]
		finding.Message = fmt.Sprintf("%d subnet managers are master: %s", len(masters), listed(masters))
		finding.Figures = Figures{"masters": float64(len(masters))}
		finding.Advice = "stop all but one, or give them the same SM_Key so that they can agree"
	case len(f.Managers) == 0 && f.Gaps == nil: // facts that were filled in by hand
		return nil, errors.New("no subnet manager is known")
	case len(masters) == 0:
		finding.Message = "no subnet manager answers as master, so no link comes up and no fault is routed round"
		if silent := f.timeouts(TopicManagers); len(silent) > 0 {
			finding.Port = silent[0].Node.Port(silent[0].Port)
			finding.Message += "; this one has hung or died"
		} else if len(f.Managers) > 0 {
			finding.Port = f.Managers[0].Port
			finding.Message += fmt.Sprintf("; this one is %v", f.Managers[0].State)
		} else {
			finding.Advice = "start OpenSM, or the manager of a switch"
		}
	case errors.Is(f.Gaps[TopicPaths], ibmad.ErrTimeout) && f.joined(f.Subnet.Origin, masters[0]) && !f.hasTwinSwitches():
		finding.Port, finding.Message = masters[0],
			"it is master, but its SA does not answer, so hosts cannot open new connections"
		finding.Advice += "; a wrong SA key looks the same"
	default:
		return nil, nil
	}
	return []Finding{finding}, nil
}
