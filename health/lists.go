package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// listed names the first few of a list.
func listed[T fmt.Stringer](items []T) string { return strings.Join(words.List(items, 3), ", ") }

// joined names all of a list.
func joined[T ~string](names []T) string { return strings.Join(words.List(names, len(names)), ", ") }

func comparePorts(a, b *smp.Port) int {
	return cmp.Or(cmp.Compare(a.Node.GUID, b.Node.GUID), cmp.Compare(a.Num, b.Num))
}

func without(ports []*smp.Port, one *smp.Port) []*smp.Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p *smp.Port) bool { return p == one })
}

func guids(nodes []*smp.Node) []ibmad.GUID {
	return lists.Map(nodes, func(n *smp.Node) ibmad.GUID { return n.GUID })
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

func every[T any](items []T, fits func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !fits(item) })
}
