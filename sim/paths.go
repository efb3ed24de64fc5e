package sim

import (
	"math"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
)

func listPaths(q *query[sa.PathRecord]) {
	const maxPairs = 1 << 22
	f := &q.filter
	sources, destinations := pathEnds(q, &f.SGID, &f.SLID), pathEnds(q, &f.DGID, &f.DLID)
	if int64(len(sources))*int64(len(destinations)) > maxPairs {
		q.status = sa.StatusNoResources
		return
	}
	limit := math.MaxInt
	switch {
	case q.single:
		limit = 1
	case has(q, &f.NumbPath) && f.NumbPath != 0:
		limit = int(f.NumbPath)
	}
	for _, from := range sources {
		for _, to := range destinations {
			offerPaths(q, from, to, limit)
		}
	}
}

// pathEnds returns the ports that one end of the filter allows.
func pathEnds(q *query[sa.PathRecord], gid *ibmad.GID, lid *ibmad.LID) []*port {
	if !has(q, gid) {
		asked := *lid // a path is for this very LID, not for its port's base LID
		defer func() { *lid = asked }()
		return slices.DeleteFunc(slices.Collect(q.ends(lid)), func(p *port) bool { return p.spec.FirstPlane() != p.spec })
	}
	if p := q.index.byGUID[gid.GUID()]; q.manages(p) && (p.gid() == *gid || gid.Prefix() == ibmad.DefaultSubnetPrefix) {
		*gid = p.gid()
		return []*port{p}
	}
	q.status = sa.StatusInvalidGID
	return nil
}

// offerPaths offers up to limit paths between two ports: first those between LIDs at
// the same offset from their base LIDs, and then the other pairs.
func offerPaths(q *query[sa.PathRecord], from, to *port, limit int) {
	f := &q.filter
	path := sa.PathRecord{
		ServiceID: f.ServiceID, FlowLabel: f.FlowLabel, HopLimit: f.HopLimit,
		TrafficClass: f.TrafficClass, QoSClass: f.QoSClass,
		SGID: from.gid(), DGID: to.gid(), Reversible: true, PKey: ibmad.DefaultPKey,
		MTUSelector: sa.Exactly, MTU: min(from.info.MTUCap, to.info.MTUCap),
		RateSelector: sa.Exactly, Rate: ibmad.RateOf(min(from.link().Gbps(), to.link().Gbps())),
		PacketLifeSelector: sa.Exactly,
	}
	if from != to {
		path.PacketLife = from.info.SubnetTimeout
	}
	lids := func(p *port, lid *ibmad.LID) (first ibmad.LID, count int) {
		if has(q, lid) && p.owns(*lid) {
			return *lid, 1
		}
		return p.info.LID, p.info.LMC.Count()
	}
	slid, slids := lids(from, &f.SLID)
	dlid, dlids := lids(to, &f.DLID)
	for shift := range slids {
		for d := range dlids {
			path.SLID, path.DLID = slid+ibmad.LID((d+shift)%slids), dlid+ibmad.LID(d)
			if path.SL = q.sls[path.DLID]; q.offer(path) {
				if limit--; limit == 0 {
					return
				}
			}
		}
	}
}
