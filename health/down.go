package health

import (
	"cmp"
	"errors"

	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// downLinks warns of a cable that is plugged in and cannot make a link. The ports that
// just find nothing at the other end, as when a host is switched off, share one note.
// The disabled ports share another.
func downLinks(f *Facts) (found []Finding, err error) {
	var alone, disabled []*smp.Port
	anyDown, told := false, 0
	for p := range f.Subnet.Ports() {
		anyDown = anyDown || isDown(p)
		if p.Num != 0 && p.Info.PhysState == smp.PhysDisabled {
			disabled = append(disabled, p)
		}
	}
	for port, facts := range f.devicePorts() {
		if facts.Status == nil || !isDown(port) {
			continue
		}
		told++
		switch code := facts.Status.Code; {
		case code == mlx.StatusOK || code == mlx.StatusDisabled || code == mlx.StatusNotKnown || code == mlx.StatusUnplugged:
		case code.IsFault():
			found = append(found, Finding{
				Severity: Warning, Port: port, Advice: code.Advice(),
				Message: "a cable is plugged in, but the link is down: " + facts.Status.String(),
			})
		default:
			alone = append(alone, port)
		}
	}
	if len(alone) > 0 {
		found = append(found, portsNote(alone, "has a cable and no link", "have a cable and no link",
			"nothing, if the other end is switched off or not in use"))
	}
	if len(disabled) > 0 {
		found = append(found, portsNote(disabled, "is disabled", "are disabled",
			"nothing, if that is meant; otherwise run ibkit port PORT enable"))
	}

	absent, partial := f.gap(TopicDevices)
	if absent == nil && told == 0 && (anyDown || !f.isLive()) { // a file may leave out the ports that are down
		absent = errors.New("no port tells why its link is down")
	}
	if absent != nil && len(found) > 0 {
		return found, incomplete(absent)
	}
	return found, cmp.Or(absent, partial)
}

// portsNote returns one note for many ports, such as "3 ports are disabled: ...".
func portsNote(ports []*smp.Port, one, many, advice string) Finding {
	return Finding{
		Port: ports[0], Others: ports[1:], Advice: advice, Figures: Figures{"ports": float64(len(ports))},
		Message: words.Count(len(ports), "port "+one, "ports "+many) + ": " + listed(ports),
	}
}

// isDown reports whether a port has no link, and has not been disabled.
func isDown(p *smp.Port) bool {
	return p.Num != 0 && p.Info.State == smp.StateDown && p.Info.PhysState != smp.PhysDisabled
}
