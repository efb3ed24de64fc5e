package smp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Option changes how [Discover] or [Watch] works.
type Option func(*settings)

type settings struct {
	start     Address
	maxHops   int
	keys      Keys
	aliases   map[ibmad.GUID]string
	progress  func(Progress)
	pollEvery time.Duration
	scanRate  int
}

func newSettings(options []Option) settings {
	s := settings{start: ByRoute(ibmad.Route{}), maxHops: math.MaxInt, scanRate: DefaultScanRate}
	for _, option := range options {
		option(&s)
	}
	return s
}

// isWhole reports whether a discovery covers the subnet, as the local port sees it.
func (s *settings) isWhole() bool {
	return s.start == ByRoute(ibmad.Route{}) && s.maxHops == math.MaxInt
}

// discovery is the settings with which a subnet was found, and what could not be read.
// Duplicate GUIDs and LIDs are in Subnet.conflicts.
type discovery struct {
	settings
	unread []*NodeError
}

// partial returns a PartialError with a discovered subnet's unread ports and conflicts,
// or nil.
func (s *Subnet) partial(op string) error {
	return Partial(op, slices.Concat(s.discovery.unread, s.conflicts))
}

// WithStart starts the discovery at another node than the local one. The M_Key
// comes from [WithKeys], not from the address.
func WithStart(start Address) Option { return func(s *settings) { s.start = start } }

// WithMaxHops leaves out the nodes that are more than n cables from the start.
// Of a switch at that distance, only port 0 and the ports that lead back are read.
func WithMaxHops(n int) Option { return func(s *settings) { s.maxHops = n } }

// WithKeys gives the subnet's M_Keys.
func WithKeys(keys Keys) Option { return func(s *settings) { s.keys = keys } }

// WithAliases sets the [Node.Alias] of the nodes that it lists by node GUID, as a
// dump.NameMap does. That includes nodes which [Watch] or a [Follower] finds later.
func WithAliases(aliases map[ibmad.GUID]string) Option {
	return func(s *settings) { s.aliases = aliases }
}

// WithProgress calls report each time a node is found. Calls do not overlap, and
// hold up the discovery while they last.
func WithProgress(report func(Progress)) Option { return func(s *settings) { s.progress = report } }

// Progress counts the nodes found so far.
type Progress struct {
	Switches, Hosts, Routers int
}

// Discover walks the subnet along directed routes, so it needs no subnet
// manager. It only reads.
//
// If some nodes do not answer, or GUIDs or LIDs are duplicates, it returns all
// that it could find and a [*PartialError]. With any other error the subnet is nil.
func Discover(ctx context.Context, client *ibmad.Client, options ...Option) (*Subnet, error) {
	subnet, err := discover(ctx, client, newSettings(options))
	if err != nil {
		return nil, fmt.Errorf("discover: %w", err)
	}
	return subnet, subnet.partial("discover")
}

func discover(ctx context.Context, client *ibmad.Client, s settings) (*Subnet, error) {
	if client == nil {
		return nil, errors.New("there is no client")
	}
	local, err := client.LocalPort()
	if err != nil {
		return nil, err
	}
	route := s.start.route
	if !s.start.directed {
		if route, err = routeToLID(ctx, client, local, s.keys, s.start.lid); err != nil {
			return nil, err
		}
	}
	info, err := Get[NodeInfo](ctx, client, ByRoute(route).WithKey(s.keys.Along(local.GID.GUID(), route)), 0)
	if errors.Is(err, ibmad.ErrTimeout) {
		err = fmt.Errorf("%w (a missing or wrong M_Key looks like this too)", err)
	}
	if err != nil {
		return nil, err
	}
	w := &walk{
		ctx: ctx, pipeline: newPipeline(client), settings: s,
		nodes: map[ibmad.GUID]*Node{}, sites: map[*Port]*site{},
	}
	if err := w.run(info, route); err != nil {
		return nil, err
	}
	return w.result(), nil
}

// routeToLID finds a directed route to a LID by following the switches'
// forwarding tables. Devices need not support routes that are part LID and part
// directed, and this takes only two SMPs for each hop.
func routeToLID(
	ctx context.Context, client *ibmad.Client, local ibmad.LocalPort, keys Keys, lid ibmad.LID,
) (ibmad.Route, error) {
	var route ibmad.Route
	if !lid.IsUnicast() || !local.LID.IsUnicast() {
		return route, ibmad.ErrNoLID
	}
	if lid>>local.LMC == local.LID>>local.LMC {
		return route, nil
	}
	if local.Num != 0 {
		route = route.Append(local.Num)
	}
	for {
		next, err := nextHop(ctx, client, ByRoute(route).WithKey(keys.Along(local.GID.GUID(), route)), lid)
		if err != nil {
			return route, fmt.Errorf("find LID %d: %w", lid, err)
		}
		if next == 0 {
			return route, nil
		}
		route = route.Append(next)
	}
}

// nextHop returns the port by which a node forwards a LID, or 0 if it has that LID.
func nextHop(ctx context.Context, client *ibmad.Client, at Address, lid ibmad.LID) (ibmad.PortNum, error) {
	node, err := Get[NodeInfo](ctx, client, at, 0)
	if err != nil {
		return 0, err
	}
	own := node.LocalPort
	if node.Type == Switch {
		block, err := Get[LFTBlock](ctx, client, at, lid/LIDsPerLFTBlock)
		next := block.Ports[lid%LIDsPerLFTBlock]
		switch {
		case err != nil:
			return 0, err
		case next > node.NumPorts:
			return 0, fmt.Errorf("switch %v has no route to it", node.NodeGUID)
		case next != 0:
			return next, nil
		}
		own = 0
	}
	port, err := Get[PortInfo](ctx, client, at, own)
	if err == nil && lid>>port.LMC != port.LID>>port.LMC {
		err = fmt.Errorf("its path ends at %v %v, which has LID %d", node.Type, node.NodeGUID, port.LID)
	}
	return 0, err
}
