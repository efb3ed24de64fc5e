package lft

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

var (
	// ErrNotLoaded means that the switches do not have the tables of the routing file.
	ErrNotLoaded = errors.New("the subnet manager has not loaded the file")
	// ErrMulticastLoop means that the subnet manager's multicast trees close a credit
	// loop with the tables of the routing file, if all traffic shares one VL.
	ErrMulticastLoop = errors.New("multicast closes a credit loop")
)

// SA is what [Follow] asks of the subnet administrator. The usual one is a *sa.Cache.
type SA interface {
	smp.Subscriber
	// Groups lists the multicast groups. Their members are not needed.
	Groups(ctx context.Context) ([]smp.MulticastGroup, error)
}

// EventKind says what a step of [Follow] was.
type EventKind string

// The kinds of [Event].
const (
	FileWritten EventKind = "written"   // the file has new tables, which the manager has yet to load
	Published   EventKind = "published" // the switches were seen to have the file's tables
	Warning     EventKind = "warning"   // something needs an operator's attention, and Follow goes on
)

// Event is one step of [Follow].
type Event struct {
	Kind EventKind
	Time time.Time

	// Tables are those of the file, for the part of the subnet that is routed. They
	// are nil in a warning. Do not change them.
	Tables *Tables
	// Entries counts the entries that changed since the last event of this kind.
	Entries int
	// Err is the text of a warning. It may match [ErrNotLoaded] or [ErrMulticastLoop].
	Err error
}

// FollowOption changes how [Follow] works.
type FollowOption func(*followSettings)

type followSettings struct {
	timeout time.Duration
	watch   []smp.Option
}

// DefaultReloadTimeout is how long [Follow] waits for reload, and then for the switches.
const DefaultReloadTimeout = time.Minute

// WithReloadTimeout replaces [DefaultReloadTimeout]. Zero or less keeps the default.
func WithReloadTimeout(d time.Duration) FollowOption {
	return func(s *followSettings) { s.timeout = d }
}

// WithWatchOptions passes options to [smp.Watch], such as [smp.WithKeys].
func WithWatchOptions(options ...smp.Option) FollowOption {
	return func(s *followSettings) { s.watch = append(s.watch, options...) }
}

// Follow keeps the routing file of "opensm -R file -U FILE" right, until ctx ends. OpenSM
// loads that file as it is, and does not route round a failure. Follow sends no Set.
//
// Follow watches the subnet with [smp.Watch]; with a nil sa it polls. At the start and after
// each change it routes by [WithAuto], close to the tables in the file, and checks the
// result. If an entry differs, it replaces the file in one step and calls reload, which
// must make the manager load the file, as a SIGHUP does. Then it reads the changed blocks
// from the switches until they match. It also calls reload once at the start.
//
// Tables that stay close to the file keep its detours. So once a cable between switches has
// come or changed its speed, and has been in use for 30 s, Follow publishes a fresh routing in
// the same way. That can move most entries. It does so 30 s after the start too, since the file
// may hold detours. A loss, or a change of hosts, causes no fresh routing. While the manager
// writes any new tables, old and new entries together can form a loop.
//
// A node that does not answer is routed round. It may still carry data, so the paths to it
// stay, unless they close a credit loop. A cable between switches that is not active, or that
// flaps, is used only if there is no other way. While nothing changes, Follow reads one block
// of each switch a minute, and calls reload if the tables are gone. It also reads the
// multicast trees, to warn of [ErrMulticastLoop].
//
// Follow reports a failure as a [Warning], and tries again. An error ends the sequence.
// It means that the client was closed, or that something is wrong at the start: the
// file is not a dump of this subnet's tables, its folder is missing, or the switches do
// not get its tables ([ErrNotLoaded]). While the body of the loop runs, Follow only
// watches.
func Follow(
	ctx context.Context, client *ibmad.Client, sa SA,
	file string, reload func(context.Context) error, options ...FollowOption,
) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if client == nil || file == "" || reload == nil {
			yield(Event{}, errors.New("following a subnet needs a client, a file and a function that reloads it"))
			return
		}
		var watching sync.WaitGroup
		defer watching.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()

		f := &follower{
			followSettings: settingsOf(options), client: client, sa: sa, reload: reload,
			file: routingFile{name: file}, flaps: flaps{lost: map[smp.PortID]losses{}},
			unconfirmed: unconfirmed{entries: entriesBySwitch{}}, warned: map[topic]string{},
		}
		if f.timeout <= 0 {
			f.timeout = DefaultReloadTimeout
		}
		f.report = func(e Event) {
			if e.Time = time.Now(); ctx.Err() == nil && !yield(e, nil) {
				stop()
			}
		}
		views := make(chan view, 1)
		watching.Go(func() { watchInto(ctx, views, smp.Watch(ctx, client, sa, f.watch...)) })
		if err := f.run(ctx, views); ctx.Err() == nil {
			yield(Event{}, err)
		}
	}
}

// view is the latest state of the subnet that a watch has reported.
type view struct {
	update  *smp.Update     // nil until a discovery has succeeded
	unread  error           // what the update lacks
	failure error           // why the watch has failed since
	current context.Context // ends when there is a newer view
}

// watchInto keeps only the latest view in the channel, which has room for one.
func watchInto(ctx context.Context, views chan view, updates iter.Seq2[*smp.Update, error]) {
	defer close(views)
	var v view
	outdate := func() {}
	for update, err := range updates {
		if v.failure = err; update != nil {
			v.update, v.unread, v.failure = update, err, nil
		}
		select {
		case <-views:
		default:
		}
		previous := outdate
		v.current, outdate = context.WithCancel(ctx)
		views <- v
		previous()
	}
	outdate()
}
