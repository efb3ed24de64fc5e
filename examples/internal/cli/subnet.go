package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// TopologyFlag adds --topology, with which [Live.Subnet] reads a file.
func (l *Live) TopologyFlag() {
	pflag.StringVar(&l.Topology, "topology", "", "take the subnet from a topology `FILE`, and skip discovery")
}

// SAFlag adds --sa, with which [Live.Subnet] asks the SA.
func (l *Live) SAFlag() {
	pflag.BoolVar(&l.SA, "sa", false, "get the subnet from the SA, and send no SMPs")
}

// Subnet returns the subnet with its names and keys: from --topology, from the
// SA, or by discovery with the given options. A subnet that is not nil may come
// with an error that lists its holes. Go on with it, and return that error too.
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

func (l *Live) find(ctx context.Context, options []smp.Option) (*smp.Subnet, error) {
	if l.Topology != "" && l.SA {
		return nil, Usagef("give --topology or --sa, not both")
	}
	if l.Topology != "" {
		return Read(l.Topology, dump.ReadTopology)
	}
	client, err := l.Client()
	if err != nil {
		return nil, err
	}
	if l.SA {
		return sa.ReadSubnet(ctx, client)
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		const eraseLine = "\r\x1b[K"
		defer fmt.Fprint(os.Stderr, eraseLine)
		shown := time.Now()
		options = append(options, smp.WithProgress(func(p smp.Progress) {
			if time.Since(shown) > 100*time.Millisecond {
				shown = time.Now()
				fmt.Fprintf(os.Stderr, "%sdiscovering: %d switches, %d hosts", eraseLine, p.Switches, p.Hosts)
			}
		}))
	}
	return smp.Discover(ctx, client, options...)
}
