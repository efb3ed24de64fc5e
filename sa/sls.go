package sa

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// ErrSampled comes with the SLs that [SLsInUse] found, if it read only some of the
// subnet's paths, inside a [*smp.PartialError]. Other paths may use other SLs.
var ErrSampled = errors.New("only a sample of the paths was read")

// SLsInUse returns, in order, the SLs of the subnet's paths, of its multicast
// groups, and of the way to the SA.
//
// A routing engine picks an SL for each pair of ports, so the paths of one port
// are not enough. On a subnet of up to 1,024 ports it reads all pairs. On a larger
// one that would stall the subnet manager, and it reads about a million paths, from
// ports spread over the subnet, and returns their SLs with [ErrSampled]. Where tables
// arrive cut or not at all, those limits are 64 ports and 4,096 paths.
//
// It fails on a limited member of the default partition, from which the SA hides
// most paths. An SL that a QoS policy keeps for one service is not seen.
func SLsInUse(ctx context.Context, client *ibmad.Client) ([]ibmad.SL, error) {
	const op = "find the SLs in use"

	local, err := fullMember(client)
	survey := &slSurvey{client: client, local: local}
	if err == nil {
		err = survey.paths(ctx)
	}
	if err == nil {
		err = survey.groups(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	survey.add(local.SMSL)
	var sls []ibmad.SL
	for sl := range ibmad.SL(ibmad.NumSLs) {
		if survey.seen.Load()&(1<<sl) != 0 {
			sls = append(sls, sl)
		}
	}
	if survey.sampled {
		return sls, &smp.PartialError{Op: op, Err: ErrSampled}
	}
	return sls, nil
}

type slSurvey struct {
	client  *ibmad.Client
	local   ibmad.LocalPort
	seen    atomic.Uint32 // a bit for each SL
	sampled bool
}

func (s *slSurvey) add(sl ibmad.SL) { s.seen.Or(1 << sl) }

func (s *slSurvey) paths(ctx context.Context) error {
	const maxPaths, maxPortsSingly = 1 << 20, 64

	ours, singly, err := halfWorld(ctx, s.client, s.local, nil)
	if err != nil {
		return err
	} else if len(ours) == 0 {
		return errors.New("the SA lists no paths")
	}
	for i := range ours {
		s.add(ours[i].SL)
	}
	// spread returns port i of n that lie evenly among all.
	spread := func(i, n int) *PathRecord { return &ours[i*len(ours)/n] }
	if singly {
		n := min(len(ours), maxPortsSingly)
		s.sampled = n < len(ours)
		return fanout.Each(ctx, n*n, ibmad.MaxPerSA, func(i int) error {
			path, err := onePath(ctx, s.client, s.local, spread(i/n, n).DGID, destination{gid: spread(i%n, n).DGID})
			if err == nil {
				s.add(path.SL)
			} else if !isNoPath(err) {
				return err
			}
			return nil
		})
	}
	// One at a time: each of these keeps a thread of the SA busy.
	n := min(len(ours), maxPaths/len(ours))
	s.sampled = n < len(ours)
	return fanout.Each(ctx, n, 1, func(i int) error {
		paths, err := getTable(ctx, s.client, pathsFrom(spread(i, n).DGID), from(s.local))
		for j := range paths {
			s.add(paths[j].SL)
		}
		return err
	})
}

// groups adds the SLs of multicast groups, which also reveal the SLs of partitions.
func (s *slSurvey) groups(ctx context.Context) error {
	ask := func(filter *MCMemberRecord, options ...Option) error {
		groups, err := listGroups(ctx, s.client, filter, append(options, from(s.local))...)
		for i := range groups {
			s.add(groups[i].SL)
		}
		return err
	}
	err := ask(&MCMemberRecord{})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	} else if !errors.Is(err, ErrCut) {
		return err
	}
	for sl := range ibmad.SL(ibmad.NumSLs) {
		filter := &MCMemberRecord{SL: sl}
		if err := ask(filter, WithZero(&filter.SL)); err != nil && !errors.Is(err, ErrCut) {
			return err
		}
	}
	return nil
}
