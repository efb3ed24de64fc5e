package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// conflicts returns the errors of discovery and the subnet's own conflicts.
func (f *Facts) conflicts() []*smp.NodeError {
	all := slices.Clone(f.Holes)
	if partial, ok := errors.AsType[*smp.PartialError](f.Subnet.Conflicts()); ok {
		all = append(all, partial.Nodes...)
	}
	return all
}

func duplicateGUIDs(f *Facts) (found []Finding, _ error) {
	seen := map[ibmad.GUID]bool{}
	for _, failure := range f.conflicts() {
		twice, ok := errors.AsType[*smp.DuplicateGUIDError](failure)
		if !ok || seen[twice.GUID] {
			continue
		}
		seen[twice.GUID] = true
		finding := Finding{
			Severity: Error, Node: failure.Node,
			Message: fmt.Sprintf("more than one node or port has the GUID %v, as shows at %v", twice.GUID, failure),
			Advice: "give one of them a GUID of its own, as with mstflint, or take it out; " +
				"the subnet manager cannot tell them apart",
		}
		if node := f.Subnet.NodeByGUID(twice.GUID); node != nil {
			finding.Node = node
		}
		found = append(found, finding)
	}
	return found, nil
}

func duplicateLIDs(f *Facts) (found []Finding, _ error) {
	owners := map[ibmad.LID][]*smp.Port{}
	for end := range f.Subnet.EndPorts() {
		for lid := range end.LIDs() {
			if f.Subnet.PortByLID(lid) == nil && end.FirstPlane() == end {
				owners[lid] = append(owners[lid], end)
			}
		}
	}
	for _, lid := range slices.Sorted(maps.Keys(owners)) {
		// Under an LMC the same ports share a run of LIDs.
		if ports := owners[lid]; !slices.Equal(ports, owners[lid-1]) {
			found = append(found, Finding{
				Severity: Error, Port: ports[0], Others: ports[1:],
				Message: fmt.Sprintf("its LID %d is also that of %s", lid, listed(ports[1:])),
				Advice:  "make sure that only one subnet manager is master, and have it sweep",
				Figures: Figures{"lid": float64(lid), "ports": float64(len(ports))},
			})
		}
	}
	return found, nil
}

func duplicateNames(f *Facts) (found []Finding, _ error) {
	var factory, named []*smp.Node
	for _, n := range f.Subnet.Nodes {
		switch {
		case n.IsAggregationNode() || n.Alias == "" && n.Description == "":
		case n.Alias == "" && n.HasFactoryDescription():
			factory = append(factory, n)
		default:
			named = append(named, n)
		}
	}
	for _, nodes := range lists.Group(named, (*smp.Node).Name) {
		// The chips of one box may share its name.
		first := nodes[0]
		nodes = slices.DeleteFunc(nodes, func(n *smp.Node) bool {
			return n != first && n.SystemGUID != 0 && n.SystemGUID == first.SystemGUID
		})
		if len(nodes) > 1 {
			found = append(found, Finding{
				Severity: Warning, Node: nodes[0], Others: firstPorts(nodes[1:]),
				Figures: Figures{"nodes": float64(len(nodes))},
				Message: fmt.Sprintf("%d nodes have this name: %s", len(nodes), listed(guids(nodes))),
				Advice:  "give each its own description, or a name in the node name map",
			})
		}
	}
	if len(factory) > 0 {
		found = append(found, Finding{
			Node: factory[0], Others: firstPorts(factory[1:]), Figures: Figures{"nodes": float64(len(factory))},
			Message: fmt.Sprintf("%s a factory description: %s", words.Count(len(factory), "node has", "nodes have"),
				listed(guids(factory))),
			Advice: "run rdma-ndd on hosts, and name switches in the node name map",
		})
	}
	return found, nil
}
