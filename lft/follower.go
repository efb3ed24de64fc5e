package lft

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// follower is one run of [Follow]. It does one task at a time.
type follower struct {
	followSettings
	client *ibmad.Client
	sa     SA
	reload func(context.Context) error
	report func(Event)
	warned map[topic]string

	view   view
	flaps  flaps
	cables newCables
	file   routingFile
	tables *Tables // those in the file; nil while the file cannot be made right
	routed bool    // the file has been right at least once

	unconfirmed unconfirmed
	entries     int       // that have changed since the last publication
	reloaded    time.Time // when reload last succeeded
	behind      time.Time // since when the switches have lagged with no warning
	published   bool      // at least once
	audits      int

	routing, reloading, confirming, auditing, checkingMulticast, rebalancing alarm
}

// alarm says when a task is due. The zero alarm is off.
type alarm struct {
	at    time.Time
	pause time.Duration // the last that backOff chose
}

func (a *alarm) setIn(d time.Duration) { *a = alarm{at: time.Now().Add(d)} }

// backOff sets the alarm to a pause that doubles from call to call, and returns that pause.
func (a *alarm) backOff(first, longest time.Duration) time.Duration {
	a.pause = min(max(2*a.pause, first), longest)
	a.at = time.Now().Add(a.pause)
	return a.pause
}

// retry is backOff for a task that has failed.
func (a *alarm) retry() time.Duration { return a.backOff(time.Second, 30*time.Second) }

// run returns only with an error.
func (f *follower) run(ctx context.Context, views <-chan view) error {
	if err := f.file.checkFolder(); err != nil {
		return err
	}
	for {
		wait, err := f.doDueTasks(ctx)
		if err != nil {
			return err
		}
		select {
		case <-time.After(wait):
		case v, open := <-views:
			if !open {
				return f.view.failure // the client was closed, or ctx has ended
			}
			f.take(v)
		}
	}
}

// doDueTasks returns the time until the next task is due.
func (f *follower) doDueTasks(ctx context.Context) (wait time.Duration, _ error) {
	// A change interrupts the tasks that read the switches, since they may be waiting on
	// a cable that has gone, and the fresh routing, which would hold up the way round it.
	// Such a task leaves its alarm as it is, and so runs again.
	tasks := []struct {
		*alarm
		ctx context.Context
		do  func(context.Context) error
	}{
		{&f.routing, ctx, f.route},
		{&f.reloading, ctx, f.callReload},
		{&f.confirming, f.view.current, f.confirm},
		{&f.auditing, f.view.current, f.audit},
		{&f.checkingMulticast, f.view.current, f.checkMulticast},
		{&f.rebalancing, f.view.current, f.rebalance},
	}
	isSet := func(a *alarm) bool { return !a.at.IsZero() && (f.tables != nil || a == &f.routing) }
	for _, task := range tasks {
		if isSet(task.alarm) && !task.at.After(time.Now()) && task.ctx.Err() == nil {
			if err := task.do(task.ctx); err != nil && task.ctx.Err() == nil {
				return 0, err
			}
		}
	}
	wait = math.MaxInt64
	for _, task := range tasks {
		if isSet(task.alarm) && task.ctx.Err() == nil {
			wait = min(wait, time.Until(task.at))
		}
	}
	return wait, nil
}

// topic is something that warnings are about.
type topic int

const (
	aboutWatch topic = iota
	aboutNodes
	aboutNotices
	aboutFile
	aboutMulticast
	aboutBalance
)

// warnOnce warns of err, unless it is nil or the same as the last error of its topic.
func (f *follower) warnOnce(t topic, prefix string, err error) {
	if text := fmt.Sprint(err); text != f.warned[t] {
		if f.warned[t] = text; err != nil {
			f.warn("%s: %w", prefix, err)
		}
	}
}

func (f *follower) warn(format string, args ...any) {
	f.report(Event{Kind: Warning, Err: fmt.Errorf(format, args...)})
}

