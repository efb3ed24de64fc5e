package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibkit/ibkit/examples/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// scope returns as much of the subnet as the flags ask about and, if that is one
// node, the node. A subnet that is not nil may come with an error that lists its holes.
func scope(ctx context.Context, f *flags, client *ibmad.Client, paths *sa.Cache) (*smp.Subnet, *smp.Node, error) {
	switch {
	case f.route != nil:
		subnet, holes := around(ctx, f, smp.ByRoute(*f.route))
		if subnet == nil {
			return nil, nil, holes
		}
		return subnet, subnet.Origin.Node, holes
	case f.guid != nil:
		subnet, holes := withGUID(ctx, f, client, paths)
		if subnet == nil {
			return nil, nil, holes
		}
		if port := subnet.PortByGUID(*f.guid); port != nil {
			return subnet, port.Node, holes
		}
		return nil, nil, errors.Join(holes, fmt.Errorf("found no port with the GUID %v", *f.guid))
	}
	subnet, holes := whole(ctx, f, paths)
	return subnet, nil, holes
}

// whole finds the subnet, and meanwhile the SL to each of its ports.
func whole(ctx context.Context, f *flags, paths *sa.Cache) (*smp.Subnet, error) {
	if f.skipSL {
		return f.Subnet(ctx)
	}
	filled := make(chan error, 1)
	go func() { filled <- paths.Fill(ctx) }()
	subnet, holes := f.Subnet(ctx)
	if subnet == nil {
		return nil, holes
	}
	if err := <-filled; err != nil {
		return nil, errors.Join(holes, fmt.Errorf("%w\n(--skip-sl does without, where SL 0 is safe for all)", err))
	}
	return subnet, holes
}

// around discovers one node and, if its links are to be shown, its neighbours.
func around(ctx context.Context, f *flags, node smp.Address) (*smp.Subnet, error) {
	hops := 0
	if f.links {
		hops = 1
	}
	return f.Subnet(ctx, smp.WithStart(node), smp.WithMaxHops(hops))
}

// withGUID returns a part of the subnet that holds the port of -G, if there is one.
func withGUID(ctx context.Context, f *flags, client *ibmad.Client, paths *sa.Cache) (*smp.Subnet, error) {
	switch {
	case *f.guid == 0:
		return nil, cli.Usagef("no port has the GUID 0")
	case f.SA && !f.links:
		return nodeFromSA(ctx, f, client)
	case f.SA || f.Topology != "":
		return f.Subnet(ctx)
	}
	path, err := paths.PathToGUID(ctx, *f.guid)
	switch {
	case err == nil:
		return around(ctx, f, smp.ByLID(path.DLID))
	case f.skipSL && ctx.Err() == nil:
		cli.Warn("%v; looking for %v in the whole subnet", err, *f.guid)
		return f.Subnet(ctx)
	}
	return nil, fmt.Errorf("find port %v: %w", *f.guid, err)
}

// nodeFromSA returns a subnet that has nothing but the port of -G and its node.
func nodeFromSA(ctx context.Context, f *flags, client *ibmad.Client) (*smp.Subnet, error) {
	names, err := f.Names()
	if err != nil {
		return nil, err
	}
	filter := new(sa.NodeRecord)
	filter.PortGUID = *f.guid
	record, err := sa.Get(ctx, client, filter)
	if err != nil {
		return nil, fmt.Errorf("find port %v: %w", *f.guid, err)
	}
	node := smp.NewNode(record.NodeInfo)
	node.Description = record.Description
	if node.Type == smp.Switch {
		info, err := sa.Get(ctx, client, &sa.SwitchInfoRecord{LID: record.LID})
		if err != nil {
			return nil, err
		}
		node.Switch, record.LocalPort = info.SwitchInfo, 0
	}
	if port := node.AddPort(record.LocalPort, record.PortGUID); port != nil {
		port.Info.LID = record.LID
	}
	subnet := smp.NewSubnet([]*smp.Node{node})
	subnet.Seen = time.Now()
	names.Apply(subnet)
	return subnet, nil
}
