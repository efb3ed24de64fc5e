package sa_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func attach(t *testing.T, fabric *sim.Subnet) *ibmad.Client {
	t.Helper()
	client := ibmad.NewClient(fabric.Attach())
	t.Cleanup(func() { client.Close() })
	return client
}

// spy keeps the last MAD that went through a transport.
type spy struct {
	ibmad.Transport
	last []byte
}

func (s *spy) Send(p ibmad.Packet) error {
	s.last = append(s.last[:0], p.Data...)
	return s.Transport.Send(p)
}

func TestMasksFollowFromTheFilter(t *testing.T) {
	port := &spy{Transport: sim.Demo().Attach()}
	client := ibmad.NewClient(port)
	defer client.Close()
	for name, test := range map[string]struct {
		filter    sa.PathRecord
		zero      func(*sa.PathRecord) sa.Option
		mask      sa.Mask
		selectors [3]byte // the bytes of MTU, rate and lifetime
	}{
		"half world":  {filter: sa.PathRecord{SGID: torusHost, NumbPath: 1, Reversible: true}, mask: 0x1808},
		"service":     {filter: sa.PathRecord{ServiceID: 1}, mask: 3},
		"SL 0":        {zero: func(p *sa.PathRecord) sa.Option { return sa.WithZero(&p.SL) }, mask: 1 << 15},
		"more bits":   {filter: sa.PathRecord{DLID: 2}, zero: func(*sa.PathRecord) sa.Option { return sa.WithMask(1) }, mask: 0x11},
		"no selector": {filter: sa.PathRecord{MTU: ibmad.MTU2048}, mask: 3 << 16, selectors: [3]byte{0x84}},
		"greater": {filter: sa.PathRecord{MTUSelector: sa.GreaterThan, MTU: ibmad.MTU512},
			mask: 3 << 16, selectors: [3]byte{0x02}},
		"less": {filter: sa.PathRecord{RateSelector: sa.LessThan, Rate: 16}, mask: 3 << 18, selectors: [3]byte{1: 0x50}},
		"best": {filter: sa.PathRecord{RateSelector: sa.Best}, mask: 1 << 18, selectors: [3]byte{1: 0xc0}},
		"lifetime of 0": {zero: func(p *sa.PathRecord) sa.Option { return sa.WithZero(&p.PacketLife) },
			mask: 3 << 20, selectors: [3]byte{2: 0x80}},
		"greater than 0": {filter: sa.PathRecord{PacketLifeSelector: sa.GreaterThan}, mask: 3 << 20},
	} {
		filter := test.filter
		var options []sa.Option
		if test.zero != nil {
			options = append(options, test.zero(&filter))
		}
		_, _ = sa.GetTable(t.Context(), client, &filter, options...)
		var header sa.Header
		must(0, header.UnmarshalBinary(port.last[ibmad.HeaderSize:]))
		if selectors := [3]byte(port.last[56+54:]); header.Mask != test.mask || selectors != test.selectors || filter != test.filter {
			t.Errorf("%s: sent mask %#x and selectors %x; the filter is now %+v", name, header.Mask, selectors, filter)
		}
	}
}

func TestFiltersThatCannotBeSent(t *testing.T) {
	client := attach(t, sim.Demo())
	other := new(sa.LinkRecord)
	for want, err := range map[string]error{
		"cannot select by": second(sa.GetTable(t.Context(), client,
			&sa.SwitchInfoRecord{SwitchInfo: smp.SwitchInfo{EnhancedPort0: true}})),
		"WithZero needs":            second(sa.GetTable(t.Context(), client, &sa.LinkRecord{}, sa.WithZero(&other.FromPort))),
		"does not fit in":           second(sa.Get(t.Context(), client, &sa.PathRecord{SL: 16})),
		"do not fit in 64":          second(sa.Resolve(t.Context(), client, strings.Repeat("x", 65))),
		ibmad.ErrWrongClass.Error(): second(sa.Get(t.Context(), client, &smp.NodeInfo{})),
		"no client":                 second(sa.Get(t.Context(), nil, &sa.NodeRecord{})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if sent := client.Stats().Sent; sent != 0 {
		t.Errorf("sent %d MADs", sent)
	}
}

func second[T any](_ T, err error) error { return err }

func TestStatuses(t *testing.T) {
	fabric := sim.Demo()
	client := attach(t, fabric)
	_, err := sa.Get(t.Context(), client, &sa.NodeRecord{LID: 999})
	if !errors.Is(err, sa.StatusNoRecords) || !errors.Is(err, ibmad.Status(0x0300)) {
		t.Errorf("a missing record gives %v", err)
	}
	if _, err := sa.Get[sa.NodeRecord](t.Context(), client, nil); !errors.Is(err, sa.StatusTooManyRecords) {
		t.Errorf("many records give %v", err)
	}
	for status, want := range map[ibmad.Status]string{
		0x0100: "out of resources", 0x0200: "invalid request", 0x0300: "<nil>", 0x0500: "invalid GID", 0x0600: "too few fields",
		0x0700: "denied", 0x4200: "SA status 0x4200", ibmad.StatusUnsupportedAttribute: "attribute not supported",
	} {
		remove := fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Status: status} })
		if _, err := sa.GetTable(t.Context(), client, &sa.NodeRecord{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("status %#x gives %v, want %q", uint16(status), err, want)
		}
		remove()
	}
}

func TestKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const secret = 0x5ec2e7
		fabric := sim.Demo()
		fabric.AddService(sa.ServiceRecord{ID: 1, Key: [2]ibmad.Key{secret, secret}})
		client := attach(t, fabric)
		service, err := sa.Get(t.Context(), client, &sa.ServiceRecord{ID: 1}, sa.WithSMKey(sim.SMKey))
		if err != nil || service.Key[1] != secret {
			t.Fatalf("a trusted query gave %v", err)
		}
		_, err = sa.Get(t.Context(), client, &sa.ServiceRecord{ID: 1}, sa.WithSMKey(secret))
		if !errors.Is(err, ibmad.ErrTimeout) || !strings.Contains(err.Error(), "SM_Key") {
			t.Errorf("a wrong key gave %v", err)
		}
		text := fmt.Sprintf("%v %+v %x %s", err, service, service.Key, must(json.Marshal(service)))
		if strings.Contains(text, fmt.Sprint(secret)) || strings.Contains(text, fmt.Sprintf("%x", secret)) {
			t.Errorf("the key shows in %s", text)
		}
	})
}

func TestMatch(t *testing.T) {
	path := sa.PathRecord{DLID: 7, Reversible: true, PKey: 0xffff,
		MTUSelector: sa.Exactly, MTU: ibmad.MTU2048, Rate: ibmad.RateOf(30)}
	for _, test := range []struct {
		filter sa.PathRecord
		mask   sa.Mask
		want   bool
	}{
		{sa.PathRecord{DLID: 7}, 1 << 4, true},
		{sa.PathRecord{DLID: 8}, 1 << 4, false},
		{sa.PathRecord{DLID: 8}, 1 << 5, true},
		{sa.PathRecord{NumbPath: 3}, 3 << 11, true},
		{sa.PathRecord{PKey: 0x7fff}, 1 << 13, true},
		{sa.PathRecord{PKey: 0x8001}, 1 << 13, false},
		{sa.PathRecord{MTUSelector: sa.GreaterThan, MTU: ibmad.MTU1024}, 3 << 16, true},
		{sa.PathRecord{MTUSelector: sa.GreaterThan, MTU: ibmad.MTU2048}, 3 << 16, false},
		{sa.PathRecord{MTUSelector: sa.Exactly, MTU: ibmad.MTU4096}, 3 << 16, false},
		{sa.PathRecord{MTUSelector: sa.Best}, 3 << 16, true},
		{sa.PathRecord{RateSelector: sa.LessThan, Rate: ibmad.RateOf(20)}, 3 << 18, false}, // though its code is higher
		{sa.PathRecord{RateSelector: sa.LessThan, Rate: ibmad.RateOf(40)}, 3 << 18, true},
	} {
		if got := sa.Match(&test.filter, test.mask, &path); got != test.want {
			t.Errorf("%+v under %#x: %t", test.filter, test.mask, got)
		}
	}
}

func TestSubnetEqualsDiscovery(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		topology := sim.Random(rapid.Uint64().Draw(rt, "seed"), rapid.IntRange(1, 6).Draw(rt, "switches"),
			rapid.IntRange(1, 12).Draw(rt, "hosts"), sim.WithLMC(ibmad.LMC(rapid.IntRange(0, 3).Draw(rt, "lmc"))))
		client := ibmad.NewClient(sim.New(topology).Attach())
		defer client.Close()
		got := must(sa.ReadSubnet(context.Background(), client))
		if sent := client.Stats().Sent; sent != 4 {
			rt.Errorf("%d MADs", sent)
		}
		if want := must(smp.Discover(context.Background(), client)); topologyText(got) != topologyText(want) {
			rt.Errorf("from the SA:\n%s\nby discovery:\n%s", topologyText(got), topologyText(want))
		}
	})
}

