//nolint:thelper // the functions given to run are tests, not helpers
package sim_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var (
	reports  = ibmad.RequestKind{Class: ibmad.ClassSA, ClassVersion: sa.ClassVersion, Method: ibmad.MethodReport}
	anyTraps = sa.InformInfo{LIDBegin: 0xffff, Generic: 1, Subscribe: 1, Type: 0xffff, Trap: 0xffff, Producer: 0xffffff}
)

// change sends a Set or Delete to the SA, and leaves the reply in the record.
func change(t *testing.T, client *ibmad.Client, method ibmad.Method, record ibmad.Attribute, mask sa.Mask) error {
	t.Helper()
	data, err := record.AppendBinary(nil)
	check(t, err)
	header, err := (&sa.Header{Mask: mask}).AppendBinary(nil)
	check(t, err)
	local, err := client.LocalPort()
	check(t, err)
	reply, err := client.Do(t.Context(), &ibmad.Request{
		To: ibmad.Endpoint{LID: local.SMLID}, Class: ibmad.ClassSA, ClassVersion: sa.ClassVersion, Method: method,
		Attribute: record.AttributeID(), ClassHeader: header, Data: data,
	})
	if err != nil {
		return err
	}
	return record.UnmarshalBinary(reply.Data)
}

func subscribe(t *testing.T, client *ibmad.Client, info sa.InformInfo) *ibmad.Listener {
	t.Helper()
	listener, err := client.Listen(reports)
	check(t, err)
	check(t, change(t, client, ibmad.MethodSet, &info, 0))
	return listener
}

// heard returns the traps that are reported within 2 s, each with its LID or the end of its GUID.
func heard(t *testing.T, listener *ibmad.Listener, answer bool) (all string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	for in, err := listener.Next(ctx); err == nil; in, err = listener.Next(ctx) {
		var notice sa.Notice
		check(t, notice.UnmarshalBinary(in.Data))
		n := notice.Decode()
		all += fmt.Sprintf("%d:%x ", n.Trap, uint8(n.LID)|uint8(n.GID.GUID()))
		if answer {
			check(t, listener.Answer(in, 0, in.ClassHeader, in.Data))
		}
	}
	return all
}

func TestReports(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
		host, leaf := s.Topology().PortByLID(8), s.Node("leaf-02")
		client := ibmad.NewClient(s.AttachAt(s.Topology().PortByLID(2)))
		defer client.Close()
		listener := subscribe(t, client, anyTraps)
		check(t, change(t, client, ibmad.MethodSet, new(anyTraps), 0))
		equal(t, "subscriptions", len(table(t, client, &sa.InformInfoRecord{})), 1)
		for _, c := range []struct {
			do   func()
			want string
		}{
			{func() { s.Disconnect(host) }, "128:c 65:71 "},
			{func() { s.Connect(host, host.Peer) }, "128:c 64:71 "},
			{func() { s.Disconnect(leaf.Port(3)) }, "128:a 128:d "},
			{func() { s.Disconnect(leaf.Port(4)) }, "128:e 65:21 65:31 65:10 "},
			{func() { s.SetDescription(host.Node, "new") }, "144:8 "},
			{func() { s.Raise(host.Peer, smp.Notice{Trap: smp.TrapLinkErrors, LID: 12, Port: 2}) }, "129:c "},
			{func() { s.SetLID(host, 40) }, "65:71 64:71 "},
			{func() { s.SetLink(host, smp.Link{Width: smp.Width1x}) }, "128:c "},
			{func() { s.MoveSM(s.Topology().Origin); s.Disconnect(host) }, ""},
		} {
			c.do()
			equal(t, "heard", heard(t, listener, true), c.want)
		}
		is(t, "after a restart", failure(sa.Get(t.Context(), client, &sa.InformInfoRecord{})), sa.StatusNoRecords)
	})
}

func TestALimitedMemberHearsOnlyOfFullOnes(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
		limited, us, host := ibmad.DefaultPKey.Partition(), s.Topology().PortByLID(2), s.Topology().PortByLID(8)
		s.SetPKeys(us, limited)
		s.SetPKeys(host.Peer, limited)
		client := ibmad.NewClient(s.AttachAt(us))
		defer client.Close()
		local, err := client.LocalPort()
		check(t, err)
		equal(t, "our key", local.PKey, limited)
		listener := subscribe(t, client, anyTraps)
		s.Disconnect(host)
		equal(t, "heard", heard(t, listener, true), "65:71 ")
		s.SetPKeys(host, limited)
		s.Connect(host, host.Peer)
		equal(t, "heard", heard(t, listener, true), "")
	})
}

