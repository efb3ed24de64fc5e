package cli

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// TopologyFlag adds --topology, with which [Live.Subnet] reads a file.
func (l *Live) TopologyFlag() {
	l.flags.StringVar(&l.Topology, "topology", "",
		"take the subnet from a topology or a snapshot in `FILE`, and skip discovery")
}

// SAFlag adds --sa, with which [Live.Subnet] asks the SA.
func (l *Live) SAFlag() {
	l.flags.BoolVar(&l.SA, "sa", false, "get the subnet from the SA, and send no SMPs")
}

// Subnet returns the subnet with its names and keys: from --topology, from the
// SA, or by discovery with the given options. A subnet that is not nil may come
// with an error that lists the nodes and ports that could not be read. Go on
// with the subnet, and return that error too.
func (l *Live) Subnet(ctx context.Context, options ...smp.Option) (*smp.Subnet, error) {
	keys, err := l.Keys()
	if err != nil {
		return nil, err
	}
	names, err := l.Names()
	if err != nil {
		return nil, err
	}
	subnet, err := l.find(ctx, append([]smp.Option{smp.WithKeys(keys)}, options...))
	if subnet != nil {
		subnet.SetKeys(keys)
		names.Apply(subnet)
	}
	return subnet, err
}

// FindPort returns the port that a text names, with no discovery where the SA can tell.
// Only the port's LID and key, and its node's NodeInfo and description, are sure to be
// known.
func (l *Live) FindPort(ctx context.Context, text string) (*smp.Port, error) {
	keys, keysErr := l.Keys()
	names, namesErr := l.Names()
	if err := errors.Join(keysErr, namesErr); err != nil {
		return nil, err
	}
	client, err := l.Client()
	if err != nil {
		return nil, err
	}
	subnet, unread := sa.ReadNamed(ctx, client, []string{text}, keys, names)
	if subnet == nil {
		return nil, unread
	}
	port, err := subnet.FindPort(text)
	if err != nil {
		return nil, errors.Join(err, unread)
	}
	return port, nil
}

func (l *Live) find(ctx context.Context, options []smp.Option) (*smp.Subnet, error) {
	if l.Topology != "" && l.SA {
		return nil, Usagef("give --topology or --sa, not both")
	}
	if l.Topology != "" {
		topology, err := Read(l.Topology, ReadTopologyFacts)
		l.Snapshot = topology.Snapshot
		return topology.Subnet, err
	}
	client, err := l.Client()
	if err != nil {
		return nil, err
	}
	if l.SA {
		return sa.ReadSubnet(ctx, client)
	}
	defer Progress("")
	show := func(p smp.Progress) { Progressf("discovering: %d switches, %d hosts", p.Switches, p.Hosts) }
	return smp.Discover(ctx, client, append(options, smp.WithProgress(show))...)
}
