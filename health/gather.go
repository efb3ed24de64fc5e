package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

var errNoManager = errors.New("there is no master subnet manager")

// Gather reads the facts of the subnet at a client's port, all topics at once. It
// only reads. Where SMPs get no answer, it takes the subnet from the SA.
//
// What it cannot read is in [Facts.Gaps], and is no error. It fails only if it finds
// no subnet at all, if ctx ends or if the client is closed. See also [WithEarlyEnd].
func Gather(ctx context.Context, client *ibmad.Client, options ...Option) (*Facts, error) {
	s := settingsOf(options)
	g := &gatherer{Facts: s.newFacts(), settings: s, client: client, paths: sa.NewCache(client)}
	fillCtx, stopFill := context.WithCancel(ctx)
	defer stopFill()

	// The path cache fills during discovery. It stops if the subnet turns out to have no
	// manager.
	var jobs sync.WaitGroup
	var failure error
	_, _ = g.paths.FillDuring(fillCtx, func(context.Context) (*smp.Subnet, error) { // if that fails, each miss says why
		if failure = g.findSubnet(ctx); failure != nil {
			return nil, failure
		}
		g.readManagers(ctx)
		if g.noManager = g.unmanaged(); g.noManager {
			stopFill()
		}
		g.progress("reading tables, counters and devices")
		// One job at a time is enough to fill the client's window for SMPs, and one more
		// fills its window for other MADs.
		jobs.Go(func() {
			g.readRouting(ctx)
			g.findLost(ctx)
			g.readPKeys(ctx)
			g.readQoS(ctx)
		})
		return g.Subnet, nil
	})
	if failure == nil && g.Subnet != nil {
		if err := g.askSA(ctx); err != nil {
			g.note(TopicPaths, err)
			err = errors.New("nobody tells on which SL to ask: " + oneLine(err))
			g.noteDevices(err)
			g.note(TopicCounters, err)
			g.note(TopicPathSamples, excuse(err)) // the counters' gap already fails the report
		} else {
			rest := sync.OnceFunc(func() {
				g.readDevices(ctx)
				jobs.Wait()
				g.samplePaths(ctx)
			})
			g.readCountersTwice(ctx, rest)
			rest() // even if there was no second reading
		}
		jobs.Wait()
	}
	for _, gap := range g.Gaps {
		if errors.Is(gap, ibmad.ErrClosed) {
			failure = ibmad.ErrClosed
		}
	}
	if !g.outlivesContext {
		failure = cmp.Or(ctx.Err(), failure)
	}
	if failure != nil {
		return nil, fmt.Errorf("gather facts: %w", failure)
	}
	if g.Taken.IsZero() { // no counters were read
		g.Taken = time.Now()
	}
	return g.Facts, nil
}

// gatherer is one [Gather]. Each of its jobs fills other fields of the facts.
type gatherer struct {
	*Facts
	settings
	client *ibmad.Client
	paths  *sa.Cache

	noSMPs          error // why the subnet had to come from the SA
	noManager       bool
	outlivesContext bool // the context had not ended before the wait for the second reading of the counters

	mu sync.Mutex // guards Gaps
}

// note records why a topic is not wholly known, if err is not nil.
func (g *gatherer) note(topic Topic, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil && g.Gaps[topic] == nil {
		g.Gaps[topic] = err
	}
}

func (g *gatherer) findSubnet(ctx context.Context) error {
	g.progress("discovering")
	shown := time.Now()
	subnet, err := smp.Discover(ctx, g.client, smp.WithKeys(g.mKeys), smp.WithProgress(func(p smp.Progress) {
		if time.Since(shown) > 100*time.Millisecond {
			shown = time.Now()
			g.progress(fmt.Sprintf("discovering: %d switches, %d hosts", p.Switches, p.Hosts))
		}
	}))
	// If not even our own switch answers, the likely cause is a missing M_Key.
	if subnet == nil || len(subnet.Nodes) == 1 && err != nil {
		g.progress("asking the SA for the subnet")
		listed, saErr := sa.ReadSubnet(ctx, g.client)
		switch {
		case listed != nil:
			g.noSMPs = errors.New("SMPs get no answer: " + oneLine(err))
			subnet, err = listed, saErr
			g.note(TopicSubnet, incomplete(fmt.Errorf("the subnet is as the SA knows it, since %w", g.noSMPs)))
		case subnet == nil:
			return errors.Join(err, saErr)
		}
	}
	g.names.Apply(subnet)
	g.setSubnet(subnet, err)
	return nil
}