func TestSubscriptionsFilterRepeatAndEnd(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		info := anyTraps
		info.Trap = smp.TrapPortDown
		listener := subscribe(t, client, info)
		is(t, "a second program", failure(connect(t, s).Listen(reports)), ibmad.ErrClaimed)
		s.Disconnect(s.Topology().PortByLID(8))
		equal(t, "unanswered", heard(t, listener, false), "65:71 65:71 65:71 65:71 ")

		info.Subscribe = 0
		is(t, "ended without its queue pair", change(t, client, ibmad.MethodSet, new(info), 0), ibmad.Status(sa.StatusInvalidRequest))
		info.QP = listener.QP()
		check(t, change(t, client, ibmad.MethodSet, &info, 0))
		s.Disconnect(s.Topology().PortByLID(7))
		equal(t, "ended", heard(t, listener, true), "")
		check(t, listener.Close())
		check(t, failure(connect(t, s).Listen(reports)))
	})
}

func TestProgramsAnswerEachOther(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, _ *ibmad.Client) {
		server := ibmad.NewClient(s.AttachAt(s.Topology().PortByLID(8)))
		defer server.Close()
		listener, err := server.Listen(ibmad.RequestKind{Class: 0x0f, ClassVersion: 1, Method: ibmad.MethodGet})
		check(t, err)
		go func() {
			if in, err := listener.Next(t.Context()); err == nil {
				_ = listener.Answer(in, 0, nil, []byte{byte(in.From.LID)})
			}
		}()
		reply, err := connect(t, s).Do(t.Context(),
			&ibmad.Request{To: ibmad.Endpoint{LID: 8}, Class: 0x0f, ClassVersion: 1, Method: ibmad.MethodGet})
		check(t, err)
		equal(t, "the LID that the server saw", reply.Data[0], 1)
	})
}

func TestJoinAndLeave(t *testing.T) {
	run(t, small(), func(t *testing.T, s *sim.Subnet, client *ibmad.Client) {
		listener := subscribe(t, client, anyTraps)
		var r sa.MCMemberRecord
		toJoin := sa.MaskOf(&r, &r.MGID) | sa.MaskOf(&r, &r.PortGID) | sa.MaskOf(&r, &r.JoinState)
		broadcast, own := table(t, client, &r)[0].MGID, ibmad.NewGID(0xff12<<48, 7)
		for i, c := range []struct {
			method  ibmad.Method
			group   ibmad.GID
			lid     ibmad.LID
			mask    sa.Mask
			status  sa.Status
			mlid    ibmad.LID
			records int
		}{
			{ibmad.MethodSet, broadcast, 1, toJoin, 0, 0xc000, 1},
			{ibmad.MethodSet, broadcast, 2, toJoin, 0, 0xc000, 2},
			{ibmad.MethodSet, own, 1, toJoin, sa.StatusTooFewComponents, 0, 2},
			{ibmad.MethodSet, own, 1, 1<<17 - 1, 0, 0xc001, 3},
			{ibmad.MethodDelete, own, 2, toJoin, sa.StatusInvalidRequest, 0, 3},
			{ibmad.MethodDelete, own, 1, toJoin, 0, 0xc001, 2},
			{ibmad.MethodDelete, broadcast, 1, toJoin, 0, 0xc000, 1},
			{ibmad.MethodDelete, broadcast, 2, toJoin, 0, 0xc000, 1},
		} {
			gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, s.Topology().PortByLID(c.lid).GUID)
			member := sa.MCMemberRecord{MGID: c.group, PortGID: gid, JoinState: 1}
			var want error
			if c.status != 0 {
				want = ibmad.Status(c.status)
			}
			is(t, fmt.Sprint("step ", i), change(t, client, c.method, &member, c.mask), want)
			equal(t, "MLID", member.MLID, c.mlid)
			equal(t, "records", len(table(t, client, &r, sa.WithSMKey(sim.SMKey))), c.records)
		}
		equal(t, "heard", heard(t, listener, true), "66:7 67:7 ")
	})
}

func TestServices(t *testing.T) {
	run(t, small(), func(t *testing.T, _ *sim.Subnet, client *ibmad.Client) {
		const idGIDAndPKey = 0b111
		for _, name := range []smp.Description{"old", "new"} {
			check(t, change(t, client, ibmad.MethodSet, &sa.ServiceRecord{ID: 7, Name: name}, idGIDAndPKey))
		}
		all := table(t, client, &sa.ServiceRecord{})
		equal(t, "services", fmt.Sprintf("%d %v", len(all), all[0].Name), "1 new")
		check(t, change(t, client, ibmad.MethodDelete, &sa.ServiceRecord{ID: 7}, idGIDAndPKey))
		is(t, "again", change(t, client, ibmad.MethodDelete, &sa.ServiceRecord{ID: 7}, idGIDAndPKey), ibmad.Status(sa.StatusNoRecords))
	})
}
