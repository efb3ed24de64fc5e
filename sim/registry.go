package sim

import (
	"cmp"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// AddGroupMember gives the SA a multicast group, or one more member of it. At first
// it has IPoIB's broadcast group, with no member.
func (s *Subnet) AddGroupMember(member sa.MCMemberRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sa.members = append(s.sa.members, member)
}

// AddService registers a service with the SA.
func (s *Subnet) AddService(service sa.ServiceRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sa.services = append(s.sa.services, service)
}

// broadcastGroup is that of IPoIB in the default partition.
func broadcastGroup() sa.MCMemberRecord {
	const linkLocal = 2
	return sa.MCMemberRecord{
		MGID: ibmad.NewGID(0xff12401b_ffff0000, 0xffffffff), QKey: 0x0b1b,
		MLID: ibmad.MaxUnicastLID + 1, PKey: ibmad.DefaultPKey,
		MTUSelector: sa.Exactly, MTU: ibmad.MTU2048, RateSelector: sa.Exactly, Rate: ibmad.RateOf(10),
		PacketLifeSelector: sa.Exactly, PacketLife: subnetTimeout, Scope: linkLocal,
	}
}

func listGroups(q *query[sa.MCMemberRecord]) {
	listed := map[ibmad.GID]bool{}
	for _, member := range q.sa.members {
		if !q.trusted {
			member.PortGID, member.JoinState, member.ProxyJoin = ibmad.GID{}, 0, false
		}
		if q.trusted || !listed[member.MGID] {
			listed[member.MGID] = q.offer(member)
		}
	}
}

func listServices(q *query[sa.ServiceRecord]) {
	for _, service := range q.sa.services {
		if !q.trusted {
			clear(service.Key[:])
		}
		q.offer(service)
	}
}

const refused = ibmad.Status(sa.StatusInvalidRequest)

// gives reports whether the request's mask has all these fields of its record.
func gives[R any](x *exchange, record *R, fields ...any) bool {
	return !slices.ContainsFunc(fields, func(field any) bool { return x.saHeader().Mask&sa.MaskOf(record, field) == 0 })
}

// serveMember lets a port join or leave a multicast group. The first to join makes the group.
func serveMember(x *exchange, v *sa.MCMemberRecord) ibmad.Status {
	s := x.subnet
	switch {
	case !gives(x, v, &v.PortGID, &v.JoinState):
		return ibmad.Status(sa.StatusTooFewComponents)
	case v.JoinState == 0 || !s.manages(s.indexed().byGUID[v.PortGID.GUID()]):
		return refused
	case !x.isSet():
		return s.leave(v)
	}
	group := slices.IndexFunc(s.sa.members, func(m sa.MCMemberRecord) bool { return m.MGID == v.MGID })
	if group >= 0 {
		return s.join(x, group, v)
	}
	if !gives(x, v, &v.QKey, &v.PKey, &v.SL, &v.FlowLabel, &v.TrafficClass) {
		return ibmad.Status(sa.StatusTooFewComponents)
	}
	return s.createGroup(v)
}

func (s *Subnet) findMember(group, port ibmad.GID) int {
	return slices.IndexFunc(s.sa.members, func(m sa.MCMemberRecord) bool { return m.MGID == group && m.PortGID == port })
}

func (s *Subnet) join(x *exchange, group int, v *sa.MCMemberRecord) ibmad.Status {
	member := s.sa.members[group]
	if gives(x, v, &v.QKey) && v.QKey != member.QKey ||
		gives(x, v, &v.PKey) && v.PKey.Partition() != member.PKey.Partition() {
		return refused
	}
	member.PortGID, member.JoinState = v.PortGID, v.JoinState
	// A group with no member has one record, with no port.
	if i := max(s.findMember(v.MGID, v.PortGID), s.findMember(v.MGID, ibmad.GID{})); i >= 0 {
		member.JoinState |= s.sa.members[i].JoinState
		s.sa.members[i] = member
	} else {
		s.sa.members = append(s.sa.members, member)
	}
	*v = member
	return 0
}

func (s *Subnet) createGroup(v *sa.MCMemberRecord) ibmad.Status {
	const fullMember, sendOnlyFullMember, multicastPrefix = 1, 8, 0xff
	if v.JoinState&(fullMember|sendOnlyFullMember) == 0 || !v.MGID.IsZero() && v.MGID[0] != multicastPrefix {
		return refused
	}
	taken, usual := map[ibmad.LID]bool{}, broadcastGroup()
	for _, m := range s.sa.members {
		taken[m.MLID] = true
	}
	v.MLID = usual.MLID
	for taken[v.MLID] {
		v.MLID++
	}
	if v.MLID == ibmad.PermissiveLID {
		return ibmad.Status(sa.StatusNoResources)
	}
	if v.MGID.IsZero() {
		v.MGID = ibmad.NewGID(0xff12a01b_fe800000, ibmad.GUID(v.MLID))
	}
	v.MTUSelector, v.RateSelector, v.PacketLifeSelector = sa.Exactly, sa.Exactly, sa.Exactly
	v.MTU, v.Rate = cmp.Or(v.MTU, usual.MTU), cmp.Or(v.Rate, usual.Rate)
	v.PacketLife, v.Scope = cmp.Or(v.PacketLife, usual.PacketLife), v.MGID[1]&0xf
	s.sa.members = append(s.sa.members, *v)
	s.reportGID(smp.TrapGroupCreated, v.MGID)
	return 0
}

// leave removes the given JoinState bits from a port's membership. Any group but the broadcast
// group ends with its last member.
func (s *Subnet) leave(v *sa.MCMemberRecord) ibmad.Status {
	i := s.findMember(v.MGID, v.PortGID)
	if i < 0 || s.sa.members[i].JoinState&v.JoinState == 0 {
		return refused
	}
	s.sa.members[i].JoinState &^= v.JoinState
	if *v = s.sa.members[i]; v.JoinState != 0 {
		return 0
	}
	s.sa.members = slices.Delete(s.sa.members, i, i+1)
	switch {
	case slices.ContainsFunc(s.sa.members, func(m sa.MCMemberRecord) bool { return m.MGID == v.MGID }):
	case v.MGID == broadcastGroup().MGID:
		s.sa.members = append(s.sa.members, broadcastGroup())
	default:
		s.reportGID(smp.TrapGroupDeleted, v.MGID)
	}
	return 0
}

// serveService registers a service, in place of any with the same ID, GID and P_Key, or deletes it.
func serveService(x *exchange, v *sa.ServiceRecord) ibmad.Status {
	if !gives(x, v, &v.ID, &v.GID) {
		return ibmad.Status(sa.StatusTooFewComponents)
	}
	services := &x.subnet.sa.services
	i := slices.IndexFunc(*services, func(r sa.ServiceRecord) bool {
		return r.ID == v.ID && r.GID == v.GID && r.PKey == v.PKey
	})
	if x.isSet() && !gives(x, v, &v.Lease) {
		v.Lease = 1<<32 - 1
	}
	switch {
	case x.isSet() && i < 0:
		*services = append(*services, *v)
	case x.isSet():
		(*services)[i] = *v
	case i < 0:
		return ibmad.Status(sa.StatusNoRecords)
	default:
		*v = (*services)[i]
		*services = slices.Delete(*services, i, i+1)
	}
	clear(v.Key[:])
	return 0
}
