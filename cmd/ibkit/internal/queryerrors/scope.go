package queryerrors

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// scope returns as much of the subnet as the flags ask about and, if that is one node,
// the node. A subnet that is not nil may come with an error that lists what could not
// be read.
func scope(ctx context.Context, f *flags, client *ibmad.Client, paths *sa.Cache) (*smp.Subnet, *smp.Node, error) {
	switch {
	case f.route != nil:
		subnet, unread := around(ctx, f, smp.ByRoute(*f.route))
		if subnet == nil {
			return nil, nil, unread
		}
		return subnet, subnet.Origin.Node, unread
	case f.node != "":
		return named(ctx, f, client)
	case f.guid != nil:
		subnet, unread := withGUID(ctx, f, client, paths)
		if subnet == nil {
			return nil, nil, unread
		}
		if port := subnet.PortByGUID(*f.guid); port != nil {
			return subnet, port.Node, unread
		}
		return nil, nil, errors.Join(unread, fmt.Errorf("found no port with the GUID %v", *f.guid))
	}
	subnet, unread := whole(ctx, f, client, paths)
	return subnet, nil, unread
}

// named is scope for a NODE or a PORT.
func named(ctx context.Context, f *flags, client *ibmad.Client) (subnet *smp.Subnet, only *smp.Node, unread error) {
	var port *smp.Port
	var err error
	if f.Topology != "" {
		if subnet, unread = f.Subnet(ctx); subnet == nil {
			return nil, nil, unread
		}
		port, err = subnet.FindPort(f.node)
	} else if port, err = f.FindPort(ctx, f.node); err == nil {
		if f.SA {
			subnet, unread = fromSA(ctx, f, client, port.GUID)
		} else {
			subnet, unread = around(ctx, f, port.Address())
		}
		if subnet == nil {
			return nil, nil, unread
		}
		port, err = subnet.Own(port)
	}
	if err != nil {
		return nil, nil, errors.Join(unread, err)
	}
	f.port = port.Num
	return subnet, port.Node, unread
}

// whole finds the subnet, and meanwhile the SL to each of its ports.
func whole(ctx context.Context, f *flags, client *ibmad.Client, paths *sa.Cache) (*smp.Subnet, error) {
	if f.skipSL {
		return f.Subnet(ctx)
	}
	subnet, err := paths.FillDuring(ctx, func(ctx context.Context) (*smp.Subnet, error) { return f.Subnet(ctx) })
	if errors.Is(err, sa.ErrNotFilled) && !answers(ctx, client, paths) {
		return nil, fmt.Errorf("%w\n(--skip-sl needs no SA; use it if SL 0 is safe for every path)", err)
	}
	return subnet, err
}

// answers reports whether the SA gives single paths, which is all that a sweep needs.
func answers(ctx context.Context, client *ibmad.Client, paths *sa.Cache) bool {
	local, err := client.LocalPort()
	if err == nil {
		_, err = paths.SL(ctx, local.LID)
	}
	return err == nil
}

// around discovers one node and, if its links are to be shown, its neighbours.
func around(ctx context.Context, f *flags, node smp.Address) (*smp.Subnet, error) {
	hops := 0
	if f.links {
		hops = 1
	}
	return f.Subnet(ctx, smp.WithStart(node), smp.WithMaxHops(hops))
}

// withGUID returns a part of the subnet that holds the port of -G, if there is one. It
// never discovers the whole subnet: all hosts may run this at once, even while the SA
// is down.
func withGUID(ctx context.Context, f *flags, client *ibmad.Client, paths *sa.Cache) (*smp.Subnet, error) {
	switch {
	case *f.guid == 0:
		return nil, cli.Usagef("no port has the GUID 0")
	case f.SA:
		return fromSA(ctx, f, client, *f.guid)
	case f.Topology != "":
		return f.Subnet(ctx)
	}
	if local, err := client.LocalPort(); err == nil && local.GID.GUID() == *f.guid {
		return around(ctx, f, smp.ByRoute(ibmad.Route{}))
	}
	path, err := paths.PathToGUID(ctx, *f.guid)
	if errors.Is(err, ibmad.ErrTimeout) {
		err = fmt.Errorf("%w\n(with --skip-sl, -D and --topology need no SA)", err)
	}
	if err != nil {
		return nil, fmt.Errorf("find port %v: %w", *f.guid, err)
	}
	return around(ctx, f, smp.ByLID(path.DLID))
}

// fromSA asks the SA for the node of a port and, if its links are to be shown, its neighbours.
func fromSA(ctx context.Context, f *flags, client *ibmad.Client, port ibmad.GUID) (*smp.Subnet, error) {
	names, err := f.Names()
	if err != nil {
		return nil, err
	}
	read := sa.ReadNode
	if f.links {
		read = sa.ReadNeighborhood
	}
	subnet, unread := read(ctx, client, port)
	if subnet != nil {
		names.Apply(subnet)
	}
	return subnet, unread
}
