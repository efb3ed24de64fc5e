package sa_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestOpenSMUnderLASH(t *testing.T) {
	fabric := testutil.StartIBSimFile(t, must(filepath.Abs(filepath.Join(torus, "ibnetdiscover.txt"))))
	fabric.Host = "H-0002c903000001a0"
	fabric.StartOpenSM(t, "-R", "lash", "-Q")
	ctx, client := t.Context(), fabric.Client(t)

	t.Run("the cache holds the recorded SLs", func(t *testing.T) {
		cache := sa.NewCache(client)
		before := client.Stats()
		if err := cache.Fill(ctx); err != nil {
			t.Fatal(err)
		}
		reply := recorded("half-world.response")
		want := must(sa.DecodeTable[sa.PathRecord](ibmad.Reply{ClassHeader: reply[24:56], Data: reply[56:]}))
		for _, path := range want {
			if got := must(cache.PathToGID(ctx, path.DGID)); got.DLID != path.DLID || must(cache.SL(ctx, path.DLID)) != path.SL {
				t.Errorf("got %+v, want %+v", got, path)
			}
		}
		const table, link, switchInfo, lftBlock, inTheTable = 1, 1, 1, 1, 3
		after := client.Stats()
		sent := after.Sent - after.Retries - before.Sent + before.Retries
		if len(want) != 50 || sent != table+link+switchInfo+lftBlock+50-inTheTable {
			t.Errorf("%d paths took %d queries", len(want), sent)
		}
	})
	t.Run("the SLs in use", func(t *testing.T) {
		if sls, err := sa.SLsInUse(ctx, client); err != nil || !slices.Equal(sls, []ibmad.SL{0, 1, 2}) {
			t.Errorf("got %v, %v", sls, err)
		}
	})
	t.Run("a cut is an error", func(t *testing.T) {
		if links, err := sa.GetTable(ctx, client, &sa.LinkRecord{}); len(links) != 25 || !errors.Is(err, sa.ErrCut) {
			t.Errorf("%d links, %v", len(links), err)
		}
		if links, err := sa.GetTable(ctx, client, &sa.LinkRecord{FromLID: 2}); len(links) != 5 || err != nil {
			t.Errorf("%d links of one switch, %v", len(links), err)
		}
		if subnet, err := sa.ReadSubnet(ctx, client); subnet != nil || !errors.Is(err, sa.ErrCut) {
			t.Errorf("the subnet came with %v", err)
		}
	})
	t.Run("the manager's forwarding tables are the switches'", func(t *testing.T) {
		for sw := range fabric.Discover(t).Switches() {
			want := must(smp.Get[smp.LFTBlock](ctx, client, sw.Port(0).Address(), 0))
			if got, err := sa.ReadLFT(ctx, client, sw); !slices.Equal(got, want.Ports[:sw.Switch.LinearFDBTop+1]) {
				t.Errorf("%v has %v, %v", sw, got, err)
			}
		}
	})
	t.Run("filters", func(t *testing.T) { checkFilters(t, client) })
	t.Run("selectors", func(t *testing.T) { checkSelectors(t, client) })
}

func checkFilters(t *testing.T, client *ibmad.Client) {
	t.Helper()
	ctx := t.Context()
	port0 := &sa.PortInfoRecord{EndPortLID: 2}
	if _, err := sa.Get(ctx, client, port0); !errors.Is(err, sa.StatusTooManyRecords) {
		t.Errorf("all ports of a switch: %v", err)
	}
	if r, err := sa.Get(ctx, client, port0, sa.WithZero(&port0.Port)); err != nil || r.Port != 0 || r.LID != 2 {
		t.Errorf("port 0: %+v, %v", r, err)
	}
	isSM := &sa.PortInfoRecord{PortInfo: smp.PortInfo{Capabilities: smp.CapIsSM}}
	r, err := sa.Get(ctx, client, isSM, sa.WithModifier(sa.HasCapabilities))
	if err != nil || r.LID != must(client.LocalPort()).SMLID {
		t.Errorf("the manager's port: %+v, %v", r, err)
	}
	if nodes, err := sa.Resolve(ctx, client, "node00031 mlx5_0"); err != nil || len(nodes) != 1 || nodes[0].LID != 3 {
		t.Errorf("by description: %+v, %v", nodes, err)
	}
	keys := &sa.PKeyRecord{LID: 3}
	if _, err := sa.GetTable(ctx, client, keys); !errors.Is(err, sa.StatusInvalidRequest) {
		t.Errorf("P_Keys with no SM_Key: %v", err)
	}
	block, err := sa.Get(ctx, client, keys, sa.WithZero(&keys.Block), sa.WithSMKey(1))
	if err != nil || block.PKeys[0] != ibmad.DefaultPKey {
		t.Errorf("P_Keys: %+v, %v", block, err)
	}
	if _, err := sa.NewCache(client).PathToGUID(ctx, 42); !errors.Is(err, sa.ErrNoPath) {
		t.Errorf("an unknown GUID: %v", err)
	}
}

func checkSelectors(t *testing.T, client *ibmad.Client) {
	t.Helper()
	ctx := t.Context()
	for _, test := range []struct {
		selector sa.Selector
		mtu      ibmad.MTU
		want     ibmad.MTU // 0 for no path
	}{
		{0, ibmad.MTU1024, ibmad.MTU1024}, {sa.Exactly, ibmad.MTU4096, 0}, {sa.LessThan, ibmad.MTU1024, ibmad.MTU512},
		{sa.GreaterThan, ibmad.MTU1024, ibmad.MTU2048}, {sa.GreaterThan, ibmad.MTU2048, 0}, {sa.Best, 0, ibmad.MTU2048},
	} {
		path, err := sa.Get(ctx, client, &sa.PathRecord{SLID: 1, DLID: 3, MTUSelector: test.selector, MTU: test.mtu})
		if path.MTU != test.want || errors.Is(err, sa.StatusNoRecords) != (test.want == 0) {
			t.Errorf("%v %v gave %v, %v", test.selector, test.mtu, path.MTU, err)
		}
	}
}

func TestOpenSMWithLMC(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.Random(3, 7, 20))
	fabric.StartOpenSM(t, "-l", "2")
	subnet := fabric.Discover(t)
	for _, node := range subnet.Nodes[:2] { // a host and a switch
		from := fabric.Fabric
		from.Host = testutil.NodeID(node)
		client := from.Client(t)
		cache := sa.NewCache(client)
		if err := cache.Fill(t.Context()); err != nil {
			t.Fatal(err)
		}
		filled := client.Stats().Sent
		for port := range subnet.EndPorts() {
			if path := must(cache.PathToGUID(t.Context(), port.GUID)); path.DLID != port.LID() {
				t.Errorf("%v has the path %+v", port, path)
			}
		}
		if sent := client.Stats().Sent; sent != filled {
			t.Errorf("%d misses after Fill", sent-filled)
		}
		for port := range subnet.EndPorts() {
			for lid := range port.LIDs() {
				if path := must(cache.PathToLID(t.Context(), lid)); path.DLID != lid || path.DGID.GUID() != port.GUID {
					t.Errorf("LID %d has the path %+v", lid, path)
				}
			}
		}
	}
}
