package sa

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// ErrMembersHidden comes inside a [*smp.PartialError] with multicast groups whose
// members are not known.
var ErrMembersHidden = errors.New("the SA lists a group's members only for its key (SM_Key)")

// ReadGroups returns the multicast groups and their members, in the order of their
// MLIDs. The SA shows only the groups of partitions that our port is in. Without
// [WithSMKey] or [ibmad.WithSAKey] they come with no members, and [ErrMembersHidden].
//
// It takes two queries. Where tables arrive cut, it takes one for each MLID that a
// switch has room for, and up to one for each group and port.
func ReadGroups(ctx context.Context, client *ibmad.Client, options ...Option) ([]smp.MulticastGroup, error) {
	const op = "read the multicast groups"

	local, err := localPort(client)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	r := groupReader{client: client, local: local, options: options}
	trusted := hasKey(client, options)
	records, err := r.groups(ctx)
	if err == nil && trusted {
		var members []MCMemberRecord
		members, err = r.members(ctx, records)
		records = append(records, members...)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", op, err)
	case !trusted && len(records) > 0:
		return toGroups(records), &smp.PartialError{Op: op, Err: ErrMembersHidden}
	}
	return toGroups(records), nil
}

// Groups is [ReadGroups] with the cache's client. It keeps nothing.
func (c *Cache) Groups(ctx context.Context) ([]smp.MulticastGroup, error) {
	return ReadGroups(ctx, c.client)
}

type groupReader struct {
	client  *ibmad.Client
	local   ibmad.LocalPort
	options []Option
}

// listGroups returns a record for each group that matches. It first asks without the
// key, because with the key the SA lists members, and so leaves out empty groups. It
// sends the key only if the SA does not answer without it.
func listGroups(
	ctx context.Context, client *ibmad.Client, filter *MCMemberRecord, options ...Option,
) ([]MCMemberRecord, error) {
	if hasKey(client, options) {
		keyless := append(slices.Clip(options), withoutKey, once, WithTimeout(tablePatience))
		groups, err := getTable(ctx, client, filter, keyless...)
		if !errors.Is(err, ibmad.ErrTimeout) {
			return groups, err
		}
	}
	return getTable(ctx, client, filter, options...)
}

func hasKey(client *ibmad.Client, options []Option) bool {
	return newQuery(client, query{}, options).header.SMKey != 0
}

func (r *groupReader) groups(ctx context.Context) ([]MCMemberRecord, error) {
	const firstMLID, mostMLIDs = ibmad.MaxUnicastLID + 1, 0x3fff

	groups, err := listGroups(ctx, r.client, &MCMemberRecord{}, r.options...)
	if !errors.Is(err, ErrCut) {
		return groups, err
	}
	mlids := mostMLIDs
	if sw, err := firstSwitch(ctx, r.client, r.local); err == nil {
		mlids = min(mlids, int(sw.MulticastFDBCap))
	}
	byMLID := func(i int) *MCMemberRecord { return &MCMemberRecord{MLID: firstMLID + ibmad.LID(i)} }
	return r.gather(ctx, mlids, byMLID, []Option{withoutKey})
}

// members returns a record for each member of each group.
func (r *groupReader) members(ctx context.Context, groups []MCMemberRecord) ([]MCMemberRecord, error) {
	members, err := getTable(ctx, r.client, &MCMemberRecord{}, r.options...)
	if !errors.Is(err, ErrCut) || len(groups) == 0 {
		return members, err
	}
	ports, _, err := halfWorld(ctx, r.client, r.local, nil)
	if err != nil {
		return nil, err
	}
	members = nil
	for _, group := range groups {
		more, err := getTable(ctx, r.client, &MCMemberRecord{MGID: group.MGID}, r.options...)
		if errors.Is(err, ErrCut) {
			more, err = r.gather(ctx, len(ports), func(i int) *MCMemberRecord {
				return &MCMemberRecord{MGID: group.MGID, PortGID: ports[i].DGID}
			}, r.options)
		}
		if err != nil {
			return nil, err
		}
		members = append(members, more...)
	}
	return members, nil
}

// gather returns the records that match any of n filters.
func (r *groupReader) gather(
	ctx context.Context, n int, filter func(i int) *MCMemberRecord, options []Option,
) ([]MCMemberRecord, error) {
	found := make([][]MCMemberRecord, n)
	err := fanout.Each(ctx, n, ibmad.MaxPerSA, func(i int) (err error) {
		found[i], err = getTable(ctx, r.client, filter(i), options...)
		return err
	})
	return slices.Concat(found...), err
}

func toGroups(records []MCMemberRecord) (groups []smp.MulticastGroup) {
	slices.SortFunc(records, func(a, b MCMemberRecord) int {
		return cmp.Or(cmp.Compare(a.MLID, b.MLID), bytes.Compare(a.MGID[:], b.MGID[:]),
			cmp.Compare(a.PortGID.GUID(), b.PortGID.GUID()))
	})
	records = slices.Compact(records)
	for i, r := range records {
		if i == 0 || r.MGID != records[i-1].MGID {
			groups = append(groups,
				smp.MulticastGroup{MGID: r.MGID, MLID: r.MLID, PKey: r.PKey, SL: r.SL, MTU: r.MTU, Rate: r.Rate})
		}
		if group := &groups[len(groups)-1]; r.PortGID.GUID() != 0 {
			group.Members = append(group.Members, smp.GroupMember{Port: r.PortGID.GUID(), JoinState: r.JoinState})
		}
	}
	return groups
}
