package engine

import (
	"math/rand/v2"
	"slices"
)

// randomBandwidth simulates some random permutations, the same for every routing, among
// hosts that have these switches and columns. It returns the sum of each flow's share
// of its busiest link. The sum is good only for comparing routings.
func (net *network) randomBandwidth(homes []int32, columns []column) (sum int64) {
	const unit, endOfPath = 1 << 20, -1
	random, loads := rand.New(rand.NewPCG(0, 0)), make([]int64, len(net.links))
	from := slices.Clone(homes)
	var paths []int32
	for range affordable(30_000, len(from), 4, 100) {
		random.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
		clear(loads)
		paths = paths[:0]
		for i, c := range columns {
			for l := range net.path(c, from[i]) {
				loads[l] += int64(net.links[l].weight)
				paths = append(paths, l)
			}
			paths = append(paths, endOfPath)
		}
		most := int64(fullSpeed)
		for _, l := range paths {
			if l == endOfPath {
				sum, most = sum+unit/most, fullSpeed
			} else {
				most = max(most, loads[l])
			}
		}
	}
	return sum
}