func (f *follower) take(v view) {
	if v.update != f.view.update {
		for _, p := range f.flaps.see(v.update.Subnet) {
			f.warn("the cable from %v to %v flaps, and is avoided until it has been up for %v", p, p.Peer, steadyAfter)
		}
		f.routing.setIn(0)
		f.warnOnce(aboutNotices, "polling, since no notices arrive", v.update.Polling)
		f.warnOnce(aboutNodes, "routing round what could not be read", v.unread)
	}
	if f.view = v; !errors.Is(v.failure, ibmad.ErrClosed) {
		f.warnOnce(aboutWatch, f.file.name+" stays as it is until the subnet can be read", v.failure)
	}
}

// route makes the file right for the latest subnet.
func (f *follower) route(ctx context.Context) error {
	change, err := f.rewrite(ctx, false)
	if errors.As(err, new(foreignFileError)) && !f.routed {
		return err
	}
	if f.warnOnce(aboutFile, f.file.name+" stays as it is", err); err == nil {
		f.handOver(ctx, change)
	} else {
		f.tables = nil
		f.routing.retry()
	}
	return nil
}

// handOver has the manager load the file, if it may have other tables.
func (f *follower) handOver(ctx context.Context, change *rewrite) {
	wasHeld := f.tables == nil
	f.tables, f.routing = change.tables, alarm{at: f.flaps.nextSteady()}
	f.cables.see(f.tables.Subnet(), change.afresh)
	f.rebalancing = alarm{at: f.cables.steady()}

	if change.entries > 0 {
		f.report(Event{Kind: FileWritten, Tables: f.tables, Entries: change.entries})
	}
	f.entries += change.entries
	f.unconfirmed.entries.merge(change.changed)
	if wasHeld || change.foundNewFile { // nothing is known of what the switches have
		f.unconfirmed.entries.merge(routesOf(f.tables, everyBlock))
	} else if change.entries == 0 {
		return
	}
	if !f.routed && f.unconfirmed.compare(ctx, f.client, f.tables) == nil {
		f.warn("the switches have the tables of %s already, "+
			"so only the first change will show whether the subnet manager loads it", f.file.name)
	}
	f.routed, f.confirming = true, alarm{}
	f.reloading.at = time.Now()
}

// isHandingOver reports whether the switches have yet to be seen with the file's tables.
func (f *follower) isHandingOver() bool { return !f.reloading.at.IsZero() || !f.confirming.at.IsZero() }

func (f *follower) rewrite(ctx context.Context, afresh bool) (*rewrite, error) {
	subnet := f.view.update.Subnet
	if err := checkReach(subnet); err != nil {
		return nil, err
	}
	f.flaps.forgetSteady()
	usable, err := usablePart(subnet, f.view.unread, f.flaps.isFlapping)
	if err != nil {
		return nil, err
	}
	return f.file.rewrite(ctx, subnet, usable, afresh)
}

// checkReach fails if the subnet is only a part that the manager does not route.
func checkReach(subnet *smp.Subnet) error {
	hasSwitch, hasManager := false, false
	for end := range subnet.EndPorts() {
		hasSwitch = hasSwitch || end.Node.Type == smp.Switch && end.LID().IsUnicast()
		hasManager = hasManager || end.Info.Capabilities.Has(smp.CapIsSM)
	}
	if !hasSwitch {
		return errors.New("no switch with a LID is within reach")
	}
	if lid := subnet.Origin.EndPort().Info.SMLID; !hasManager && lid.IsUnicast() && subnet.PortByLID(lid) == nil {
		return errors.New("the subnet manager is out of reach, and the rest of the subnet may be with it")
	}
	return nil
}

func (f *follower) callReload(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	switch err := f.reload(limited); {
	case err == nil:
		f.reloading, f.reloaded = alarm{}, time.Now()
		f.confirming.setIn(0)
	case limited.Err() != nil:
		f.warn("the reload was not done after %v; trying again in %v", f.timeout, f.reloading.retry())
	default:
		f.warn("%w; trying again in %v", err, f.reloading.retry())
	}
	return nil
}
