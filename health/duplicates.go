package health

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// conflicts returns the holes and the subnet's own conflicts, each once.
func (f *Facts) conflicts() []*smp.NodeError {
	all := slices.Clone(f.Holes)
	if partial, ok := errors.AsType[*smp.PartialError](f.Subnet.Conflicts()); ok {
		all = append(all, partial.Nodes...)
	}
	return all
}

func duplicateGUIDs(f *Facts) (found []Finding, _ error) {
	seen := map[ibmad.GUID]bool{}
	for _, hole := range f.conflicts() {
		twice, ok := errors.AsType[*smp.DuplicateGUIDError](hole)
		if !ok || seen[twice.GUID] {
			continue
		}
		seen[twice.GUID] = true
		finding := Finding{
			Severity: Error, Node: hole.Node, Message: fmt.Sprintf("more than one node or port has the GUID %v, as shows at %v", twice.GUID, hole),
			Advice: "give one of them a GUID of its own, as with mstflint, or take it out; the subnet manager cannot tell them apart",
		}
		if node := f.Subnet.NodeByGUID(twice.GUID); node != nil {
			finding.Node = node
		}
		found = append(found, finding)
	}
	return found, nil
}

func duplicateLIDs(f *Facts) (found []Finding, _ error) {
	var disputed []ibmad.LID
	owners := map[ibmad.LID][]*smp.Port{}
	for end := range f.Subnet.EndPorts() {
		for lid := range end.LIDs() {
			if f.Subnet.PortByLID(lid) == nil && end.FirstPlane() == end {
				if owners[lid] == nil {
					disputed = append(disputed, lid)
				}
				owners[lid] = append(owners[lid], end)
			}
		}
	}
	// Under an LMC the same ports share a run of LIDs.
	disputed = slices.CompactFunc(disputed, func(a, b ibmad.LID) bool { return slices.Equal(owners[a], owners[b]) })
	for _, lid := range disputed {
		ports := owners[lid]
		found = append(found, Finding{
			Severity: Error, Port: ports[0], Others: ports[1:], Message: fmt.Sprintf("its LID %d is also that of %s", lid, listed(ports[1:])),
			Advice: "make sure that only one subnet manager is master, and have it sweep",
		})
	}
	return found, nil
}

func duplicateNames(f *Facts) (found []Finding, _ error) {
	var names []string
	var factory []*smp.Node
	named := map[string][]*smp.Node{}
	for _, n := range f.Subnet.Nodes {
		name := n.Name()
		switch {
		case n.IsAggregationNode() || n.Alias == "" && n.Description == "":
		case n.Alias == "" && n.HasFactoryDescription():
			factory = append(factory, n)
		case len(named[name]) == 0:
			names, named[name] = append(names, name), []*smp.Node{n}
		case n.SystemGUID == 0 || n.SystemGUID != named[name][0].SystemGUID: // the chips of one box may share its name
			named[name] = append(named[name], n)
		}
	}
	for _, name := range names {
		if nodes := named[name]; len(nodes) > 1 {
			found = append(found, Finding{
				Severity: Warning, Node: nodes[0], Others: firstPorts(nodes[1:]),
				Message: fmt.Sprintf("%d nodes have this name: %s", len(nodes), listed(guids(nodes))),
				Advice:  "give each its own description, or a name in the node name map",
			})
		}
	}
	if len(factory) > 0 {
		found = append(found, Finding{
			Node: factory[0], Others: firstPorts(factory[1:]),
			Message: fmt.Sprintf("%s a factory description: %s", words.Count(len(factory), "node has", "nodes have"), listed(guids(factory))),
			Advice:  "run rdma-ndd on hosts, and name switches in the node name map",
		})
	}
	return found, nil
}
