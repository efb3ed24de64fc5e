package engine

import (
	"math/rand/v2"
	"slices"
)

// randomBandwidth plays some random permutations, the same for every routing, among hosts
// that have these switches and columns. It sums 1 over the load on each flow's busiest
// link, in units of its own.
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
