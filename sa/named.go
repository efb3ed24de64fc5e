package sa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ReadNamed returns the part of the subnet that holds the nodes which the texts name, for
// [smp.Subnet.FindPort] or an [smp.Finder] to pick from. A text that fits no node is no
// error here. The nodes have the given M_Keys and aliases, which may be empty. Only their
// NodeInfo, descriptions and LIDs are sure to be known.
//
// A LID, a GUID or a whole description costs a small query to the SA. Any other name costs
// the SA's table of nodes. ReadNamed discovers the subnet only if the SA does not answer,
// cuts that table, or may hide the node because our port is a limited member.
func ReadNamed(
	ctx context.Context, client *ibmad.Client, texts []string, keys smp.Keys, aliases dump.NameMap,
) (*smp.Subnet, error) {
	subnet, err := askForNamed(ctx, client, texts, aliases)
	if err == nil {
		subnet.SetKeys(keys)
		return subnet, nil
	}
	if ctx.Err() != nil || errors.Is(err, errNoClient) {
		return nil, err
	}
	return smp.Discover(ctx, client, smp.WithKeys(keys), smp.WithAliases(aliases))
}

// askForNamed fails unless the SA's answer settles what each text means.
func askForNamed(ctx context.Context, client *ibmad.Client, texts []string, aliases dump.NameMap) (*smp.Subnet, error) {
	e := &excerpt{client: client}
	wantsTable := false
	for _, text := range texts {
		node, _ := smp.CutPort(text)
		found, err := e.addNamed(ctx, node, aliases)
		if err != nil {
			return nil, err
		}
		wantsTable = wantsTable || !found && !isNumber(node)
	}
	if wantsTable {
		var err error
		if e.nodes, err = getTable(ctx, client, &NodeRecord{}); err != nil {
			return nil, err
		}
	}
	b := newBuilder()
	b.addNodes(e.nodes)
	b.addPorts(e.ports)
	subnet := smp.NewSubnet(b.nodes)
	subnet.Seen = time.Now()
	aliases.Apply(subnet)

	finder := smp.NewFinder(subnet)
	for _, text := range texts {
		if node, _ := smp.CutPort(text); len(finder.Nodes(node))+len(finder.Nodes(text)) > 0 {
			continue
		}
		if _, err := fullMember(client); err != nil {
			return nil, fmt.Errorf("find %q: %w", text, err)
		}
	}
	return subnet, nil
}

// isNumber reports whether a text is a LID or a GUID, and so no name.
func isNumber(text string) bool {
	_, notLID := ibmad.ParseLID(text)
	_, notGUID := ibmad.ParseGUID(text)
	return notLID == nil || notGUID == nil && strings.HasPrefix(strings.ToLower(text), "0x")
}

// addNamed adds the records that small queries find for a text.
func (e *excerpt) addNamed(ctx context.Context, text string, aliases dump.NameMap) (found bool, err error) {
	if lid, notLID := ibmad.ParseLID(text); notLID == nil {
		return e.addByLID(ctx, lid)
	}
	var filters []NodeRecord
	for guid, alias := range aliases {
		if alias == text {
			filters = append(filters, NodeRecord{NodeInfo: smp.NodeInfo{NodeGUID: guid}})
		}
	}
	if !isNumber(text) && len(text) <= 64 {
		filters = append(filters, NodeRecord{Description: smp.Description(text)})
	}
	if guid, notGUID := ibmad.ParseGUID(text); notGUID == nil {
		filters = append(filters,
			NodeRecord{NodeInfo: smp.NodeInfo{PortGUID: guid}}, NodeRecord{NodeInfo: smp.NodeInfo{NodeGUID: guid}})
	}
	for _, filter := range filters {
		records, err := e.addMatches(ctx, filter)
		if err != nil {
			return false, err
		}
		found = found || len(records) > 0
	}
	return found, nil
}

func (e *excerpt) addByLID(ctx context.Context, lid ibmad.LID) (found bool, err error) {
	if !lid.IsUnicast() {
		return false, nil
	}
	records, err := e.addMatches(ctx, NodeRecord{LID: lid})
	if err != nil || len(records) == 0 {
		return false, err
	}
	if r := records[0]; r.LID != lid { // only its LMC shows that the port has this LID too
		num := r.LocalPort
		if r.Type == smp.Switch {
			num = 0
		}
		err = e.addPort(ctx, r.LID, num)
	}
	return true, err
}

// addMatches adds the records that fit a filter, each once. It starts with a Get, which
// times out in seconds if the SA is silent. A table has a far longer timeout.
func (e *excerpt) addMatches(ctx context.Context, filter NodeRecord) ([]NodeRecord, error) {
	if filter == (NodeRecord{}) { // GUID 0 or the empty text, which would select all
		return nil, nil
	}
	record, err := Get(ctx, e.client, &filter)
	records := []NodeRecord{record}
	if errors.Is(err, StatusTooManyRecords) {
		records, err = getTable(ctx, e.client, &filter)
	}
	if errors.Is(err, StatusNoRecords) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, r := range records {
		if !slices.Contains(e.nodes, r) {
			e.nodes = append(e.nodes, r)
		}
	}
	return records, nil
}
