package smp

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// DefaultScanRate is the most SMPs a second with which a watch reads cables in turn.
const DefaultScanRate = 500

// WithScanRate sets the most SMPs a second with which [Watch] or a [Follower] reads
// cables in turn. On a large subnet a higher rate shortens [Update.Round]. Zero or
// less keeps [DefaultScanRate].
func WithScanRate(perSecond int) Option {
	return func(s *settings) {
		if perSecond > 0 {
			s.scanRate = perSecond
		}
	}
}

// How often each kind of cable is read.
const (
	roundPeriod        = time.Minute
	limitedRoundPeriod = 5 * time.Second // OpenSM tells a limited member nothing of other limited members
	managerPathPeriod  = 4 * time.Second
	restlessPeriod     = 2300 * time.Millisecond // not in step with a link that flaps by the second
)

// A switch is restless, and so is read often, after each notice or change. Each event
// extends that time, up to a limit. OpenSM drops the traps of a switch that has sent
// about ten, so a switch that has sent several counts as flapping.
const (
	restlessPerEvent = 30 * time.Second
	flappingAbove    = 6 * restlessPerEvent
	restlessAtMost   = 10 * time.Minute
)

// scanner reads the cables of a watch's subnet in turn, since the subnet manager does
// not report every change. It changes nothing itself: where an answer is missing or
// differs from the subnet, it puts that port into the watch's inbox.
type scanner struct {
	client  *ibmad.Client
	inbox   *inbox
	resumed chan struct{} // has a token if the subnet may have been set
	stop    func()

	mu       sync.Mutex
	subnet   *Subnet                 // nil while the scanner pauses
	restless map[ibmad.LID]time.Time // until when each switch is read often
}

// startScanner returns a scanner that pauses until it has a subnet.
func startScanner(ctx context.Context, client *ibmad.Client, inbox *inbox) *scanner {
	s := &scanner{client: client, inbox: inbox, resumed: make(chan struct{}, 1), restless: map[ibmad.LID]time.Time{}}
	s.stop = inBackground(ctx, s.run)
	return s
}

// compareWith sets the subnet that answers are compared with. With nil, the scanner pauses.
func (s *scanner) compareWith(subnet *Subnet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subnet = subnet
	signal(s.resumed)
}

// stir notes that a link of the switch with this LID has changed.
func (s *scanner) stir(lid ibmad.LID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := max(time.Until(s.restless[lid]), 0)
	s.restless[lid] = time.Now().Add(min(left+restlessPerEvent, restlessAtMost))
}

// restlessPorts returns the ports of the restless switches that are flapping, or of the others.
func (s *scanner) restlessPorts(subnet *Subnet, flapping bool) (ports []*Port) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.restless, func(_ ibmad.LID, until time.Time) bool { return time.Until(until) <= 0 })
	for lid, until := range s.restless {
		if end := subnet.PortByLID(lid); end != nil && (time.Until(until) > flappingAbove) == flapping {
			ports = slices.AppendSeq(ports, end.Node.Ports())
		}
	}
	return ports
}

// awaitSubnet returns the subnet as soon as there is one, or nil once ctx has ended.
func (s *scanner) awaitSubnet(ctx context.Context) *Subnet {
	for ctx.Err() == nil {
		s.mu.Lock()
		subnet := s.subnet
		s.mu.Unlock()
		if subnet != nil {
			return subnet
		}
		select {
		case <-s.resumed:
		case <-ctx.Done():
		}
	}
	return nil
}

// run sends the checks in small batches. The lanes take turns in each batch, so that
// none holds up another when they want more than the rate allows.
func (s *scanner) run(ctx context.Context) {
	const batchesPerSecond = 20

	var rounds, budget int
	all := &lane{list: func(subnet *Subnet) []check {
		rounds++
		return inScanOrder(roundChecks(subnet, rounds))
	}}
	managerPath := &lane{period: managerPathPeriod, list: func(subnet *Subnet) []check {
		local, _ := s.client.LocalPort() // if the port is lost, the checks say so
		all.period = roundPeriodOf(local)
		ports, sent := s.traceFromManager(ctx, subnet, local)
		budget -= sent
		return inScanOrder(cableChecks(ports))
	}}
	restless := func(flapping bool) *lane {
		return &lane{period: restlessPeriod, list: func(subnet *Subnet) []check {
			return inScanOrder(cableChecks(s.restlessPorts(subnet, flapping)))
		}}
	}
	lanes := []*lane{managerPath, restless(true), restless(false), all}

	for turn := 0; ; {
		subnet := s.awaitSubnet(ctx)
		if subnet == nil {
			return
		}
		rate := subnet.discovery.scanRate
		size := min(max(rate/batchesPerSecond, 1), ibmad.DefaultMaxSMPs)
		budget = min(budget+size, size)
		for _, l := range lanes {
			l.restartIfDone(subnet)
		}
		var batch []check
		for idle := 0; budget > 0 && idle < len(lanes); turn++ {
			idle++
			if c, ok := lanes[turn%len(lanes)].take(); ok {
				batch, budget, idle = append(batch, c), budget-1, 0
			}
		}
		earliest := time.Now().Add(time.Duration(size) * time.Second / time.Duration(rate))
		s.inbox.putDoubts(runChecks(ctx, s.client, subnet, batch))

		due := slices.MinFunc(lanes, func(a, b *lane) int { return a.due().Compare(b.due()) }).due()
		select {
		case <-time.After(max(time.Until(earliest), time.Until(due))):
		case <-ctx.Done():
		}
	}
}

func roundPeriodOf(local ibmad.LocalPort) time.Duration {
	if local.PKey != 0 && !local.PKey.IsFullMember() {
		return limitedRoundPeriod
	}
	return roundPeriod
}

// roundTime returns about how long a round of so many checks takes at a rate.
func (s *scanner) roundTime(checks, rate int) time.Duration {
	local, _ := s.client.LocalPort()
	return max(roundPeriodOf(local), (time.Duration(checks) * time.Second / time.Duration(rate)).Round(time.Second))
}

// lane is a list of checks that is spread evenly over a period, again and again.
type lane struct {
	period time.Duration
	list   func(*Subnet) []check

	checks []check
	next   int
	began  time.Time
}

// due returns the time of the next check, or of the next pass.
func (l *lane) due() time.Time {
	if l.next == len(l.checks) {
		return l.began.Add(l.period)
	}
	return l.began.Add(l.period * time.Duration(l.next) / time.Duration(len(l.checks)))
}

func (l *lane) isDue() bool { return !time.Now().Before(l.due()) }

func (l *lane) restartIfDone(subnet *Subnet) {
	if l.next == len(l.checks) && l.isDue() {
		l.checks, l.next, l.began = l.list(subnet), 0, time.Now()
	}
}

// take returns the next check if its time has come.
func (l *lane) take() (check, bool) {
	if l.next == len(l.checks) || !l.isDue() {
		return check{}, false
	}
	l.next++
	return l.checks[l.next-1], true
}
