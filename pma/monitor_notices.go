package pma

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/smp"
)

// subscribe starts to follow the notices, unless the monitor does already, or cannot.
func (m *Monitor) subscribe(ctx context.Context, sls SLSource) {
	subscriber, ok := sls.(smp.Subscriber)
	switch {
	case m.follower != nil:
	case m.noNotices:
		m.polling = errors.New("notices are turned off")
	case !ok:
		m.polling = errors.New("the SLSource cannot subscribe")
	default:
		m.follower = smp.NewFollower(ctx, m.client, subscriber)
	}
}

// takeNotices applies the follower's status, except for its subnet: see catchUp.
func (m *Monitor) takeNotices() smp.FollowerStatus {
	if m.follower == nil {
		return smp.FollowerStatus{Polling: m.polling}
	}
	status := m.follower.Status()
	m.polling, m.round = status.Polling, status.Round
	if status.Stale {
		m.on(changeSuspected)
	}
	m.addDowns(status.Downs)
	return status
}

// catchUp applies the subnet that the follower has built from notices. Call it before the
// reads. Unlike a discovery, the follower has not checked every LID, so its subnet cannot
// confirm a reading that was taken earlier.
func (m *Monitor) catchUp(status smp.FollowerStatus) {
	switch {
	case status.Subnet == nil || status.Subnet == m.subnet || m.view != viewCurrent:
	case isCutOff(status.Subnet):
		m.on(addressesLost)
	default:
		m.update(status.Subnet, &m.monitorSettings)
		m.discoveryErr = status.Holes
	}
}

// isQuiet reports whether notices arrive, and neither they nor the cables that are read in
// turn show a link or LID that differs from the monitor's subnet.
func (m *Monitor) isQuiet(status smp.FollowerStatus) bool {
	return status.Polling == nil && !status.Busy && !status.Stale && (status.Subnet == nil || status.Subnet == m.subnet)
}
