package sim_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
)

// The SA gets the requests that OpenSM got, about the same subnet. Each record is
// compared as far as a topology file decides it.
func TestSAAgreesWithOpenSM(t *testing.T) {
	const dir = "opensm/torus-lash/"
	file, err := os.Open(testutil.Shared(t, dir+"ibnetdiscover.txt"))
	check(t, err)
	defer file.Close()
	topology, err := dump.ReadTopology(file)
	check(t, err)
	port := sim.New(topology).Attach()
	defer port.Close()

	for name, compared := range map[string]int{
		"half-world": 44, "link": 6, "node": 32, "port-info": 3, "switch-info": 2, "lft": 4,
		"sl2vl": 4, "sm-info": 12, "mc-member": 43, "service": 0,
	} {
		t.Run(name, func(t *testing.T) {
			records := func(mad []byte) (all []string) {
				var header sa.Header
				check(t, header.UnmarshalBinary(mad[ibmad.HeaderSize:]))
				all = []string{fmt.Sprintf("%x, %d bytes in steps of %d", mad[:6], len(mad), header.AttributeOffset)}
				for record := range slices.Chunk(mad[ibmad.ClassSA.DataOffset():], max(8*int(header.AttributeOffset), 1)) {
					all = append(all, fmt.Sprintf("%x", record[:compared]))
				}
				slices.Sort(all[1:])
				return all
			}
			request, err := os.ReadFile(testutil.Shared(t, dir+"sa/"+name+".request"))
			check(t, err)
			want, err := os.ReadFile(testutil.Shared(t, dir+"sa/"+name+".response"))
			check(t, err)
			check(t, port.Send(ibmad.Packet{Peer: ibmad.Endpoint{LID: topology.Origin.LID()}, Data: request}))
			got, err := port.Receive()
			check(t, err)
			sameLines(t, records(got.Data), records(want))
		})
	}
}
