package ibmad

import (
	"errors"
	"fmt"
)

var (
	// ErrTimeout means that a request got no reply, after every retry. A wrong
	// M_Key looks the same.
	ErrTimeout = errors.New("no reply")

	// ErrClosed means that the client or its transport was closed. A client
	// whose transport has failed, as when its device is removed, gives an error
	// that matches both this and the cause.
	ErrClosed = errors.New("port is closed")

	// ErrNoLID means that a request was to go by LID to a port that has none.
	ErrNoLID = errors.New("no LID assigned; is a subnet manager running?")

	// ErrNeedsGID means that the local port refused a request with no [Endpoint.GID],
	// as RoCE ports and some virtual functions do. Send it again with one.
	ErrNeedsGID = errors.New("the port sends nothing without the destination's GID")

	// ErrClaimed means that another process, or another client in this process,
	// already receives that kind of request on the port.
	ErrClaimed = errors.New("another program on this port already receives these requests")

	// ErrMissed means that a [Listener] dropped requests, as its reader fell behind.
	ErrMissed = errors.New("requests were dropped, because they were not read in time")
)

// Status is the status field of a reply (IBA 13.4.7). One that is not zero is
// returned as an error, so that errors.Is(err, ibmad.StatusUnsupportedAttribute)
// works. The upper byte belongs to the class.
type Status uint16

// The statuses that all classes share.
const (
	StatusBusy                 Status = 0x0001
	StatusRedirect             Status = 0x0002
	StatusBadVersion           Status = 0x0004
	StatusUnsupportedMethod    Status = 0x0008
	StatusUnsupportedAttribute Status = 0x000c
	StatusInvalidField         Status = 0x001c

	// StatusReturning marks a directed-route SMP on its way back. It is not an
	// error, and the client clears the bit.
	StatusReturning Status = 0x8000
)

var statusTexts = map[Status]string{
	StatusBusy:                 "busy",
	StatusRedirect:             "redirected",
	StatusBadVersion:           "class version not supported",
	StatusUnsupportedMethod:    "method not supported",
	StatusUnsupportedAttribute: "attribute not supported",
	StatusInvalidField:         "invalid value in the attribute or its modifier",
}

// Error returns the status in words where it has them, and its number.
func (s Status) Error() string {
	if text, ok := statusTexts[s]; ok {
		return fmt.Sprintf("%s (MAD status 0x%04x)", text, uint16(s))
	}
	return fmt.Sprintf("MAD status 0x%04x", uint16(s))
}

// Is makes the statuses that mean "not supported" match [errors.ErrUnsupported].
func (s Status) Is(target error) bool {
	return target == errors.ErrUnsupported &&
		(s == StatusBadVersion || s == StatusUnsupportedMethod || s == StatusUnsupportedAttribute)
}
