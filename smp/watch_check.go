package smp

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
)

// checkPatience is how long a check waits. It ends before the client would send the
// SMP again: a missing answer only makes the watch read that port with the full timeout.
const checkPatience = ibmad.DefaultTimeout * 3 / 4

// check is one SMP that tests whether a subnet is still right about a port. It names
// the port by its ID, since the subnet may be replaced before the check's turn.
//
// The SMP goes through the port's cable, if there is one, and asks the other end. So one
// answer shows that the link is up, at which speed, that the node beyond does not hang,
// and by its LID which host that is.
type check struct {
	port PortID
	kind taskKind
}

// spread scatters the IDs of neighbouring ports over all numbers, the same way each time.
func (c check) spread() uint64 {
	const golden = 0x9e3779b97f4a7c15
	x := (uint64(c.port.GUID)*golden + uint64(c.port.Num)<<8 + uint64(c.kind)) * golden
	return (x ^ x>>32) * golden
}

// inScanOrder lists each check once. No device gets many in a row, and a check has about
// the same place in each pass.
func inScanOrder(checks iter.Seq[check]) []check {
	return slices.Compact(slices.SortedFunc(checks, func(a, b check) int { return cmp.Compare(a.spread(), b.spread()) }))
}

// nearEnd returns the end of p's cable by which an SMP from the local port enters it.
func (p *Port) nearEnd() *Port {
	if p.Peer != nil && compareByNearness(p.Peer, p) < 0 {
		return p.Peer
	}
	return p
}

func compareByNearness(a, b *Port) int {
	return cmp.Or(cmp.Compare(a.hops(), b.hops()), cmp.Compare(a.Node.GUID, b.Node.GUID), cmp.Compare(a.Num, b.Num))
}

// cableChecks yields a check of each port's link.
func cableChecks(ports []*Port) iter.Seq[check] {
	return func(yield func(check) bool) {
		for _, p := range ports {
			if p.Num != 0 && !yield(check{p.nearEnd().ID(), readPortInfo}) {
				return
			}
		}
	}
}

// roundChecks yields a check of each cable, and of each port without one. A PortInfo does
// not show a new description, a switch's new LID, or two cables between switches that were
// swapped, so each round also asks a tenth of those questions.
func roundChecks(subnet *Subnet, round int) iter.Seq[check] {
	const rarely = 10

	return func(yield func(check) bool) {
		sometimes := func(p *Port, kind taskKind) bool {
			c := check{p.ID(), kind}
			return int(c.spread()>>40)%rarely != round%rarely || yield(c)
		}
		for p := range subnet.Ports() {
			more := true
			switch {
			case p.Num == 0:
				more = sometimes(p, readPortInfo) && sometimes(p, readDescription)
			case p.nearEnd() != p:
			case p.Peer != nil && p.Peer.onSwitch():
				more = yield(check{p.ID(), readPortInfo}) && sometimes(p, probe)
			default:
				more = yield(check{p.ID(), readPortInfo})
			}
			if !more || p.Num != 0 && p.IsEndPort() && !sometimes(p, readDescription) {
				return
			}
		}
	}
}

// runChecks returns the ports at which an answer is missing or differs from the subnet.
func runChecks(ctx context.Context, client *ibmad.Client, subnet *Subnet, checks []check) (doubts []PortID) {
	if len(checks) == 0 {
		return nil
	}
	pipeline := newPipeline(client)
	for _, c := range checks {
		p := subnet.PortByID(c.port)
		if p == nil || p.Info.PhysState == 0 { // it is gone, or could not be read and is tried again anyway
			continue
		}
		asked, to := p, p.Address()
		if c.kind != readDescription && p.Peer != nil && p.Peer.Info.PhysState != 0 {
			p = p.nearEnd()
			asked, to = p.Peer, ByRoute(p.EndPort().route.Append(p.Num)).WithKey(p.Peer.Address().Key)
		}
		answer, modifier := c.kind.request(asked)
		pipeline.get(to, int64(modifier), answer, func(err error) {
			if err != nil || !asked.agreesWith(answer, asked != p) {
				doubts = append(doubts, p.ID())
			}
		})
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	pipeline.Run(ctx)
	return doubts
}

// agreesWith reports whether an answer about the port is what the subnet has. With
// entered, the SMP came in by this port's cable.
func (p *Port) agreesWith(answer ibmad.Attribute, entered bool) bool {
	switch now := answer.(type) {
	case *NodeDescription:
		return now.Text == p.Node.Description
	case *NodeInfo:
		return now.NodeGUID == p.Node.GUID && (!entered || now.LocalPort == p.Num)
	case *PortInfo:
		read := *p
		read.Info = *now
		return (!entered || now.LocalPort == p.Num) && (!p.IsEndPort() || now.LID == p.Info.LID) &&
			now.State == p.Info.State && read.isUp() == p.isUp() && (!p.isUp() || read.Link() == p.Link())
	}
	return false
}

// traceFromManager returns the local port, and a port of each cable on the path from
// the subnet manager to it. If one of those cables fails, the Report of that failure
// cannot reach us. The path is read from the switches' forwarding tables, as far as
// they answer.
func (s *scanner) traceFromManager(
	ctx context.Context, subnet *Subnet, local ibmad.LocalPort,
) (ports []*Port, sent int) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	ports = append(ports, subnet.Origin)
	at, us := subnet.PortByLID(local.SMLID), subnet.Origin.FirstPlane()
	for hop := 0; at != nil && at.FirstPlane() != us && hop < ibmad.MaxHops; hop++ {
		if at.onSwitch() {
			sent++
			block, err := Get[LFTBlock](ctx, s.client, at.Address(), local.LID/LIDsPerLFTBlock)
			if at = at.Node.Port(block.Ports[local.LID%LIDsPerLFTBlock]); err != nil || at == nil {
				break
			}
		} else if hop > 0 { // the tables lead to another host
			break
		}
		ports, at = append(ports, at), at.Peer
	}
	return ports, sent
}
