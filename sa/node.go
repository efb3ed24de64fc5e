package sa

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ReadNode is [ReadSubnet] for one switch, or one port of a host, given by its port
// GUID. That port is the subnet's Origin, and no cables are known. It takes two or
// three small queries. If there is no such port, the error matches [StatusNoRecords].
func ReadNode(ctx context.Context, client *ibmad.Client, port ibmad.GUID, options ...Option) (*smp.Subnet, error) {
	return readAround(ctx, client, port, false, options)
}

// ReadNeighborhood is [ReadNode] with the cables, and the nodes at their other ends.
// It takes a few small queries for each cable.
func ReadNeighborhood(
	ctx context.Context, client *ibmad.Client, port ibmad.GUID, options ...Option,
) (*smp.Subnet, error) {
	return readAround(ctx, client, port, true, options)
}

// Resolve returns a record, with its LID and GUIDs, for each end port of each node
// that has exactly this description. Any host sets its own, so there may be several.
// If there is none, the error matches [StatusNoRecords].
func Resolve(ctx context.Context, client *ibmad.Client, description string, options ...Option) ([]NodeRecord, error) {
	filter := &NodeRecord{Description: smp.Description(description)}
	nodes, err := GetTable(ctx, client, filter, append(slices.Clip(options), WithZero(&filter.Description))...)
	nodes = slices.DeleteFunc(nodes, func(n NodeRecord) bool { return n.Description != filter.Description })
	if err == nil && len(nodes) == 0 {
		err = StatusNoRecords
	}
	if err != nil {
		return nodes, fmt.Errorf("resolve %q: %w", description, err)
	}
	return nodes, nil
}

func readAround(
	ctx context.Context, client *ibmad.Client, port ibmad.GUID, cables bool, options []Option,
) (*smp.Subnet, error) {
	op := fmt.Sprintf("read port %v from the SA", port)
	e := &excerpt{client: client, options: slices.Clip(options), tables: tables{withLinks: cables}}
	filter := &NodeRecord{NodeInfo: smp.NodeInfo{PortGUID: port}}
	centre, err := e.addNode(ctx, filter, WithZero(&filter.PortGUID))
	if err == nil && cables {
		err = e.addNeighbors(ctx, &centre)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	return e.subnet(op, centre.LID)
}

// excerpt gathers a few records of each of the tables that make a subnet.
type excerpt struct {
	client  *ibmad.Client
	options []Option
	tables
}

// addNode adds the records about one end port and its node.
func (e *excerpt) addNode(ctx context.Context, filter *NodeRecord, options ...Option) (NodeRecord, error) {
	node, err := Get(ctx, e.client, filter, append(e.options, options...)...)
	if err != nil {
		return node, err
	}
	e.nodes = append(e.nodes, node)
	if node.Type != smp.Switch {
		return node, e.addPort(ctx, node.LID, node.LocalPort)
	}
	info, err := Get(ctx, e.client, &SwitchInfoRecord{LID: node.LID}, e.options...)
	if err != nil {
		return node, err
	}
	e.switches = append(e.switches, info)
	return node, e.addPort(ctx, node.LID, 0)
}

// addPort adds a port's record, if the SA has one.
func (e *excerpt) addPort(ctx context.Context, lid ibmad.LID, num ibmad.PortNum) error {
	filter := &PortInfoRecord{EndPortLID: lid, Port: num}
	port, err := Get(ctx, e.client, filter, append(e.options, WithZero(&filter.Port))...)
	if err == nil {
		e.ports = append(e.ports, port)
	} else if !errors.Is(err, StatusNoRecords) {
		return err
	}
	return nil
}

func (e *excerpt) addNeighbors(ctx context.Context, centre *NodeRecord) (err error) {
	for num := 1; centre.Type == smp.Switch && num <= int(centre.NumPorts); num++ {
		if err := e.addPort(ctx, centre.LID, ibmad.PortNum(num)); err != nil {
			return err
		}
	}
	if e.links, err = e.linksFrom(ctx, centre.LID); err != nil {
		return err
	}
	types := map[ibmad.LID]smp.NodeType{centre.LID: centre.Type}
	for _, link := range e.links {
		if _, known := types[link.ToLID]; !known {
			node, err := e.addNode(ctx, &NodeRecord{LID: link.ToLID})
			if err != nil && !errors.Is(err, StatusNoRecords) { // findUnread reports a missing record
				return err
			}
			types[link.ToLID] = node.Type
		}
		if types[link.ToLID] == smp.Switch {
			if err := e.addPort(ctx, link.ToLID, link.ToPort); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *excerpt) linksFrom(ctx context.Context, lid ibmad.LID) ([]LinkRecord, error) {
	links, err := getTable(ctx, e.client, &LinkRecord{FromLID: lid}, e.options...)
	if err != nil || len(links) > 0 {
		return links, err
	}
	// OpenSM rounds the filter's LID down by the subnet's LMC. That is wrong for switches, so
	// it finds nothing. Filtering by port number works, and gives one link of each node.
	for _, port := range e.ports {
		if port.Port == 0 || port.State <= smp.StateDown {
			continue
		}
		all, err := getTable(ctx, e.client, &LinkRecord{FromPort: port.Port}, e.options...)
		if err != nil {
			return nil, err
		}
		links = append(links, slices.DeleteFunc(all, func(link LinkRecord) bool { return link.FromLID != lid })...)
	}
	return links, nil
}
