package smp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// errUnclear means that a refresh met what only a discovery can sort out: a silent
// switch, a duplicate GUID, or cables that changed under it.
var errUnclear = errors.New("the subnet must be discovered again")

var errNoReplyYet = fmt.Errorf("%w so far", ibmad.ErrTimeout)

// refresh makes a new subnet from an old one by reading only some ports again, and
// whatever their answers call into question.
//
// It works in rounds, each of which sends its SMPs at once. No SMP goes along a route
// until each cable on it has been seen to be up and to lead where it did, since one
// that is lost in a cable that has just gone down costs seconds.
type refresh struct {
	pipeline *pipeline
	settings
	hurried bool // a node that is slow to answer on a new link counts as unread, and is tried again later

	old       copies
	origin    *Port
	added     map[ibmad.GUID]*Node
	routes    map[*Port]ibmad.Route // along the cables as they are known; nil after a change
	confirmed map[*Port]ibmad.Route // the end ports that have answered

	todo   []step
	steps  map[step]bool  // all that were wanted; true once done
	asked  map[*Node]bool // the nodes of those steps
	seen   map[*Port]bool // the ends of the cables that a probe has followed
	unread []*NodeError
}

// step is one SMP about a port.
type step struct {
	kind taskKind
	port *Port
}

// newRefresh starts from a subnet that was discovered from the local port.
func newRefresh(client *ibmad.Client, old *Subnet) *refresh {
	r := &refresh{
		pipeline: newPipeline(client), settings: old.discovery.settings, old: old.copyNodes(),
		added: map[ibmad.GUID]*Node{}, steps: map[step]bool{}, asked: map[*Node]bool{}, seen: map[*Port]bool{},
	}
	r.origin = r.old.port(old.Origin)
	r.confirmed = map[*Port]ibmad.Route{r.origin.EndPort(): {}}
	return r
}

// want asks for some steps about a port. Each is taken only once.
func (r *refresh) want(p *Port, kinds ...taskKind) {
	r.asked[p.Node] = true
	for _, kind := range kinds {
		s := step{kind, p}
		if _, known := r.steps[s]; !known {
			r.steps[s], r.todo = false, append(r.todo, s)
		}
	}
}

// wantNode asks for all that discovery reads of an end port.
func (r *refresh) wantNode(end *Port) {
	r.want(end, readPortInfo, readMellanoxPortInfo, readDescription)
	if end.Node.Type == Switch {
		r.want(end, readSwitchInfo)
		for p := range end.Node.Ports() {
			r.want(p, readPortInfo)
		}
	}
}

// wantCable asks who is at the other end of a port's cable, if it has one and an SMP
// can leave by it.
func (r *refresh) wantCable(p *Port) {
	r.want(p, readPortInfo, readMellanoxPortInfo)
	if p.Num != 0 && (p.Node.Type == Switch || p == r.origin) {
		r.want(p, probe)
	}
}

// run returns the new subnet, which keeps the old one's errors where they still apply.
func (r *refresh) run(ctx context.Context) (*Subnet, error) {
	for ready := r.nextRound(); len(ready) > 0; ready = r.nextRound() {
		// The link of a host that boots is up long before the host answers.
		const patience = 25 * time.Millisecond
		hurried := slices.DeleteFunc(slices.Clone(ready), func(s step) bool { return !r.isHurried(s) })
		err := r.send(ctx, slices.DeleteFunc(ready, r.isHurried))
		if err == nil {
			brief, cancel := context.WithTimeoutCause(ctx, patience, errNoReplyYet)
			err = r.send(brief, hurried)
			cancel()
		}
		if err != nil {
			return nil, err
		}
	}
	return r.result()
}

// isHurried reports whether a step asks who is behind a link that has just come up.
func (r *refresh) isHurried(s step) bool {
	return r.hurried && s.kind == probe && s.port.Peer == nil && s.port.EndPort().routed
}

