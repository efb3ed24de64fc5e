package queryerrors

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// linkInfo returns the line that ibqueryerrors -r prints about a port's cable.
func linkInfo(p *smp.Port) string {
	link, best := p.Link(), p.BestLink()
	state, phys := max(p.Info.State, smp.StateDown), "?" // discovery may have failed to read it
	if p.Info.PhysState != 0 {
		phys = p.Info.PhysState.String()
	}
	cable := fmt.Sprintf("%3s %18s", strings.ToUpper(link.Width.String()), laneRates[link.Speed])
	if state == smp.StateDown {
		cable = strings.Repeat(" ", 13)
	}
	near := fmt.Sprintf("       Link info: %6d%4d[  ] ==(%s %6v/%8s)==>  ", p.LID(), p.Num, cable, state, phys)
	if p.Peer == nil {
		return near + `           [  ] "" ( )`
	}

	var width, speed string
	if state == smp.StateDown { // the cable is known from a file
		best = link
	}
	if best.Width != link.Width {
		width = "Could be " + strings.ToUpper(best.Width.String())
	}
	switch {
	case best.Speed == link.Speed:
	case best.Speed == smp.FDR10 && link.Speed == smp.QDR:
		speed = "Could be FDR10 (Found link at QDR but expected speed is FDR10)"
	case best.Speed == smp.FDR10:
		speed = "Could be FDR10"
	default:
		speed = "Could be " + laneRates[best.Speed]
	}
	return near + fmt.Sprintf(`%v %6d %4d[  ] "%s" (%s %s)`,
		p.Peer.GUID, p.Peer.LID(), p.Peer.Num, p.Peer.Node.Name(), width, speed)
}

var laneRates = map[smp.Speed]string{
	smp.SDR: "2.5 Gbps", smp.DDR: "5.0 Gbps", smp.QDR: "10.0 Gbps", smp.FDR10: "10.0 Gbps (FDR10)",
	smp.FDR: "14.0625 Gbps", smp.EDR: "25.78125 Gbps", smp.HDR: "53.125 Gbps", smp.NDR: "106.25 Gbps",
	smp.XDR: "212.5 Gbps",
}

// portReader returns a function that reads the present state of a port from a topology
// file.
func portReader(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet) func(*smp.Port) (*smp.Port, error) {
	devices := sync.OnceValue(func() map[*smp.Port]*smp.Device {
		ends := slices.Collect(subnet.EndPorts())
		visit, devices := smp.NewVisit(client, subnet, ends), make(map[*smp.Port]*smp.Device, len(ends))
		for i, end := range ends {
			devices[end] = visit.Device(i)
		}
		return devices
	})
	return func(p *smp.Port) (*smp.Port, error) {
		device := devices()[p.EndPort()]
		if err := device.Verify(ctx); err != nil {
			return nil, err
		}
		return device.ReadPort(ctx, p)
	}
}
