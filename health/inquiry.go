package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// inquiry is what [CheckPath] and [CheckJob] share. It gathers facts about some links
// alone, and judges them with the checks of a whole subnet.
type inquiry struct {
	*gatherer

	// links has the ports by which the traffic leaves, each with the ports that it is for.
	links map[*smp.Port][]*smp.Port
	// traffic has what those ports did between the two readings of their counters.
	traffic map[*smp.Port]traffic
	// undiscovered has what a discovery could not read, on the links or not.
	undiscovered []*smp.NodeError
	behind       map[*smp.Port]*sa.NodeRecord // what the SA has said of the node behind a port
	saHidesLinks bool                         // the SA did not answer a query for a link, and is not asked again
}

// traffic is what one port sent over an interval, and how long it could not send.
type traffic struct {
	stall pma.Stall
	gbps  float64
}

func newInquiry(client *ibmad.Client, options []Option) *inquiry {
	s := settingsOf(options)
	g := &gatherer{Facts: s.newFacts(), settings: s, client: client, paths: sa.NewCache(client)}
	g.Gaps[TopicManagers] = errors.New("the subnet managers were not read")
	return &inquiry{
		gatherer: g, links: map[*smp.Port][]*smp.Port{}, traffic: map[*smp.Port]traffic{},
		behind: map[*smp.Port]*sa.NodeRecord{},
	}
}

// discover finds the whole subnet. A node that does not answer matters only if a path passes it.
func (q *inquiry) discover(ctx context.Context) (*smp.Subnet, error) {
	q.progress("discovering")
	subnet, err := smp.Discover(ctx, q.client, smp.WithKeys(q.mKeys), smp.WithAliases(q.names))
	if subnet == nil {
		return nil, err
	}
	q.takeUndiscovered(err)
	return subnet, nil
}

// uses reports whether a port is at either end of one of the links.
func (q *inquiry) uses(p *smp.Port) bool {
	_, out := q.links[p]
	_, in := q.links[p.Peer]
	return out || in
}

// watchLinks reads the counters at both ends of the links twice.
func (q *inquiry) watchLinks(ctx context.Context) {
	// Only a directed route leads past a link that is not active.
	keep := func(p *smp.Port) bool { return q.uses(p) && p.Peer != nil && !isInactive(p) }
	first := map[*smp.Port]*pma.Reading{}
	began := time.Now()
	q.progress("reading the counters")
	err := q.readLinks(ctx, keep, func(r *pma.Reading) { first[r.Port] = r })
	q.Taken = time.Now()
	if errors.Is(err, pma.ErrNoPorts) {
		q.note(TopicCounters, excuse(errors.New("the paths have no active link")))
		return
	} else if len(first) == 0 {
		q.note(TopicCounters, errors.New("no port gives its counters: "+oneLine(err)))
		return
	}
	q.progress("waiting to read the counters again")
	select {
	case <-time.After(q.wait):
	case <-ctx.Done():
	}
	q.Taken, q.Interval = time.Now(), time.Since(began)
	wasRead := func(p *smp.Port) bool { return first[p] != nil }
	again := q.readLinks(ctx, wasRead, func(r *pma.Reading) { q.compare(first[r.Port], r) }, pma.WithTicks())
	q.note(TopicCounters, incomplete(cmp.Or(err, again)))
}

func (q *inquiry) readLinks(
	ctx context.Context, keep func(*smp.Port) bool, use func(*pma.Reading), options ...pma.Option,
) error {
	options = append(options, pma.WithPorts(keep), pma.WithVerify(false),
		pma.WithCounters(pma.ErrorCounters|pma.SetOf(pma.PortXmitData)))
	unread, err := q.sweep(ctx, use, options...)
	return cmp.Or(err, smp.Partial("read counters", unread))
}

func (q *inquiry) compare(first, second *pma.Reading) {
	const bitsPerWord = 32

	grown := growth(&first.Counters, &second.Counters)
	q.Counters = append(q.Counters, PortCounters{Port: second.Port, Total: &second.Counters, Growth: &grown})
	var t traffic
	t.stall, _ = second.StallSince(first)
	if sent, ok := grown.Get(pma.PortXmitData); ok && second.Time.After(first.Time) {
		t.gbps = float64(sent.Count) * bitsPerWord / float64(second.Time.Sub(first.Time).Nanoseconds())
	}
	q.traffic[second.Port] = t
}

// linkChecks returns the checks of the links' states, speeds and counters.
func (q *inquiry) linkChecks() []Check {
	return []Check{
		{InactiveLink, nil, only(q.uses, inactiveLinks)},
		{SlowLink, nil, only(q.uses, slowLinks)},
		{Counter, []Topic{TopicCounters}, func(f *Facts) ([]Finding, error) {
			found, err := counters(f)
			// Every busy link waits and every reboot leaves counts, so the sums over many ports say nothing here.
			return slices.DeleteFunc(found, func(f Finding) bool { return f.Severity == Note && f.Figures["ports"] > 0 }), err
		}},
		{Congestion, []Topic{TopicCounters}, func(*Facts) ([]Finding, error) { return q.congestion(), nil }},
	}
}

