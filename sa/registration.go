package sa

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
)

// registration is the SA's record that our port wants Reports.
type registration struct {
	client *ibmad.Client
	qp     ibmad.QP        // where they are to arrive
	local  ibmad.LocalPort // when the record was made

	// unshown counts the rounds in a row in which the SA took the record but would not
	// show it. One such round suggests a subnet manager that has just come back. More
	// suggest one that never shows its records.
	unshown int
}

// request returns the request for each generic trap from any port.
//
// On ibsim, programs on one port each have a queue pair and so a record, but the SA
// does not show whose a record is. The SA ignores LIDEnd in this request, so LIDEnd
// is used to tell the records apart.
func (r *registration) request() *InformInfo {
	const second = 18
	return &InformInfo{
		LIDBegin: 0xffff, LIDEnd: ibmad.LID(r.qp - ibmad.QP1), Generic: 1, Subscribe: 1,
		Type: 0xffff, Trap: 0xffff, RespTime: second, Producer: 0xffffff,
	}
}

// begin makes the record. If it is there already, nothing changes.
func (r *registration) begin(ctx context.Context) error {
	local, err := localPort(r.client)
	if err != nil {
		return err
	}
	held, err := Set(ctx, r.client, r.request())
	if err != nil {
		return err
	} else if held.Subscribe == 0 {
		return StatusDenied
	}
	r.local = local
	return nil
}

// end removes the record. An SA that has already forgotten it refuses, which is no error.
func (r *registration) end(ctx context.Context) error {
	request := r.request()
	request.Subscribe, request.QP = 0, r.qp
	_, err := Set(ctx, r.client, request)
	if errors.Is(err, StatusInvalidRequest) || errors.Is(err, StatusNoRecords) {
		return nil
	}
	return err
}

// renew makes the record again unless the SA shows it, and reports whether it may
// have been missing.
func (r *registration) renew(ctx context.Context) (lapsed bool, err error) {
	const neverShows, tryAgainEvery = 2, 20

	local, err := localPort(r.client)
	if err != nil {
		return true, err
	}
	if local.SMLID != r.local.SMLID || local.LID != r.local.LID {
		r.unshown = 0
		return true, r.begin(ctx)
	}
	if r.unshown >= neverShows && r.unshown%tryAgainEvery != 0 {
		r.unshown++
		return false, r.begin(ctx)
	}
	held, shown := Get(ctx, r.client, &InformInfoRecord{SubscriberGID: local.GID})
	switch {
	case shown == nil && held.Trap == r.request().Trap && held.LIDEnd == r.request().LIDEnd:
		r.unshown = 0
		return false, nil
	case shown == nil || errors.Is(shown, StatusNoRecords):
		r.unshown = 0
		return true, r.begin(ctx)
	case errors.Is(shown, StatusTooManyRecords):
		// The SA has our record, and some that earlier programs left behind. A new subnet manager would have none.
		return false, r.begin(ctx)
	}
	err = r.begin(ctx)
	if err == nil {
		r.unshown++
	}
	return isUnanswered(shown) && r.unshown <= neverShows, err
}
