package smp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// PortAction is what a [PortPlan] does to a link.
type PortAction string

// The actions, as ibportstate names them.
const (
	Disable PortAction = "disable" // take the link down, until the port is enabled
	Enable  PortAction = "enable"  // let a disabled port look for its link again
	Reset   PortAction = "reset"   // disable and enable, so that the link trains again
)

// The kinds of hazard of a [PortPlan].
const (
	HazardOwnLink       HazardKind = "own-link"        // it is the cable of our own port
	HazardManagerCutOff HazardKind = "manager-cut-off" // a subnet manager would be cut off from us
	HazardNodesCutOff   HazardKind = "nodes-cut-off"   // nodes other than one host on the cable would be cut off
	HazardUnknownPeer   HazardKind = "unknown-peer"    // the link is up, and what it leads to is not known
)

// PortPlan is what it takes to disable, enable or reset a link. [PortPlan.String]
// prints it for an operator, and it marshals as JSON.
type PortPlan struct {
	Action PortAction `json:"action"`
	// Port is the end of the cable that is written to. To take a link down, that is the
	// end nearer to the local port, whichever was asked for. It is the port to enable later.
	Port *Port `json:"port"`
	// Route leads to the port's node, and does not use the cable.
	Route ibmad.Route `json:"route"`
	// Needed is false if the port is disabled, or enabled, already.
	Needed bool `json:"needed"`
	// CutOff has the end ports that no other way leads to.
	CutOff []*Port `json:"cut_off,omitempty"`
	// OtherEnds is set if the port is enabled, but has no link. It has the disabled ports
	// that are no further from the local port. An earlier plan may have disabled one of them
	// as the nearer end of this cable, which a discovery cannot tell while the link is down.
	OtherEnds []*Port `json:"other_ends,omitempty"`

	// Hazards are why [PortPlan.Apply] would refuse the plan.
	Hazards []Hazard `json:"hazards,omitempty"`
	// Warnings are worth reading, but stop nothing.
	Warnings []string `json:"warnings,omitempty"`

	gate Gate
	job  portJob
}

// NewPortPlan plans an action on the cable in a port. The subnet must come from
// [Discover], and the port may be of any discovery of it. It sends nothing.
//
// The plan disables the end of the cable that is nearer to the local port. That end
// stays within reach even if the node beyond later loses its other cables, so it can be
// enabled again. The plan may cut off the one host on that cable. It has a hazard if it
// cuts off more than that, or our own port, or a subnet manager.
func NewPortPlan(subnet *Subnet, port *Port, action PortAction) (*PortPlan, error) {
	switch {
	case subnet == nil:
		return nil, ErrNoSubnet
	case subnet.Origin == nil || !subnet.Origin.EndPort().routed:
		return nil, errors.New("port control needs a subnet that was discovered: " +
			"a file or the SA may not show today's cables")
	case action != Disable && action != Enable && action != Reset:
		return nil, fmt.Errorf("%q is not an action: want disable, enable or reset", action)
	}
	port, err := subnet.cableEnd(port, action)
	if err != nil {
		return nil, err
	}
	routes := routesAvoiding(subnet.Origin, port)
	port = endToWrite(port, action, routes)
	route, reached := routes[port.EndPort()]
	if !reached {
		return nil, port.Errorf("no directed route leads to it without its own cable")
	}
	p := &PortPlan{Action: action, Port: port, Route: route, Needed: action.isNeeded(port.Info.PhysState)}
	p.job = portJob{action: action, port: port, route: route}
	if port.Peer != nil {
		p.job.detour, p.job.hasDetour = routes[port.Peer.EndPort()]
	}
	if port.Peer == nil && port.Info.State <= StateDown && !port.isDisabled() {
		p.findOtherEnds(subnet)
	}
	if action != Enable && p.Needed {
		p.judge(subnet, routes)
	}
	p.gate = NewGate(p.Hazards)
	return p, nil
}

func (a PortAction) isNeeded(state PhysState) bool {
	return a == Reset || (a == Enable) == (state == PhysDisabled)
}

func (p *Port) isDisabled() bool { return p.Info.PhysState == PhysDisabled }

// judge finds what taking the link down would cut off. routes are the routes that avoid
// the link.
func (p *PortPlan) judge(subnet *Subnet, routes map[*Port]ibmad.Route) {
	add := func(kind HazardKind, format string, args ...any) {
		p.Hazards = append(p.Hazards, Hazard{Kind: kind, Text: fmt.Sprintf(format, args...)})
	}
	port, origin := p.Port, subnet.Origin
	if port.Peer == nil {
		if port.Info.State != StateDown {
			add(HazardUnknownPeer, "nothing answered through %v, so it is not known what would be cut off", port)
		}
		return
	}
	for end := range subnet.EndPorts() {
		if _, reached := routes[end]; !reached && (end.Node.Type == Switch || end.Peer != nil) {
			p.CutOff = append(p.CutOff, end)
		}
	}
	if port == origin || port.Peer == origin {
		add(HazardOwnLink, "%v is our own port", origin)
	}
	isManager := func(end *Port) bool {
		return end.Info.Capabilities.Has(CapIsSM) || end.LID().IsUnicast() && end.LID() == origin.EndPort().Info.SMLID
	}
	if i := slices.IndexFunc(p.CutOff, isManager); i >= 0 {
		add(HazardManagerCutOff, "the subnet manager on %v would be cut off", p.CutOff[i])
	} else if port == origin && isManager(origin) {
		add(HazardManagerCutOff, "the subnet manager on %v would be cut off", origin)
	}
	switch {
	case len(p.CutOff) == 0:
		p.Warnings = append(p.Warnings, "paths that cross the cable are lost until a subnet manager routes round it")
	case len(p.CutOff) > 1 || !p.CutOff[0].Node.IsHost():
		add(HazardNodesCutOff, "%s would be cut off, such as %v", words.Count(len(p.CutOff), "port", "ports"), p.CutOff[0])
	case p.CutOff[0].Info == PortInfo{}:
		add(HazardUnknownPeer, "%v was not read, so it is not known whether it runs a subnet manager", p.CutOff[0])
	}
}

// String says what is written where, what that cuts off, and how to undo it.
func (p *PortPlan) String() string {
	var text strings.Builder
	if p.Needed {
		fmt.Fprintf(&text, "%s %v, by route %v\n", p.Action, p.Port, p.Route)
	} else {
		fmt.Fprintf(&text, "nothing to write: %v is %sd already\n", p.Port, p.Action)
	}
	if p.Port != nil && p.Port.Peer != nil {
		fmt.Fprintf(&text, "its cable leads to %v\n", p.Port.Peer)
	}
	if len(p.CutOff) == 1 {
		fmt.Fprintf(&text, "that cuts off %v\n", p.CutOff[0])
	}
	if p.Needed && p.Action == Disable && p.Port != nil {
		fmt.Fprintf(&text, "to undo it, enable %v[%d]", p.Port.Node.GUID, p.Port.Num)
		if p.Route.Len() == 0 {
			text.WriteString(", on this host and through this same port")
		}
		text.WriteString("\n")
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", warning)
	}
	for _, hazard := range p.Hazards {
		fmt.Fprintf(&text, "unsafe: %v\n", hazard)
	}
	return text.String()
}
