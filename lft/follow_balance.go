package lft

import (
	"context"
	"time"

	"github.com/ibkit/ibkit/smp"
)

// cable is one direction of a cable between switches. At another width or speed it is another cable.
type cable struct {
	from, to smp.PortID
	link     smp.Link
}

// newCables finds the cables that no fresh routing has had. A routing that stays close
// to the file keeps the detours round such a cable, and may never use it.
type newCables struct {
	// since has each cable that is routed, and when it came. The time is zero once
	// a fresh routing has had the cable.
	since map[cable]time.Time
}

// see takes in the subnet that was routed. At the first call all its cables are new,
// because nothing tells for which cables a file was made.
func (n *newCables) see(routed *smp.Subnet, afresh bool) {
	since, now := make(map[cable]time.Time, len(n.since)), time.Now()
	for sw := range routed.Switches() {
		for p := range sw.Ports() {
			if p.Peer == nil || p.Peer.Node.Type != smp.Switch {
				continue
			}
			c := cable{p.ID(), p.Peer.ID(), p.Link()}
			switch came, known := n.since[c]; {
			case afresh:
				since[c] = time.Time{}
			case known:
				since[c] = came
			default:
				since[c] = now
			}
		}
	}
	n.since = since
}

// steady returns when all new cables will have been in use for [steadyAfter], or the zero time
// if there are none. So a switch's cables cause one fresh routing, and a repair that fails causes none.
func (n *newCables) steady() (at time.Time) {
	for _, came := range n.since {
		if steady := came.Add(steadyAfter); !came.IsZero() && steady.After(at) {
			at = steady
		}
	}
	return at
}

// rebalance publishes a fresh routing. The file's tables are sound, so this gives way to all
// other work, and a failure leaves them in force.
func (f *follower) rebalance(ctx context.Context) error {
	if isCurrent := f.view.failure == nil; !isCurrent || f.isHandingOver() {
		f.rebalancing.at = time.Now().Add(time.Second)
		return nil
	}
	change, err := f.rewrite(ctx, true)
	if err != nil && ctx.Err() != nil {
		return err
	}
	if f.warnOnce(aboutBalance, f.file.name+" keeps its detours", err); err == nil {
		f.handOver(ctx, change)
	} else {
		f.rebalancing.backOff(steadyAfter, 10*time.Minute)
	}
	return nil
}
