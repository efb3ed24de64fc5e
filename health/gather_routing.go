package health

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

var errAdaptive = errors.New("the switches route adaptively, so their tables do not show where packets go")

func (g *gatherer) readRouting(ctx context.Context) {
	if err := cmp.Or(g.noSMPs, g.unroutable()); err != nil {
		g.note(TopicTables, err)
		g.note(TopicMulticast, err)
		return
	}
	var multicast sync.WaitGroup
	multicast.Go(func() { g.readMulticast(ctx) })
	tables, err := lft.Read(ctx, g.client, g.Subnet)
	g.Tables = tables
	g.note(TopicTables, err)
	multicast.Wait()
	if tables == nil {
		return
	}
	var options []lft.CheckOption
	if g.Multicast != nil {
		options = append(options, lft.WithMulticast(g.Multicast, g.Groups))
	}
	g.Routing, err = tables.Check(options...)
	g.note(TopicTables, err)
	switch r := g.Routing; {
	case len(tables.Adaptive()) > 0:
		g.note(TopicCreditLoops, excuse(errAdaptive))
	case r != nil && (len(r.CreditLoops) > 0 || r.Multicast != nil && len(r.Multicast.CreditLoops) > 0):
		g.note(TopicCreditLoops, g.checkEachVL(ctx, options))
	}
}

// unroutable returns why the switches' tables cannot be judged, or nil.
func (g *gatherer) unroutable() error {
	active := false
	for c := range g.Subnet.Cables() {
		active = active || !isInactive(c.A)
	}
	if !active {
		return errors.New("no link is active")
	}
	if g.hasTwinSwitches() {
		return errors.New("two switches have one GUID, so the cabling is not known")
	}
	return nil
}

// readMulticast reads the groups first, since they bound the table of a switch that
// has no MulticastFDBTop, as after OpenSM's first sweep.
func (g *gatherer) readMulticast(ctx context.Context) {
	noMembers := errNoManager
	if !g.noManager {
		g.Groups, noMembers = sa.ReadGroups(ctx, g.client)
	}
	tables, err := lft.ReadMulticast(ctx, g.client, g.Subnet, g.Groups...)
	g.Multicast = tables
	g.note(TopicMulticast, err)
	if tables != nil && len(tables.MLIDs()) > 0 && noMembers != nil {
		gap := incomplete(fmt.Errorf("a tree that lacks a member would pass: %s", oneLine(noMembers)))
		if g.client.SAKey() == 0 {
			gap = excuse(gap)
		}
		g.note(TopicMulticast, gap)
	}
}

// checkEachVL is for a routing that has a credit loop on one VL. LASH and torus-2QoS
// avoid it by giving paths different SLs, so it checks again with those.
func (g *gatherer) checkEachVL(ctx context.Context, options []lft.CheckOption) error {
	// Asking for the SL of every path takes the square of this many queries.
	const maxPorts = 512

	if g.noManager {
		return fmt.Errorf("on one VL there would be a credit loop, and %w to tell the paths' SLs", errNoManager)
	}
	sls, err := sa.SLsInUse(ctx, g.client)
	switch {
	case len(sls) == 0:
		return fmt.Errorf("on one VL there would be a credit loop, and the paths' SLs are not known: %w", err)
	case len(sls) == 1:
		return nil
	case len(slices.Collect(g.Subnet.EndPorts())) > maxPorts:
		return fmt.Errorf("on one VL there would be a credit loop; the paths use SLs %v, which may avoid it, "+
			"but with over %d ports the SA is not asked for each", qos.SLs(sls...), maxPorts)
	}
	lanes, err := g.readLanes(ctx)
	var result *lft.Result
	if err == nil {
		result, err = g.Tables.Check(append(options, lanes)...)
	}
	if result == nil {
		return fmt.Errorf("paths use SLs %v, and their VLs are not known: %s", qos.SLs(sls...), oneLine(err))
	}
	g.Routing = result
	return err
}

func (g *gatherer) readLanes(ctx context.Context) (lft.CheckOption, error) {
	var paths bytes.Buffer
	if err := sa.WritePathDump(ctx, g.client, g.Subnet, &paths, nil); err != nil {
		return nil, err
	}
	sls, err := lft.LoadSLs(&paths, g.Subnet)
	if err != nil {
		return nil, err
	}
	state, err := qos.Read(ctx, g.client, g.Subnet)
	if state == nil {
		return nil, err
	}
	return lft.WithLanes(sls, func(in, out *smp.Port) (smp.SL2VLTable, bool) {
		if tables := state.Ports[out]; tables != nil {
			return tables.Table(in.Num)
		}
		return smp.SL2VLTable{}, false
	}), nil
}
