package smp

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// Subscriber asks the subnet manager for notices. The usual one is a *sa.Cache.
type Subscriber interface {
	Subscribe(ctx context.Context) (Subscription, error)
}

// ChangeTaker is a [Subscriber] that keeps something which a change makes stale, as
// *sa.Cache does. A watch gives it each list of changes before it reports them, since
// not every change comes with a notice.
type ChangeTaker interface {
	Subscriber
	TakeChanges(changes []Change)
}

// Update is a subnet as [Watch] has just seen it. Later updates do not change it.
type Update struct {
	Subnet  *Subnet
	Changes []Change // since the update before; none in the first
	Time    time.Time

	// Polling is nil while notices arrive, and otherwise says why they do not.
	Polling error

	// Round is about how long the watch takes to read every cable once, and so how long
	// a change can stay unknown if no notice tells of it. While the watch polls, that is
	// the time between two discoveries.
	Round time.Duration
}

// WithPollEvery sets how often [Watch] discovers the whole subnet while it gets no
// notices. The default is a second for every 500 ports, and at least 2 s.
func WithPollEvery(d time.Duration) Option { return func(s *settings) { s.pollEvery = d } }

// Watch discovers the subnet, and keeps it current until ctx ends or the client is
// closed. It yields an update at first, and then whenever links, nodes, the list of
// what could not be read, or [Update.Polling] have changed. It only reads.
//
// On a notice it reads the ports of that switch, and whatever is new behind them.
// Notices that arrive meanwhile, or while the body of the loop runs, are merged. If
// some may have been missed it discovers the subnet again. While it cannot subscribe,
// or with a nil subscriber, it polls.
//
// The subnet manager does not report every change, so Watch also reads cables in turn.
// A change is known within 10 s at a switch whose links have lately changed, and on
// the manager's path to the local port. Any other is known within [Update.Round]: a
// minute, or 5 s for a limited member of the default partition, or longer if
// [WithScanRate] does not allow that.
//
// If some ports could not be read, the update comes with a [*PartialError]. With any
// other error the update is nil, and Watch tries again, unless the error is
// [ibmad.ErrClosed]. It refuses [WithStart] and [WithMaxHops].
func Watch(
	ctx context.Context, client *ibmad.Client, subscriber Subscriber, options ...Option,
) iter.Seq2[*Update, error] {
	return func(yield func(*Update, error) bool) {
		settings := newSettings(options)
		if client == nil || !settings.isWhole() {
			yield(nil, errors.New("watch: it needs a client, and takes no start and no limit of hops"))
			return
		}
		w := newWatcher(ctx, client, subscriber)
		defer w.close()
		w.settings = settings

		for {
			update, err := w.next(ctx)
			if ctx.Err() != nil || !yield(update, err) || errors.Is(err, ibmad.ErrClosed) {
				return
			}
		}
	}
}