func (g *gatherer) readManagers(ctx context.Context) {
	var ends []*smp.Port
	for end := range g.Subnet.EndPorts() {
		if end.Info.Capabilities.Has(smp.CapIsSM) && end.FirstPlane() == end {
			ends = append(ends, end)
		}
	}
	infos := make([]*smp.SMInfo, len(ends))
	visit := smp.NewVisit(g.client, g.Subnet, ends)
	err := visit.Each(ctx, func(ctx context.Context, d *smp.Device) error {
		info, err := g.readManager(ctx, d)
		if err == nil {
			infos[d.Index] = &info
		}
		return err
	})
	for i, info := range infos {
		if info != nil {
			g.Managers = append(g.Managers, dump.SubnetManager{Port: ends[i], State: info.State, Priority: info.Priority})
		}
	}
	if len(g.masters()) == 0 && len(g.unreadPorts())+len(visit.Holes()) > 0 && g.askSA(ctx) == nil {
		err = errors.New("the SA answers, but its subnet manager is not reached by SMPs")
	}
	g.note(TopicManagers, cmp.Or(err, smp.Partial("read subnet managers", visit.Holes())))
}

func (g *gatherer) readManager(ctx context.Context, d *smp.Device) (smp.SMInfo, error) {
	if g.noSMPs == nil {
		return smp.Get[smp.SMInfo](ctx, g.client, d.Address, 0)
	}
	record, err := sa.Get(ctx, g.client, &sa.SMInfoRecord{LID: d.End.LID()})
	return record.SMInfo, err
}

// askSA returns why the SA does not tell even the path to our own port, or nil.
func (g *gatherer) askSA(ctx context.Context) error {
	if g.noManager {
		return errNoManager
	}
	local, err := g.client.LocalPort()
	if err == nil {
		_, err = g.paths.SL(ctx, local.LID)
	}
	if errors.Is(err, sa.ErrNoPath) { // as for a limited member, to itself
		return nil
	}
	return err
}

// findLost asks the SA who was behind the links on which nothing answers, and those
// that are gone.
func (g *gatherer) findLost(ctx context.Context) {
	if g.noManager {
		return
	}
	ports := slices.DeleteFunc(slices.Collect(maps.Keys(g.unreadPorts())), func(p *smp.Port) bool {
		return !isLooseEnd(p)
	})
	ports = append(ports, g.routedDownPorts()...)
	nodes := make([]*smp.Node, len(ports))
	_ = fanout.Each(ctx, len(ports), ibmad.MaxPerSA, func(i int) error { // a finding can do without the node's name
		record, err := g.askWhoIsBehind(ctx, ports[i])
		if nodes[i] = g.nodeOf(record); errors.Is(err, ibmad.ErrTimeout) {
			return err
		}
		return nil
	})
	g.Lost = map[*smp.Port]*smp.Node{}
	for i, node := range nodes {
		if node != nil {
			g.Lost[ports[i]] = node
		}
	}
}

// askWhoIsBehind returns the node that the SA has at the other end of a port's cable, or nil.
func (g *gatherer) askWhoIsBehind(ctx context.Context, port *smp.Port) (*sa.NodeRecord, error) {
	if !port.LID().IsUnicast() || port.Num == 0 {
		return nil, nil
	}
	link, err := sa.Get(ctx, g.client, &sa.LinkRecord{FromLID: port.LID(), FromPort: port.Num})
	if err != nil || !link.ToLID.IsUnicast() {
		return nil, err
	}
	record, err := sa.Get(ctx, g.client, &sa.NodeRecord{LID: link.ToLID})
	if err != nil {
		return nil, err
	}
	return &record, nil
}

// nodeOf returns the node of a record, or nil for none.
func (g *gatherer) nodeOf(record *sa.NodeRecord) *smp.Node {
	if record == nil {
		return nil
	}
	node := smp.NewNode(record.NodeInfo)
	node.Description, node.Alias = record.Description, g.names[record.NodeGUID]
	return node
}

func (g *gatherer) readPKeys(ctx context.Context) {
	err := g.noSMPs
	if err == nil {
		g.PKeys, err = smp.ReadPKeyTables(ctx, g.client, g.Subnet)
	}
	g.note(TopicPKeys, err)
}
