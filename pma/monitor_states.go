package pma

// The monitor is two state machines: one for its view of the subnet, and one for
// each device. Their states change only in this file.

// viewState says how far the monitor's view of the subnet can be trusted. Each is
// worse than the one before.
type viewState uint8

const (
	viewCurrent viewState = iota // discoveries come at their interval
	viewDoubted                  // a discovery is due now; if it fails, reading goes on
	viewVoid                     // nothing is read until a discovery has succeeded
)

type viewEvent uint8

const (
	changeSuspected viewEvent = iota // a link or a device has changed
	addressesLost                    // LIDs have moved, or our port is new, changed or cut off
	discoverySucceeded
	discoveryFailed
)

func (m *Monitor) on(event viewEvent) {
	switch {
	case event == addressesLost:
		m.view = viewVoid
	case event == changeSuspected:
		m.view = max(m.view, viewDoubted)
	case event == discoverySucceeded, m.view == viewDoubted:
		m.view = viewCurrent
	}
}

// deviceState says what the monitor expects of a device.
type deviceState uint8

const (
	// The last discovery found it.
	answering deviceState = iota // it is new, or answered when it was last asked
	failing                      // it failed, and gets the whole timeout again
	silent                       // it timed out, and gets only a short wait

	// The last discovery could not read past the port that leads to it. Its LID is verified at each reading.
	hidden
	hiddenSilent

	// It is not read.
	displaced // another device has its LID
	gone      // it has left the subnet
)

type deviceEvent uint8

const (
	foundAsBefore deviceEvent = iota // by a discovery
	foundChanged
	missedBehindUnread
	missed
	lidTaken // by a discovery, or on verifying

	answered // when it was read
	refused
	timedOut
)

func (s deviceState) isListed() bool { return s == answering || s == failing || s == silent }

func (s deviceState) isSilent() bool { return s == silent || s == hiddenSilent }

func (s deviceState) after(event deviceEvent) deviceState {
	switch {
	case event == foundChanged:
		return answering
	case event == missed:
		return gone
	case event == lidTaken:
		return displaced
	case s.isListed():
		return s.listedAfter(event)
	case s == displaced, s == gone, event == missedBehindUnread:
		return s
	case event == answered:
		return hidden
	}
	return hiddenSilent
}

func (s deviceState) listedAfter(event deviceEvent) deviceState {
	switch {
	case event == missedBehindUnread:
		return hiddenSilent
	case event == timedOut:
		return silent
	case event == answered, event == foundAsBefore && s == answering:
		return answering
	}
	return failing
}

// on applies an event to the device's state, and reports whether that changes the
// monitor's view of the subnet. After a discovery, it does if the device has come or
// gone. After a read, it does if a hidden device answers again, or if a device has
// begun to fail: the missing reading may be the one that would show that LIDs have
// moved.
func (d *device) on(event deviceEvent) (news bool) {
	was := d.state
	d.state = was.after(event)
	if was.isListed() && d.state.isListed() {
		return was == answering && d.state != answering || event == foundChanged
	}
	return d.state != was
}
