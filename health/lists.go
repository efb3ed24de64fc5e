package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// listed names the first few of a list.
func listed[T fmt.Stringer](items []T) string { return strings.Join(words.List(items, 3), ", ") }

// groupBy divides items by a key, in the order in which the keys first come.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		i, known := index[key(item)]
		if !known {
			i, index[key(item)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func comparePorts(a, b *smp.Port) int {
	return cmp.Or(cmp.Compare(a.Node.GUID, b.Node.GUID), cmp.Compare(a.Num, b.Num))
}

func without(ports []*smp.Port, one *smp.Port) []*smp.Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p *smp.Port) bool { return p == one })
}

func guids(nodes []*smp.Node) []ibmad.GUID {
	list := make([]ibmad.GUID, len(nodes))
	for i, n := range nodes {
		list[i] = n.GUID
	}
	return list
}

// firstPorts returns a port to stand for each node.
func firstPorts(nodes []*smp.Node) (ports []*smp.Port) {
	for _, n := range nodes {
		for p := range n.Ports() {
			ports = append(ports, p)
			break
		}
	}
	return ports
}
