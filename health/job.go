package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// JobReport is the result of [CheckJob]. It prints for a terminal, and marshals as JSON.
type JobReport struct {
	*Report
	Hosts []smp.Host
	Rails int
	// Adaptive says that switches on the way route adaptively, so that every shortest way counts.
	Adaptive bool
	// Links has each direction of each link that the hosts use with each other, the worst first.
	Links []JobLink
	// OddHosts has the few hosts that differ from the rest.
	OddHosts []OddHost
}

// JobLink is one direction of a link that a job uses.
type JobLink struct {
	Port *smp.Port // by which packets leave
	// Errors is the growth of the error counter that grew most at the receiving end.
	Errors uint64
	// Slow says that the link runs below what it should.
	Slow  bool
	Stall pma.Stall
	// Root is the link that holds this one up in the end, which may be itself. It is nil if there is no congestion.
	Root *smp.Port
	Gbps float64 // sent on average, by all jobs
	// RingFlows counts the flows on this link if each host sends to the next, on each rail.
	// It is 0 under adaptive routing.
	RingFlows int
}

// OddHost is a host that differs from the others of a job.
type OddHost struct {
	Name   string `json:"host"`
	Reason string `json:"reason"`
}

// CheckJob finds out why a job on some hosts is slow. It finds the links that the hosts use
// with each other, rail by rail, and watches them for the time of [WithWait]. Give the
// hosts in the order of their ranks, with names such as [smp.ParseHostList] returns.
//
// It discovers the subnet, and then reads only the blocks of the forwarding tables and the
// counters that are on those paths. If some hosts are not on the subnet, the report on the
// others comes with a [*smp.PartialError].
func CheckJob(ctx context.Context, client *ibmad.Client, hosts []string, options ...Option) (*JobReport, error) {
	const op = "check the job"

	c := &jobCheck{inquiry: newInquiry(client, options), ringFlows: map[*smp.Port]int{}}
	report, err := c.run(ctx, hosts)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", op, err)
	case c.absent != nil:
		return report, &smp.PartialError{Op: op, Err: c.absent}
	}
	return report, nil
}

// jobCheck is one [CheckJob].
type jobCheck struct {
	*inquiry
	tracer *smp.Tracer
	hosts  []smp.Host
	absent error         // names the hosts that were not found
	rails  [][]*smp.Port // each in the order of the hosts

	adaptive  bool
	ringFlows map[*smp.Port]int
	breaks    []Finding
}

func (c *jobCheck) run(ctx context.Context, names []string) (_ *JobReport, err error) {
	if c.Subnet, err = c.discover(ctx); err != nil {
		return nil, err
	}
	if err := c.findHosts(ctx, names); err != nil {
		return nil, err
	}
	if c.tracer, err = c.Subnet.Tracer(c.client); err != nil {
		return nil, err
	}
	c.progress("reading the forwarding tables")
	if err := c.findLinks(ctx); err != nil {
		return nil, err
	}
	partitions := c.checkPartitions(ctx)
	if err := c.learnSLs(ctx); err != nil {
		c.Taken = time.Now()
		c.note(TopicCounters, errors.New("the SA does not tell on which SL to ask: "+oneLine(err)))
	} else {
		c.watchLinks(ctx)
	}
	report, err := c.judge(ctx,
		given(Unreachable, c.breaks, TopicTables, TopicSubnet), given(Partition, partitions, TopicPKeys),
		given(Balance, c.sharedLinks()),
		Check{MissingAdapter, nil, c.atHosts(missingAdapters)}, Check{Rail, nil, c.atHosts(rails)})
	if err != nil {
		return nil, err
	}
	c.blameSlowHosts(report)
	return &JobReport{report, c.hosts, len(c.rails), c.adaptive, c.rank(report), c.oddHosts(report)}, nil
}

// findHosts sorts the hosts' ports into rails. A rail that only one of them is on carries none of their traffic.
func (c *jobCheck) findHosts(ctx context.Context, names []string) error {
	hosts, unknown := c.Subnet.FindHosts(names)
	if unknown = c.reportHung(ctx, names, unknown); len(unknown) > 0 {
		c.absent = fmt.Errorf("not on the subnet, or called otherwise there: %s", hostsListed(unknown))
		c.note(TopicSubnet, incomplete(c.absent))
	}
	numbers, byRail := c.Subnet.RailNumbers(), map[int][]*smp.Port{}
	for _, host := range hosts {
		for _, port := range portsOf(host) {
			rail, known := numbers[port]
			if !known {
				rail = -1
			}
			byRail[rail] = append(byRail[rail], port)
		}
	}
	for _, rail := range slices.Sorted(maps.Keys(byRail)) {
		if len(byRail[rail]) > 1 {
			c.rails = append(c.rails, byRail[rail])
		}
	}
	if c.hosts = hosts; len(hosts) < 2 && len(c.breaks) == 0 {
		return cmp.Or(c.absent, errors.New("a job needs at least two hosts to use a link"))
	}
	if len(c.rails) == 0 && len(hosts) > 1 { // no two are on one rail, so they talk across rails
		c.rails = [][]*smp.Port{nil}
		for _, host := range hosts {
			c.rails[0] = append(c.rails[0], portsOf(host)...)
		}
	}
	return nil
}

// reportHung makes a finding of each adapter of the job that does not answer. It returns
// the unknown names that this does not explain.
func (c *jobCheck) reportHung(ctx context.Context, names, unknown []string) []string {
	for adapter, at := range c.hungAdapters(ctx) {
		alone := smp.NewSubnet([]*smp.Node{adapter})
		if hosts, _ := alone.FindHosts(names); len(hosts) > 0 {
			c.breaks = append(c.breaks, c.pathBreak(ctx, at))
			_, unknown = alone.FindHosts(unknown)
		}
	}
	return unknown
}

// checkPartitions finds the first two neighbors on each rail that share no partition.
func (c *jobCheck) checkPartitions(ctx context.Context) (found []Finding) {
	var adapters []*smp.Node
	for _, host := range c.hosts {
		adapters = append(adapters, host.Adapters...)
	}
	var err error
	c.PKeys, err = smp.ReadPKeyTables(ctx, c.client, smp.NewSubnet(adapters))
	c.note(TopicPKeys, incomplete(err))
	for _, rail := range c.rails {
		for i, from := range rail {
			to := rail[(i+1)%len(rail)]
			if shared, known := sharedKeys(c.PKeys, from, to); known && len(shared) == 0 {
				found = append(found, unshared(c.PKeys, from, to, 0))
				break
			}
		}
	}
	return found
}

// learnSLs makes sure that the SA answers. For a large job it gets all SLs in one table.
func (c *jobCheck) learnSLs(ctx context.Context) error {
	const mostSingleQueries = 512

	err := c.askSA(ctx)
	if err == nil && len(c.hosts)*len(c.rails) > mostSingleQueries {
		_ = c.paths.Fill(ctx) // if that fails, each miss says why
	}
	return err
}

// atHosts limits a check to the job's hosts. What the check cannot tell of others is no gap here.
func (c *jobCheck) atHosts(check func(*Facts) ([]Finding, error)) func(*Facts) ([]Finding, error) {
	ours := map[string]bool{}
	for _, host := range c.hosts {
		ours[host.Name] = true
	}
	limited := only(func(p *smp.Port) bool { return ours[p.Node.HostName()] }, check)
	return func(f *Facts) ([]Finding, error) {
		found, _ := limited(f)
		return found, nil
	}
}
