package sim

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// subscription is an InformInfo that the SA holds. Its QP is the subscriber's.
type subscription struct {
	port *port
	sa.InformInfo
}

// Raise makes a port, or its switch, send a trap to its subnet manager, which reports
// it to its subscribers. The notice's issuer is filled in. Changes to links,
// descriptions and multicast groups raise their own.
func (s *Subnet) Raise(p *smp.Port, notice smp.Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raise(s.port(p).end(), sa.NewNotice(notice))
}

// linkChanged tells the subnet manager that a link has gone down or come up.
func (s *Subnet) linkChanged(p *port) {
	s.changed()
	if heard := s.raiseLinkChanged(p); heard && len(s.sa.subscriptions) > 0 {
		s.reportPorts()
	}
}

// raiseLinkChanged raises trap 128 on the switches at a cable's ends. It reports false
// if the subnet manager drops the traps, and so does not sweep.
func (s *Subnet) raiseLinkChanged(p *port) (heard bool) {
	muted := false
	for _, end := range p.bothEnds() {
		switch sw := end.end(); {
		case !end.node.isSwitch():
		case s.mutes(end.node):
			muted = true
		default:
			heard = true
			s.raise(sw, sa.NewNotice(smp.Notice{Trap: smp.TrapLinkChanged, LID: sw.info.LID}))
		}
	}
	return heard || !muted
}

// raisePortChanged raises trap 144, for an end port's capabilities or its node's description.
func (s *Subnet) raisePortChanged(p *port, description bool) {
	const localChanges, capabilities, changeFlags = 5, 6, 11
	notice := sa.NewNotice(smp.Notice{Trap: smp.TrapPortChanged, LID: p.info.LID})
	notice.Producer = uint32(p.node.spec.Type)
	binary.BigEndian.PutUint32(notice.Details[capabilities:], uint32(p.info.Capabilities))
	if description {
		notice.Details[localChanges], notice.Details[changeFlags] = 1, 1
	}
	s.raise(p, notice)
}

// raise sends a trap from an end port, once.
func (s *Subnet) raise(from *port, notice sa.Notice) {
	if s.sm != nil && len(s.sa.subscriptions) == 0 || from.node.dead || !from.info.LID.IsUnicast() {
		return
	}
	at := s.followLID(from, from.info.SMLID)
	if at == nil || at.node.dead {
		return
	}
	notice.IssuerLID = from.info.LID
	if manager := s.smProgramAt(at.end()); manager != nil {
		m := s.newNotice(ibmad.Header{Class: ibmad.ClassSMP, ClassVersion: 1, Method: ibmad.MethodTrap}, &notice)
		binary.BigEndian.PutUint64(m.mad[ibmad.HeaderSize:], uint64(from.info.MKey))
		m.from.LID, m.to.LID = from.info.LID, from.info.SMLID
		manager.post(m, 0)
	} else if at.end() == s.sm {
		notice.IssuerGID = from.gid()
		s.report(&notice)
	}
}

func (s *Subnet) newNotice(header ibmad.Header, notice *sa.Notice) *message {
	const noProgram = 0xffff << 48 // in place of a tag
	s.lastTID = (s.lastTID + 1) | noProgram
	header.BaseVersion, header.TID, header.Attribute = 1, s.lastTID, notice.AttributeID()
	m := new(message)
	_, _ = header.AppendBinary(m.mad[:0]) // each value fits its field
	_, _ = notice.AppendBinary(m.mad[:header.Class.DataOffset()])
	return m
}

// reportPorts reports the end ports that the subnet manager has found or lost since the last call.
func (s *Subnet) reportPorts() {
	s.indexed()
	for p := range s.endPorts {
		if managed := s.manages(p); managed != p.managed {
			trap := smp.TrapPortDown
			if p.managed = managed; managed {
				trap = smp.TrapPortUp
			}
			s.reportGID(trap, p.gid())
		}
	}
}

// reportGID reports one of the subnet manager's own notices.
func (s *Subnet) reportGID(trap smp.Trap, gid ibmad.GID) {
	s.report(new(sa.NewNotice(smp.Notice{Trap: trap, GID: gid, IssuerLID: s.sm.info.LID, IssuerGID: s.sm.gid()})))
}

func (s *Subnet) report(notice *sa.Notice) {
	const attempts = 4 // as OpenSM makes
	for _, sub := range s.sa.subscriptions {
		if sub.wants(notice) && s.mayHear(sub.port, notice) && !s.isLostOnOldRoutes(sub.port) {
			header := ibmad.Header{Class: ibmad.ClassSA, ClassVersion: sa.ClassVersion, Method: ibmad.MethodReport}
			m := s.newNotice(header, notice)
			m.from, m.to = ibmad.Endpoint{LID: s.sm.info.LID, QP: ibmad.QP1}, ibmad.Endpoint{LID: sub.port.info.LID, QP: sub.QP}
			header.TID = s.lastTID
			s.sa.unanswered[header.TID] = true
			s.sendReport(&header, m, attempts)
		}
	}
}

// sendReport sends a Report until it is answered, or the attempts are used up.
func (s *Subnet) sendReport(header *ibmad.Header, m *message, attempts int) {
	const timeout = 200 * time.Millisecond
	if attempts == 0 || !s.sa.unanswered[header.TID] {
		delete(s.sa.unanswered, header.TID)
		return
	}
	if at := s.followLID(s.sm, m.to.LID); at != nil && !s.sm.node.dead {
		taker := s.programAt(at.end(), func(p *program) bool { return !p.isSM && p.takes(header, m.to.QP) })
		if taker != nil {
			taker.post(m, 0)
		}
	}
	time.AfterFunc(timeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sendReport(header, m, attempts-1)
	})
}

func (sub *subscription) wants(n *sa.Notice) bool {
	const all16, all24 = 0xffff, 0xffffff
	fromIssuer := sub.GID == n.IssuerGID
	if sub.GID.IsZero() {
		fromIssuer = sub.LIDBegin == all16 || sub.LIDBegin <= n.IssuerLID && n.IssuerLID <= max(sub.LIDBegin, sub.LIDEnd)
	}
	return fromIssuer && sub.Generic != 0 && (sub.Trap == all16 || sub.Trap == n.Trap) &&
		(sub.Type == all16 || sub.Type == uint16(n.Type)) && (sub.Producer == all24 || sub.Producer == n.Producer)
}

// serveInformInfo begins or ends a subscription.
func serveInformInfo(x *exchange, v *sa.InformInfo) ibmad.Status {
	s, sub := x.subnet, subscription{x.from, *v}
	if sub.Subscribe, sub.RespTime = 1, 0; v.Subscribe != 0 {
		sub.QP, v.QP = x.fromQP, x.fromQP
	}
	switch i := slices.Index(s.sa.subscriptions, sub); {
	case v.Subscribe == 0 && i < 0:
		return refused
	case v.Subscribe == 0:
		s.sa.subscriptions = slices.Delete(s.sa.subscriptions, i, i+1)
	case i < 0:
		s.reportPorts() // only to note who is there, if this is the first subscriber
		s.sa.subscriptions = append(s.sa.subscriptions, sub)
	}
	return 0
}

func listSubscriptions(q *query[sa.InformInfoRecord]) {
	for _, sub := range q.sa.subscriptions {
		if !q.trusted {
			sub.QP = 0
		}
		q.offer(sa.InformInfoRecord{SubscriberGID: sub.port.gid(), InformInfo: sub.InformInfo})
	}
}