// only limits a check to its findings at some ports.
func only(keep func(*smp.Port) bool, check func(*Facts) ([]Finding, error)) func(*Facts) ([]Finding, error) {
	return func(facts *Facts) (kept []Finding, _ error) {
		found, err := check(facts)
		for _, f := range found {
			ports := slices.Clone(f.Others)
			if f.Port != nil {
				ports = slices.Insert(ports, 0, f.Port)
			} else if f.Node != nil && !f.namesPortOf(f.Node) {
				ports = slices.Insert(ports, 0, firstPorts([]*smp.Node{f.Node})...)
			}
			if ports = slices.DeleteFunc(ports, func(p *smp.Port) bool { return !keep(p) }); len(ports) > 0 {
				f.Port, f.Others = ports[0], ports[1:]
				kept = append(kept, f)
			}
		}
		return kept, err
	}
}

func (f Finding) namesPortOf(n *smp.Node) bool {
	return slices.ContainsFunc(f.Others, func(p *smp.Port) bool { return p.Node == n })
}

// given makes a check of findings that were made while the facts were gathered.
func given(kind Kind, found []Finding, needs ...Topic) Check {
	return Check{kind, needs, func(*Facts) ([]Finding, error) { return found, nil }}
}

// judge makes the report, unless the inquiry was cut short.
func (q *inquiry) judge(ctx context.Context, checks ...Check) (*Report, error) {
	for _, gap := range q.Gaps {
		if errors.Is(gap, ibmad.ErrClosed) {
			return nil, ibmad.ErrClosed
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return Judge(q.Facts, append(checks, q.linkChecks()...)...), nil
}

// pathBreak turns the place at which a tracer stopped into a finding.
func (q *inquiry) pathBreak(ctx context.Context, at *smp.NodeError) Finding {
	const reroute = "have the subnet manager sweep, and read its log if the tables stay so"

	port := at.Node.Port(at.Port)
	f := Finding{Kind: Unreachable, Severity: Error, Node: at.Node, Port: port, Advice: reroute}
	switch {
	case errors.Is(at, smp.ErrNoEntry):
		f.Message = "the switch has " + at.Err.Error()
		f.Advice = "check that the port with that LID has a link; if it has, " + reroute
	case errors.Is(at, smp.ErrForwardingLoop):
		f.Kind, f.Message = ForwardingLoop, "the route comes back to this port, so packets go round until they are dropped"
	case errors.Is(at, smp.ErrWrongNode):
		f.Message = "the route ends at the wrong port: " + strings.TrimPrefix(at.Err.Error(), smp.ErrWrongNode.Error()+": ")
	case errors.Is(at, smp.ErrLinkDown):
		f.Kind, f.Message = DownLink, fmt.Sprintf("the route leaves by this port, which has no link (%v)",
			port.Info.PhysState)
		if lost := q.nodeBehind(ctx, port); lost != nil {
			f.Message += fmt.Sprintf("; it led to %v", lost)
		}
		f.Advice = "check the cable and the node behind it; if there is another way, have the subnet manager sweep"
	case errors.Is(at, smp.ErrDuplicateGUID):
		f.Kind, f.Message, f.Advice = DuplicateGUID, at.Err.Error(), "run ibkit health, which names both nodes"
	case isLooseEnd(port):
		b := fabricBreak{ports: []*smp.Port{port}, node: q.nodeBehind(ctx, port)}
		if b.node != nil && q.Subnet.NodeByGUID(b.node.GUID) != nil {
			b.node, b.isCable = nil, true
		}
		f = b.silence()
		f.Kind = Unanswered
	default:
		f.Kind, f.Message, f.Advice = Unanswered, "it does not answer in full: "+at.Err.Error(), checkNode
	}
	return f
}

// nodeBehind returns the node that the SA remembers at the other end of a port's cable, or
// nil. A host has its port and that port's LID.
func (q *inquiry) nodeBehind(ctx context.Context, port *smp.Port) *smp.Node {
	record, asked := q.behind[port]
	if !asked && !q.saHidesLinks {
		var err error
		record, err = q.askWhoIsBehind(ctx, port) // a finding can do without the node's name
		q.behind[port], q.saHidesLinks = record, errors.Is(err, ibmad.ErrTimeout)
	}
	node := q.nodeOf(record)
	if node != nil && node.IsHost() && node.AddPort(record.LocalPort, record.PortGUID) != nil {
		node.Port(record.LocalPort).Info.LID = record.LID
	}
	return node
}

// hungAdapters yields the adapters that a discovery has missed because they do not answer,
// each with the place at which that showed. Only the SA can tell who they are.
func (q *inquiry) hungAdapters(ctx context.Context) iter.Seq2[*smp.Node, *smp.NodeError] {
	return func(yield func(*smp.Node, *smp.NodeError) bool) {
		for _, at := range q.undiscovered {
			if port := at.Node.Port(at.Port); isLooseEnd(port) {
				if node := q.nodeBehind(ctx, port); node != nil && node.IsHost() && !yield(node, at) {
					return
				}
			}
		}
	}
}

// takeUndiscovered keeps what the error of a discovery lists.
func (q *inquiry) takeUndiscovered(err error) {
	if partial, ok := errors.AsType[*smp.PartialError](err); ok {
		q.undiscovered = partial.Nodes
	}
}