func (s step) asksKnownSwitch() bool {
	if s.kind == probe {
		return s.port.Peer != nil && s.port.Peer.Node.Type == Switch
	}
	return s.port.Node.Type == Switch
}

// nextRound takes the steps that can be sent now off the list, and adds those that
// confirm the way to the others.
//
// While such steps are ready, the others wait too. A switch answers one SMP at a time,
// so reading two switches in one round takes half as long as reading them in two.
func (r *refresh) nextRound() (ready []step) {
	var waiting []step
	onTheWay := map[*Port]bool{}
	for len(r.todo) > 0 {
		s := r.todo[0]
		r.todo = r.todo[1:]
		_, confirmed := r.confirmed[s.port.EndPort()]
		switch {
		case !confirmed:
			onTheWay[r.approach(s.port.EndPort())] = true
			waiting = append(waiting, s)
		case (s.kind == probe || s.kind == readMellanoxPortInfo) && !r.steps[step{readPortInfo, s.port}]:
			waiting = append(waiting, s)
		case s.kind == probe && !s.port.isUp(), s.kind == readMellanoxPortInfo && !s.port.mayBeFDR10():
			r.steps[s] = true
		default:
			ready = append(ready, s)
		}
	}
	r.todo = waiting
	if first := slices.DeleteFunc(slices.Clone(ready), func(s step) bool { return !onTheWay[s.port] }); len(first) > 0 {
		r.todo = append(r.todo, slices.DeleteFunc(ready, func(s step) bool { return onTheWay[s.port] })...)
		return first
	}
	return ready
}

// approach asks for the first unconfirmed cable on the way to an end port. It returns
// the port at the near end of that cable, or nil if no way is known.
func (r *refresh) approach(end *Port) *Port {
	route, at := end.route, r.origin
	if !end.routed || r.endOf(route) != end { // only then, since knownRoutes searches the whole subnet
		route = r.knownRoutes()[end]
	}
	for i := range route.Len() {
		out := at.Node.Port(route.Port(i))
		at = out.Peer.EndPort()
		if _, confirmed := r.confirmed[at]; !confirmed {
			r.wantCable(out)
			return out
		}
	}
	return nil
}

// endOf returns the end port that a route leads to along the known cables, or nil.
func (r *refresh) endOf(route ibmad.Route) *Port {
	at := r.origin.EndPort()
	for i := range route.Len() {
		out := at.Node.Port(route.Port(i))
		if out == nil || out.Peer == nil || i > 0 && !at.onSwitch() {
			return nil
		}
		at = out.Peer.EndPort()
	}
	return at
}

func (r *refresh) knownRoutes() map[*Port]ibmad.Route {
	if r.routes == nil {
		r.routes = routesAvoiding(r.origin, nil)
	}
	return r.routes
}

func (p *Port) isUp() bool { return p.Info.PhysState == PhysLinkUp }

// send takes steps, all at once. It stops at the first that makes the refresh fail.
func (r *refresh) send(ctx context.Context, steps []step) (failure error) {
	sending, stop := context.WithCancel(ctx)
	defer stop()
	for _, s := range steps {
		route, atSwitch := r.confirmed[s.port.EndPort()], s.asksKnownSwitch()
		to := ByRoute(route).WithKey(r.keys.Of(s.port.GUID))
		if s.kind == probe {
			to = ByRoute(route.Append(s.port.Num)).WithKey(r.keys.ofPeer(s.port))
		}
		value, modifier := s.kind.request(s.port)
		r.pipeline.get(to, int64(modifier), value, func(err error) {
			switch {
			case failure != nil:
			case err != nil && errors.Is(context.Cause(ctx), errNoReplyYet):
				failure = r.takeIn(s, value, errNoReplyYet)
			case endsJob(ctx, err):
				failure = err
			case isSilence(err) && atSwitch:
				failure = errUnclear
			default:
				failure = r.takeIn(s, value, err)
			}
			if failure != nil {
				stop()
			}
		})
	}
	r.pipeline.Run(sending)
	return failure
}
