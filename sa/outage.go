package sa

import (
	"errors"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// outage decides when a Cache gives up on the SA. Without it, a thousand misses
// would each wait for their own timeout, four at a time.
type outage struct {
	lastFailed bool // the last query to end got no answer

	lid   ibmad.LID // of the SA that was given up on
	until time.Time
	cause error
}

// check returns why the SA at this LID is not to be asked now, or nil.
func (o *outage) check(sm ibmad.LID) error {
	if sm == o.lid && time.Now().Before(o.until) {
		return o.cause
	}
	return nil
}

// record notes how a query ended while others were under way, and reports whether
// to give up. One failure among many queries may be a lost packet, so it then takes
// two in a row.
func (o *outage) record(err error, sm ibmad.LID, others int) (giveUp bool) {
	const retryAfter = 10 * time.Second

	failed := isUnanswered(err)
	giveUp = failed && (o.lastFailed || others == 0)
	o.lastFailed = failed && !giveUp
	if giveUp && o.check(sm) == nil {
		o.lid, o.until, o.cause = sm, time.Now().Add(retryAfter), err
	}
	return giveUp
}

func isUnanswered(err error) bool {
	return errors.Is(err, ibmad.ErrTimeout) || errors.Is(err, ibmad.StatusBusy)
}
