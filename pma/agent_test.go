package pma_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
)

func TestKeptAgentsGetOnlyCounterReads(t *testing.T) {
	r := newRig(t, sim.FatTree(2, 4))
	sweep := pma.SweepKeepingAgents(r.ctx, r.client, r.Topology(), r.sls)
	for range 2 {
		r.log.Reset()
		for _, err := range sweep {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	want := map[string]int{fmt.Sprint(ibmad.ClassPMA, " Get ", new(pma.PortCountersExtended).AttributeID()): 7}
	if !maps.Equal(r.sent(), want) {
		t.Errorf("sent %v, want %v", r.sent(), want)
	}
}
