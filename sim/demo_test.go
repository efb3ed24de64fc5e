package sim_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestDemo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sim.Demo()
		client, log, ctx := connect(t, s), s.Record(), t.Context()
		subnet, err := smp.Discover(ctx, client)
		check(t, err)
		sls := sa.NewCache(client)
		check(t, sls.Fill(ctx))
		var found []string
		for r, err := range pma.Sweep(ctx, client, subnet, sls) {
			check(t, err)
			for counter, value := range r.Errors() {
				found = append(found, fmt.Sprint(r.Port, " ", r.Port.Link(), " of ", r.Port.BestLink(), " ", counter, " ", value))
			}
		}
		sameLines(t, found, []string{
			"spine-01[3] 4xHDR of 4xHDR PortXmitDiscards 41",
			"leaf-02[3] 4xHDR of 4xHDR LinkDownedCounter 3",
			"leaf-03[6] 2xHDR of 4xHDR SymbolErrorCounter 1274",
			"leaf-03[6] 2xHDR of 4xHDR PortRcvErrors 12",
			"leaf-04[2] 4xHDR of 4xHDR LinkErrorRecoveryCounter >=255",
			"host-007 mlx5_0[1] 4xHDR of 4xHDR LinkDownedCounter 3",
		})
		equal(t, "on a wrong SL", log.Count(func(r sim.Request) bool { return r.WrongSL }), 0)
		equal(t, "hosts on SL 3", log.Count(func(r sim.Request) bool { return r.To.SL == 3 && r.Node.Type == smp.CA }), 3*3)

		before := s.Counter(subnet.Origin, pma.PortXmitData)
		time.Sleep(2 * time.Second)
		after, err := pma.Get[pma.PortCountersExtended](ctx, client, sls, 1, 1)
		check(t, err)
		equal(t, "bytes in 2 s", 4*(after.PortXmitData-before), 2e9)

		block, err := smp.Get[smp.LFTBlock](ctx, client, s.Node("leaf-01").Port(0).Address(), 0)
		check(t, err)
		equal(t, "leaf-01's table", [7]ibmad.PortNum(block.Ports[:]), [7]ibmad.PortNum{smp.NoRoute, 1, 2, 3, 4, 5, 6})
	})
}
