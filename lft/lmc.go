package lft

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/smp"
)

// settleLMC returns a subnet whose LMC is known, if need be a copy. The spacing of
// the LIDs gives an upper bound, and the tables a lower one.
func settleLMC(subnet *smp.Subnet, tables []*dump.LFT) (*smp.Subnet, error) {
	if subnet == nil || !subnet.LMCUnknown || subnet.MaxLMC() == 0 {
		return subnet, nil
	}
	var delivered []int // for each host, how many LIDs its switch sends to it
	for _, table := range tables {
		sw := subnet.NodeByGUID(table.Switch)
		if sw == nil {
			continue
		}
		for p := range sw.Ports() {
			if p.Peer != nil && p.Peer.Node.IsHost() {
				delivered = append(delivered, Table(table.Ports).NumLIDs(p.Num))
			}
		}
	}
	least, most := 0, subnet.MaxLMC()
	if len(delivered) > 0 {
		slices.Sort(delivered)
		median := delivered[(len(delivered)-1)/2] // since a wrong entry or two prove nothing
		least = bits.Len(uint(max(median, 1) - 1))
	}
	if least < int(most) {
		return nil, fmt.Errorf("%w: the topology does not say, and its LIDs and the tables allow %d to %d",
			smp.ErrUnknownLMC, least, most)
	}
	return subnet.WithLMC(most)
}
