package sa_test

import (
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestReadNamedAsksAsLittleAsItCan(t *testing.T) {
	model := sim.FatTree(16, 8, sim.WithLMC(1))
	host, _ := model.FindPort("host-007")
	leaf, _ := model.FindPort("leaf-02[3]")
	aliases := dump.NameMap{leaf.Node.GUID: "rack 7"}
	cut := func(s *sim.Subnet) { s.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Cut: ibmad.Size} }) }
	stopSM := func(s *sim.Subnet) { s.MoveSM(nil) }
	const small, table, discovery = "small queries", "one table", "a discovery"

	for _, tc := range []struct {
		text  string
		spoil func(*sim.Subnet)
		want  *smp.Port
		cost  string
	}{
		{host.LID().String(), nil, host, small},
		{(host.LID() + 1).String(), nil, host, small},
		{host.GUID.String(), cut, host, small},
		{host.Node.GUID.String(), nil, host, small},
		{"host-007 mlx5_0", cut, host, small},
		{"leaf-02[3]", nil, leaf, small},
		{"rack 7[3]", nil, leaf, small},
		{"999", cut, nil, small},
		{"0x1234567890", cut, nil, small},
		{"0x0000000000000000", nil, nil, small},
		{"HOST-007", nil, host, table},
		{"nobody", nil, nil, table},
		{"host-007", cut, host, discovery},
		{"rack 7[3]", stopSM, leaf, discovery},
	} {
		synctest.Test(t, func(t *testing.T) {
			fabric := sim.New(model)
			if tc.spoil != nil {
				tc.spoil(fabric)
			}
			log, client := fabric.Record(), ibmad.NewClient(fabric.Attach())
			defer client.Close()
			subnet, err := sa.ReadNamed(t.Context(), client, []string{tc.text}, smp.Keys{}, aliases)
			if err != nil {
				t.Fatalf("%q: %v", tc.text, err)
			}
			got, _ := subnet.FindPort(tc.text)
			cost := small
			if log.Count(func(r sim.Request) bool { return r.Class.IsSMP() }) > 0 {
				cost = discovery
			} else if log.Count(func(r sim.Request) bool { return r.Method == ibmad.MethodGetTable }) == 1 {
				cost = table
			}
			if got.ID() != tc.want.ID() || cost != tc.cost {
				t.Errorf("%q: got %v by %s, want %v by %s", tc.text, got, cost, tc.want, tc.cost)
			}
		})
	}
}
