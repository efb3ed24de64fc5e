package pma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// pathCache is an SLSource that keeps what it has learnt.
type pathCache interface {
	Fill(ctx context.Context) error
	InvalidateAll()
}

// findAndFill gets a subnet, and reports whether the SLs were renewed too.
func findAndFill(
	ctx context.Context, sls SLSource, get func(context.Context) (*smp.Subnet, error),
) (subnet *smp.Subnet, filled bool, err error) {
	var findErr error
	find := func(ctx context.Context) (*smp.Subnet, error) {
		subnet, findErr = get(ctx)
		return subnet, findErr
	}
	switch paths := sls.(type) {
	case interface {
		FillDuring(context.Context, func(context.Context) (*smp.Subnet, error)) (*smp.Subnet, error)
	}:
		found, err := paths.FillDuring(ctx, find)
		return found, found != nil && errors.Is(findErr, err), err // a failure adds to find's error
	case pathCache:
		fillErr := paths.Fill(ctx)
		subnet, err = find(ctx)
		return subnet, fillErr == nil, errors.Join(err, fillErr)
	}
	subnet, err = find(ctx)
	return subnet, true, err
}

// discover gets the subnet and its SLs again. It fails only if the sweep cannot
// go on with what was known before.
func (m *Monitor) discover(ctx context.Context) error {
	sls, _ := unwrap(m.sls)
	m.subscribe(ctx, sls)
	m.filledAt = time.Now()
	subnet, filled, err := findAndFill(ctx, sls, m.findAndFollow)
	changed, event := m.view == viewDoubted, discoveryFailed
	switch {
	case subnet == nil:
		err = cmp.Or(err, smp.ErrNoSubnet)
	case isCutOff(subnet): // the other nodes may well be fine
		err = fmt.Errorf("the local port's state is %v", subnet.Origin.Info.State)
		m.on(addressesLost)
	default:
		first := m.subnet == nil
		changed, event = m.update(subnet, &m.monitorSettings) && !first || changed, discoverySucceeded
	}
	if paths, ok := sls.(pathCache); ok && !filled && (changed || m.view == viewVoid) {
		paths.InvalidateAll()
	}
	m.schedule(changed || err != nil && m.discoveryErr == nil)
	m.discoveryErr = err
	m.on(event)
	if event == discoveryFailed && (m.view == viewVoid || ctx.Err() != nil || errors.Is(err, ibmad.ErrClosed)) {
		return err
	}
	return nil
}

func (m *Monitor) findAndFollow(ctx context.Context) (*smp.Subnet, error) {
	find := func(ctx context.Context) (*smp.Subnet, error) { return m.find(ctx, m.client) }
	if m.follower == nil {
		return find(ctx)
	}
	return m.follower.Discover(ctx, find)
}

// refill gets all SLs again for a while after a notice. A cache that follows notices
// keeps dropping its SLs until the subnet manager has had time to reroute, and the
// sweep would otherwise send a query for each SL.
func (m *Monitor) refill(ctx context.Context, noticed time.Time) {
	const reroute = time.Minute

	if m.filledAt.After(noticed.Add(reroute)) {
		return
	}
	m.filledAt = time.Now()
	sls, _ := unwrap(m.sls)
	known := func(context.Context) (*smp.Subnet, error) { return m.subnet, nil }
	_, _, _ = findAndFill(ctx, sls, known) // the reads report what is missing
}

func isCutOff(s *smp.Subnet) bool {
	return s.Origin != nil && s.Origin.Num != 0 &&
		s.Origin.Info.State >= smp.StateDown && s.Origin.Info.State < smp.StateActive
}

// schedule sets the time of the next discovery. The subnet manager takes a while to
// answer a change with new LIDs and routes, so discoveries come sooner after a change,
// and then at growing intervals.
func (m *Monitor) schedule(unsettled bool) {
	const soon = 5 * time.Second

	now := time.Now()
	switch {
	case unsettled:
		m.discoveryGap = soon
	case m.discoveredAt.IsZero():
		m.discoveryGap = m.discoverEvery
	default:
		m.discoveryGap = 2 * max(m.discoveryGap, now.Sub(m.discoveredAt))
	}
	m.discoveredAt, m.discoveryGap = now, min(m.discoveryGap, m.discoverEvery)
}
