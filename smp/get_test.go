package smp_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func demoClient(t *testing.T) (*ibmad.Client, *smp.Subnet) {
	t.Helper()
	fabric := sim.New(sim.FatTree(2, 4))
	client := ibmad.NewClient(fabric.Attach())
	t.Cleanup(func() { _ = client.Close() })
	return client, fabric.Topology()
}

func TestSetChangesOneField(t *testing.T) {
	client, subnet := demoClient(t)
	for i, to := range []smp.Address{smp.ByLID(subnet.Origin.Peer.LID()), smp.ByRoute(ibmad.NewRoute(1))} {
		want, err := smp.Get[smp.PortInfo](t.Context(), client, to, 2)
		if err != nil {
			t.Fatal(err)
		}
		want.VLHighLimit = uint8(40 + i)
		if got, err := smp.Set(t.Context(), client, to, 2, want.Unchanged()); err != nil || got != want {
			t.Errorf("%v: %v\n got %+v\nwant %+v", to, err, got, want)
		}
	}
}

func TestGetErrors(t *testing.T) {
	client, _ := demoClient(t)
	leaf := smp.ByRoute(ibmad.NewRoute(1))
	for _, tc := range []struct {
		to   smp.Address
		port int
		is   error
		text string
	}{
		{smp.ByLID(0), 1, ibmad.ErrNoLID, "Get PortInfo at LID 0"},
		{smp.Address{}, 1, ibmad.ErrNoLID, "subnet manager"},
		{leaf, 99, ibmad.StatusInvalidField, "Get PortInfo at route 0,1"},
		{leaf, -1, nil, "not -1"},
	} {
		_, err := smp.Get[smp.PortInfo](t.Context(), client, tc.to, tc.port)
		if err == nil || tc.is != nil && !errors.Is(err, tc.is) || !strings.Contains(err.Error(), tc.text) {
			t.Errorf("%v port %d: %v", tc.to, tc.port, err)
		}
	}
	if _, err := smp.Set(t.Context(), client, leaf, 1, smp.PortInfo{LMC: 8}); err == nil ||
		!strings.Contains(err.Error(), "LMC: 8 does not fit") {
		t.Errorf("a value that is too wide: %v", err)
	}
}

func TestVerify(t *testing.T) {
	client, subnet := demoClient(t)
	host, leaf := subnet.Origin, subnet.Origin.Peer
	for _, tc := range []struct {
		at, port *smp.Port
		want     error
	}{
		{host, host, nil},
		{leaf, leaf.Node.Port(2), nil},
		{leaf, host, smp.ErrWrongNode},
		{host, &smp.Port{Node: host.Node, Num: 2}, smp.ErrWrongNode},
	} {
		if err := smp.Verify(t.Context(), client, tc.at.Address(), tc.port); !errors.Is(err, tc.want) {
			t.Errorf("%v at the address of %v: %v", tc.port, tc.at, err)
		}
	}
}

func TestKeysAreNotPrinted(t *testing.T) {
	subnet := sim.FatTree(2, 4)
	subnet.SetKeys(smp.Keys{Default: 0x1234567})
	port := subnet.Origin
	text := fmt.Sprintf("%v %+v %#v %+v %#v", port.Address(), port.Address(), port.Address(), *port, *port)
	if port.Address().Key != 0x1234567 || strings.Contains(text, "1234567") || strings.Contains(text, "19088743") {
		t.Error(text)
	}
}
