package sa

import (
	"context"

	"github.com/ibkit/ibkit/ibmad"
)

// Set gives the SA a record, and returns it as the SA now has it. With an
// [MCMemberRecord] a port joins a multicast group, or creates it, and with a
// [ServiceRecord] it registers a service. As in a filter, only the fields that are
// not zero count, and those of [WithZero].
//
// To join takes MGID, PortGID and JoinState. To create a group also takes QKey,
// PKey, SL, FlowLabel and TrafficClass.
func Set[R any, P Record[R]](ctx context.Context, client *ibmad.Client, record P, options ...Option) (R, error) {
	return exchange(ctx, client, ibmad.MethodSet, record, options)
}

// Delete undoes a [Set], and returns what was deleted. To leave a group takes MGID,
// PortGID and JoinState; to remove a service, its ID, GID and PKey. The SA refuses to
// delete what it does not hold, so a retry is refused too if the reply to the first
// attempt was lost.
func Delete[R any, P Record[R]](ctx context.Context, client *ibmad.Client, record P, options ...Option) (R, error) {
	return exchange(ctx, client, ibmad.MethodDelete, record, options)
}
