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

// watcher is one run of [Watch], or the work of a [Follower].
type watcher struct {
	client *ibmad.Client
	settings
	inbox   *inbox
	scanner *scanner
	taker   ChangeTaker // may be nil
	agenda  agenda

	neverDiscovers bool // it fails with errUnclear instead of discovering, and does not poll

	subnet  *Subnet
	checks  int // in a round of the scanner
	polling error
	shown   string // the errors and the polling of the last update

	discovered time.Time // when the last discovery ended, even if it failed

	// No notice tells that a link has become active, or that a silent node answers.
	pendingRetry, unreadRetry backoff
}

// newWatcher subscribes, and starts what runs in the background until the watcher is closed.
func newWatcher(ctx context.Context, client *ibmad.Client, subscriber Subscriber) *watcher {
	w := &watcher{client: client, inbox: listen(ctx, subscriber)}
	w.scanner = startScanner(ctx, client, w.inbox)
	w.taker, _ = subscriber.(ChangeTaker)
	return w
}

func (w *watcher) close() {
	w.scanner.stop()
	w.inbox.close()
}

// backoff says when to try again: soon at first, and then ever more rarely.
type backoff struct {
	at  time.Time
	gap time.Duration
}

func (b *backoff) restart() {
	b.gap = 100 * time.Millisecond
	b.at = time.Now().Add(b.gap)
}

// fire reports whether it is time to try again, and if so sets the time of the next
// try.
func (b *backoff) fire() bool {
	if time.Now().Before(b.at) {
		return false
	}
	b.gap = min(2*b.gap, roundPeriod)
	b.at = time.Now().Add(b.gap)
	return true
}

// next works until there is something to yield.
func (w *watcher) next(ctx context.Context) (*Update, error) {
	for {
		job, err := w.await(ctx)
		if err != nil {
			return nil, err
		}
		changes, err := w.do(ctx, job)
		if err != nil {
			return nil, fmt.Errorf("watch: %w", err)
		}
		if w.subnet == nil {
			continue
		}
		w.agenda.account(job, changes, w.subnet)
		if !w.isNews(changes) {
			continue
		}
		if w.taker != nil && changes != nil {
			w.taker.TakeChanges(changes)
		}
		w.steerScanner()
		update := &Update{Subnet: w.subnet, Changes: changes, Time: time.Now(), Polling: w.polling, Round: w.round()}
		return update, w.subnet.partial("watch")
	}
}

func (w *watcher) round() time.Duration {
	if w.polling != nil {
		return w.pollInterval()
	}
	return w.scanner.roundTime(w.checks, w.scanRate)
}

// steerScanner gives the scanner the subnet, or pauses it while the watcher polls or
// must discover again.
func (w *watcher) steerScanner() {
	if w.polling != nil || w.agenda.failed {
		w.scanner.compareWith(nil)
	} else {
		w.scanner.compareWith(w.subnet)
	}
}

// takeMail empties the inbox, and tells the scanner which switches have sent notices.
func (w *watcher) takeMail() mail {
	mail := w.inbox.take()
	for _, n := range mail.notices {
		if n.Trap == TrapLinkChanged {
			w.scanner.stir(n.LID)
		}
	}
	return mail
}

// isNews reports whether anything differs from the last update. If so, the inactive
// links and the unread ports are read again soon.
func (w *watcher) isNews(changes []Change) bool {
	state := fmt.Sprint(w.subnet.partial("watch"), w.polling != nil)
	if changes == nil && state == w.shown {
		return false
	}
	if state != w.shown {
		w.unreadRetry.restart()
	}
	w.shown = state
	w.pendingRetry.restart()
	return true
}

// await returns the most urgent job, as soon as there is one.
func (w *watcher) await(ctx context.Context) (*job, error) {
	for {
		mail := w.takeMail()
		lapseChanged := (mail.lapse == nil) != (w.polling == nil)
		w.polling = mail.lapse
		if errors.Is(mail.lapse, ibmad.ErrClosed) {
			return nil, mail.lapse
		}
		w.agenda.enter(mail, w.subnet)
		w.steerScanner()

		wake := w.addTimedJobs()
		if job := w.agenda.take(); job != nil || lapseChanged {
			return job, nil
		}
		w.inbox.rest()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.inbox.arrived:
		case <-time.After(wake):
		}
	}
}

