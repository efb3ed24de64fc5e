package pma

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// linksChanged reports whether a link has gone down or come back since the last discovery.
//
// LinkDownedCounter shows that, unless it is stuck or the device does not count. So a port
// whose counter is stuck is asked for its state. A port that has received nothing is asked
// too, unless the subnet is quiet (see isQuiet). While the subnet is followed, a rise of the
// counter may only repeat what notices have reported, so the port's state is checked first.
func (m *Monitor) linksChanged(ctx context.Context, quiet, followed bool) (bool, error) {
	toAsk := map[*device][]*smp.Port{}
	ask := func(p *smp.Port) {
		near := nearerEnd(p)
		if at := m.byID[idOf(near)]; at != nil && !slices.Contains(toAsk[at], near) {
			toAsk[at] = append(toAsk[at], near)
		}
	}
	for _, d := range m.devices {
		for h, r := range d.readings() {
			switch {
			case h.showsLinkChange(r):
				if !followed {
					return true, nil
				}
				ask(h.Port)
			case m.mayBeDownUnseen(d, h) && hasRoute(h.Port) &&
				(r.Counters.stuck.Has(LinkDownedCounter) || !quiet && h.receivedNothing(r)):
				ask(h.Port)
			}
		}
	}
	unread, err := m.visit(ctx, slices.Collect(maps.Keys(toAsk)), func(d *device, at *smp.Device) error {
		return at.Each(ctx, len(toAsk[d]), func(i int) error {
			info, err := smp.Get[smp.PortInfo](ctx, m.client, at.Address, toAsk[d][i].Num)
			if err == nil && info.State != toAsk[d][i].Info.State {
				return errors.New("its state has changed")
			}
			return err
		})
	})
	return len(unread) > 0, err
}

// hasUncheckedIdleLink reports whether a link has received nothing, and its state cannot
// be read because SMPs are not in use. Only a discovery then shows whether the link is
// down. It reports false while the SA does not answer.
func (m *Monitor) hasUncheckedIdleLink() bool {
	return !errors.Is(m.polling, ibmad.ErrTimeout) && slices.ContainsFunc(m.devices, func(d *device) bool {
		return !hasRoute(d.end) &&
			d.anyReading(func(h *history, r *Reading) bool { return m.mayBeDownUnseen(d, h) && h.receivedNothing(r) })
	})
}

// mayBeDownUnseen reports whether a port's link could go down unnoticed. The link
// to a host that is being read cannot, because that host would stop answering.
func (m *Monitor) mayBeDownUnseen(d *device, h *history) bool {
	if !d.state.isListed() || h.State <= smp.StateDown || h.Time.IsZero() || h.Port.Node.Type != smp.Switch {
		return false
	}
	if peer := h.Port.Peer; peer != nil && peer.Node.Type != smp.Switch {
		host := m.byID[idOf(peer)]
		return host == nil || host.results == nil
	}
	return true
}

// hasRoute reports whether the port was discovered, so that SMPs may be sent to it.
func hasRoute(p *smp.Port) bool {
	_, directed := p.Address().Route()
	return directed
}

// nearerEnd returns the end of a switch's cable whose route does not lead through that cable.
func nearerEnd(p *smp.Port) *smp.Port {
	if p.Peer == nil || p.Peer.Node.Type != smp.Switch {
		return p
	}
	own, _ := p.Address().Route()
	other, _ := p.Peer.Address().Route()
	if other.Len() < own.Len() {
		return p.Peer
	}
	return p
}

// showsLinkChange reports whether the counters show that the link has gone down or
// come back.
func (h *history) showsLinkChange(r *Reading) bool {
	return h.rose(r, LinkDownedCounter) || h.State == smp.StateDown && h.rose(r, PortRcvPkts)
}

func (h *history) rose(r *Reading, counter Counter) bool {
	return (h.present & r.Counters.present).Has(counter) && r.Counters.counts[counter] > h.last[h.index(counter)]
}

func (h *history) receivedNothing(r *Reading) bool { return !h.rose(r, PortRcvPkts) }
