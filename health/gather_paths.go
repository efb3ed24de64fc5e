package health

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// PathSample is the SA's answer for two hosts that share a partition and a route.
type PathSample struct {
	From      *smp.Port  `json:"from"`
	To        *smp.Port  `json:"to"`
	PKey      ibmad.PKey `json:"pkey,omitzero"`       // 0 if the query named none
	ServiceID uint64     `json:"service_id,omitzero"` // 0 if the query named none
	Refused   bool       `json:"refused,omitzero"`    // the SA gave no path
	SL        ibmad.SL   `json:"sl,omitzero"`         // that the SA gave
	// PolicySL is the SL that the policy of [WithPolicy] gives, or nil if that is not known.
	PolicySL *ibmad.SL `json:"policy_sl,omitzero"`
}

// services has the storage services that QoS policies often give an SL of their own.
// Their IDs are RDMA CM's for a TCP port.
var services = []struct {
	id   uint64
	name string
}{{0x1060000 + 987, "Lustre"}, {0x1060000 + 3260, "iSER"}, {0x1060000 + 4420, "NVMe-oF"}, {0x1060000 + 20049, "NFS"}}

// samplePaths asks the SA for some of the paths that should exist. Every query costs the
// subnet manager time, so their number does not grow with the subnet.
func (g *gatherer) samplePaths(ctx context.Context) {
	if absent, _ := g.gap(TopicTables, TopicPKeys); absent != nil || g.Subnet.Origin == nil {
		g.note(TopicPathSamples, excuse(errors.New("it is not known which hosts share a partition and a route")))
		return
	}
	samples, hidden := g.pickPaths()
	err := fanout.Each(ctx, len(samples), ibmad.MaxPerSA, func(i int) error {
		s := &samples[i]
		path, err := askForPath(ctx, g.client, s.From.LID(), s.To.LID(), s.asQuery())
		if s.SL, s.Refused = path.SL, errors.Is(err, sa.StatusNoRecords); s.Refused {
			return nil
		}
		return err
	})
	if err != nil {
		g.note(TopicPathSamples, fmt.Errorf("could not ask the SA for paths: %w", err))
		return
	}
	g.predictSLs(samples)
	g.PathSamples = slices.Concat(samples, g.pathsRefusedToUs(ctx))
	g.note(TopicPathSamples, excuse(incomplete(hidden)))
}

func (s PathSample) asQuery() qos.Query {
	query := qos.Query{Source: s.From, Destination: s.To, PKey: s.PKey}
	if s.ServiceID != 0 {
		query.ServiceID = &s.ServiceID
	}
	return query
}

// predictSLs fills in the SL that a rule of the policy gives each sample.
func (g *gatherer) predictSLs(samples []PathSample) {
	if g.policy == nil {
		return
	}
	var seen qos.SLSet // which shows a routing engine that picks SLs itself
	for _, s := range samples {
		seen |= qos.SLs(s.SL)
	}
	forecast, _ := qos.CheckPolicy(g.policy, g.Subnet,
		qos.WithPartitions(g.Partitions), qos.WithPKeys(g.PKeys), qos.WithPathSLs(seen))
	for i := 0; forecast != nil && i < len(samples); i++ {
		if path, err := forecast.Predict(samples[i].asQuery()); err == nil && path.Line != 0 {
			samples[i].PolicySL = path.SL
		}
	}
}

// pickPaths spreads the sample over the partitions. It also returns why some could not be asked for.
func (g *gatherer) pickPaths() (samples []PathSample, hidden error) {
	const mostPairs, mostPartitions, pairsForServices = 64, 16, 2

	partitions := g.PKeys.Partitions()
	partitions = partitions[max(len(partitions)-mostPartitions, 0):] // the default one is the last
	for _, partition := range partitions {
		members := slices.DeleteFunc(partition.Members, func(m smp.Member) bool { return !m.Port.Node.IsHost() })
		full := slices.DeleteFunc(slices.Clone(members), func(m smp.Member) bool { return m.Membership == smp.LimitedMember })
		pairs, taken := min(len(members), mostPairs/len(partitions)), 0
		for i := 0; i < pairs && len(full) > 0; i++ {
			// From the far half of the full members, so that the paths cross the subnet.
			s := PathSample{From: full[(i*len(full)/pairs+len(full)/2)%len(full)].Port, To: members[i*len(members)/pairs].Port}
			if partition.PKey != defaultPartition {
				s.PKey = partition.PKey
			}
			if !g.shouldHavePath(s.From, s.To, partition.PKey) {
				continue
			}
			if err := hiddenFromUs(g.PKeys, g.Subnet.Origin.EndPort(), s.From, s.To); err != nil {
				hidden = err
				continue
			}
			samples, taken = append(samples, s), taken+1
			for j := 0; j < len(services) && taken <= pairsForServices; j++ {
				s.ServiceID = services[j].id
				samples = append(samples, s)
			}
		}
	}
	return samples, hidden
}

// shouldHavePath reports whether two ports can talk in a partition, or in any if key is 0,
// and have a sound route both ways.
func (g *gatherer) shouldHavePath(a, b *smp.Port, key ibmad.PKey) bool {
	shared, _ := g.PKeys.Shared(a, b) // with a table unread, none is shared
	return a != b && (slices.Contains(shared, key) || key == 0 && len(shared) > 0) &&
		!isInactive(a) && !isInactive(b) && g.joined(a, b)
}

// pathsRefusedToUs returns hosts to which our own port has no path. The sweep has put all
// others in the path cache, so this covers every host as a destination at no cost.
func (g *gatherer) pathsRefusedToUs(ctx context.Context) (refused []PathSample) {
	const most = 64

	own := g.Subnet.Origin.EndPort()
	if g.PKeys[own].Memberships()[defaultPartition] < smp.FullMember {
		return nil
	}
	for to := range g.Subnet.EndPorts() {
		if !to.Node.IsHost() || !to.LID().IsUnicast() || isInactive(to) {
			continue
		}
		if _, err := g.paths.SL(ctx, to.LID()); errors.Is(err, sa.ErrNoPath) && g.shouldHavePath(own, to, 0) {
			refused = append(refused, PathSample{From: own, To: to, Refused: true})
		}
		if len(refused) == most {
			break
		}
	}
	return refused
}