// addTimedJobs adds the jobs whose time has come, and returns the time until the next.
func (w *watcher) addTimedJobs() time.Duration {
	untilPoll := time.Until(w.discovered.Add(w.pollInterval()))
	if w.polling != nil && w.neverDiscovers {
		return math.MaxInt64
	}
	if w.polling != nil || w.subnet == nil {
		w.agenda.discover = w.agenda.discover || untilPoll <= 0
		return untilPoll
	}
	if w.pendingRetry.fire() {
		w.agenda.addPending(w.subnet)
	}
	if w.unreadRetry.fire() {
		w.agenda.addUnread(w.subnet.discovery.unread)
	}
	untilRetry := min(time.Until(w.pendingRetry.at), time.Until(w.unreadRetry.at))
	if !w.agenda.owesDiscovery(w.subnet) {
		return untilRetry
	}
	w.agenda.discover = w.agenda.discover || untilPoll <= 0 && w.agenda.isEmpty()
	return min(untilRetry, untilPoll)
}

func (w *watcher) pollInterval() time.Duration {
	const least, perPort = 2 * time.Second, time.Second / 500

	if w.pollEvery > 0 {
		return w.pollEvery
	}
	var d time.Duration
	if w.subnet != nil {
		for _, n := range w.subnet.Nodes {
			d += perPort * time.Duration(n.NumPorts())
		}
	}
	return max(d, least)
}

// do carries out a job, if there is one.
func (w *watcher) do(ctx context.Context, job *job) ([]Change, error) {
	if job == nil {
		return nil, nil
	}
	if !job.discover && !w.subnet.hasTwins() {
		if changes, err := w.refresh(ctx, job); !errors.Is(err, errUnclear) {
			return changes, err
		}
	}
	if w.neverDiscovers {
		return nil, errUnclear
	}
	subnet, err := discover(ctx, w.client, w.settings)
	job.discover, w.agenda, w.discovered = true, agenda{failed: err != nil}, time.Now()
	if err != nil {
		return nil, err
	}
	return w.adopt(subnet, nil), nil
}

// refresh reads the job's ports. A job that is not urgent may be waiting for a hung
// node, so a notice interrupts it, and it is done again later.
func (w *watcher) refresh(ctx context.Context, job *job) ([]Change, error) {
	work, stop := context.WithCancel(ctx)
	defer stop()
	if job.mayWait() {
		defer w.inbox.onArrival(stop)()
	}
	r := newRefresh(w.client, w.subnet)
	r.hurried = job.urgency != mayBeSilent
	job.plan(r)
	subnet, err := r.run(work)
	switch {
	case err != nil && work.Err() != nil && ctx.Err() == nil:
		w.agenda.putBack(job)
		return nil, nil
	case err != nil:
		return nil, err
	}
	return w.adopt(subnet, r.asked), nil
}

// adopt takes a new subnet, and returns the changes at the nodes in read. A nil map
// stands for all nodes.
func (w *watcher) adopt(subnet *Subnet, read map[*Node]bool) (changes []Change) {
	if w.subnet != nil {
		changes = changesBetween(w.subnet, subnet, func(n *Node) bool { return read == nil || read[n] })
	}
	if read == nil || slices.ContainsFunc(changes, Change.isOfWholeSwitch) { // else the count hardly changes
		w.checks = 0
		for range roundChecks(subnet, 0) {
			w.checks++
		}
	}
	w.subnet = subnet
	for _, c := range changes {
		for _, end := range [...]*Port{c.Port, c.Peer} {
			if (c.Kind == LinkDown || c.Kind == LinkUp) && end != nil && end.onSwitch() {
				w.scanner.stir(end.LID())
			}
		}
	}
	return changes
}

// hasTwins reports whether discovery met two nodes with one GUID. Only another discovery
// can tell which of them an answer is from.
func (s *Subnet) hasTwins() bool {
	return slices.ContainsFunc(s.discovery.unread, func(e *NodeError) bool { return errors.Is(e, ErrDuplicateGUID) })
}