func TestPartsEqualDiscovery(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		topology := sim.Random(rapid.Uint64().Draw(rt, "seed"),
			rapid.IntRange(1, 6).Draw(rt, "switches"), rapid.IntRange(1, 12).Draw(rt, "hosts"))
		client := ibmad.NewClient(sim.New(topology).Attach())
		defer client.Close()
		ctx, port := context.Background(), rapid.SampledFrom(slices.Collect(topology.EndPorts())).Draw(rt, "port")

		alone := must(sa.ReadNode(ctx, client, port.GUID))
		sent := client.Stats().Sent
		if sent > 3 || len(alone.Nodes) != 1 || alone.Origin.String() != port.String() || alone.Origin.LID() != port.LID() {
			rt.Errorf("got %v, from %v, with %d MADs", alone.Nodes, alone.Origin, sent)
		}
		got := must(sa.ReadNeighborhood(ctx, client, port.GUID))
		want := must(smp.Discover(ctx, client, smp.WithStart(smp.ByLID(port.LID())), smp.WithMaxHops(1)))
		if got.Origin, want.Origin = nil, nil; topologyText(got) != topologyText(want) {
			rt.Errorf("from the SA:\n%s\nby discovery:\n%s", topologyText(got), topologyText(want))
		}
	})
}

func TestResolve(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 8))
	nodes := fabric.Topology().Nodes
	fabric.SetDescription(nodes[1], "twin")
	fabric.SetDescription(nodes[2], "twin")
	client := attach(t, fabric)
	for description, want := range map[string][]*smp.Node{
		string(nodes[0].Description): nodes[:1], "twin": nodes[1:3], "twi": nil, "": nil,
	} {
		found, err := sa.Resolve(t.Context(), client, description)
		if len(found) != len(want) || errors.Is(err, sa.StatusNoRecords) != (want == nil) {
			t.Fatalf("%q gave %+v, %v", description, found, err)
		}
		for i, node := range want {
			if found[i].LID != node.Port(1).LID() || found[i].PortGUID != node.Port(1).GUID {
				t.Errorf("%q gave %+v", description, found[i])
			}
		}
	}
}

func TestSLsInUse(t *testing.T) {
	for _, cut := range []bool{false, true} {
		fabric := sim.New(sim.FatTree(12, 8))
		fabric.SetSL(5, 3)
		for i := range 5 {
			fabric.AddGroupMember(sa.MCMemberRecord{MGID: ibmad.NewGID(0xff12<<48, ibmad.GUID(i)), SL: ibmad.SL(i / 4 * 9)})
		}
		if cut {
			cutTables(fabric)
		}
		if got, err := sa.SLsInUse(t.Context(), attach(t, fabric)); err != nil || !reflect.DeepEqual(got, []ibmad.SL{0, 3, 9}) {
			t.Errorf("cut %t: %v, %v", cut, got, err)
		}
	}
}

func TestSLsInUseAdmitsToASample(t *testing.T) {
	fabric := sim.New(sim.FatTree(64, 16))
	cutTables(fabric)
	got, err := sa.SLsInUse(t.Context(), attach(t, fabric))
	if !errors.Is(err, sa.ErrSampled) || !smp.IsPartial(err) || len(got) != 1 {
		t.Error(got, err)
	}
}

type limitedMember struct{ ibmad.Transport }

func (m limitedMember) LocalPort() (ibmad.LocalPort, error) {
	local, err := m.Transport.LocalPort()
	local.PKey = local.PKey.Partition()
	return local, err
}

func TestSLsInUseNeedsAFullMember(t *testing.T) {
	client := ibmad.NewClient(limitedMember{sim.New(sim.FatTree(4, 4)).Attach()})
	defer client.Close()
	if got, err := sa.SLsInUse(t.Context(), client); got != nil || err == nil {
		t.Error(got, err)
	}
}

func cutTables(fabric *sim.Subnet) {
	fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Cut: ibmad.Size} })
}

func TestSelectorText(t *testing.T) {
	names := map[sa.Selector]string{
		0: "none", sa.LessThan: "less", sa.Exactly: "exactly", sa.Best: "best", sa.GreaterThan: "greater",
	}
	for want, text := range names {
		var got sa.Selector
		err := got.UnmarshalText([]byte(strings.ToUpper(text)))
		if err != nil || got != want || string(must(want.MarshalText())) != text {
			t.Errorf("%s: %d, %v", text, got, err)
		}
	}
	if err := new(sa.Selector).UnmarshalText([]byte(sa.Selector(9).String())); err == nil {
		t.Error("read a selector that does not exist")
	}
}
