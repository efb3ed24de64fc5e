package qos

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// hop is the ports by which a packet enters and leaves a node. At the source, in is the
// end port. If the destination is a switch, out is its port 0.
type hop struct{ in, out *smp.Port }

// hops returns the hops of a route whose SL2VL tables the SA checks.
func (c *checker) hops(from, to *smp.Port) ([]hop, error) {
	if from == to {
		return []hop{{from, from}}, nil
	}
	route := c.route
	if route == nil {
		route = shortestWay
	}
	outs, err := route(from, to)
	if errors.Is(err, ErrNoPath) {
		return nil, &refusal{remark: says("the route is broken (%v)", err).so("Check the links and the forwarding tables.")}
	} else if err != nil {
		return nil, err
	}
	var hops []hop
	in := from
	for _, out := range outs {
		if own, err := c.subnet.Own(out); err == nil { // the routes may be of another discovery
			out = own
		}
		if out != nil && out.Peer != nil {
			hops, in = append(hops, hop{in, out}), out.Peer
		}
	}
	if to.Node.Type == smp.Switch {
		hops = append(hops, hop{in, to})
	}
	return hops, nil
}

// shortestWay returns the ports by which a packet leaves each node on one shortest way.
func shortestWay(from, to *smp.Port) ([]*smp.Port, error) {
	cameBy := map[*smp.Port]*smp.Port{from: nil} // for each end port, the port that leads to it
	for queue := []*smp.Port{from}; len(queue) > 0 && cameBy[to] == nil; queue = queue[1:] {
		for out := range queue[0].Node.Ports() {
			if out.Peer == nil || out.EndPort() != queue[0] {
				continue
			}
			next := out.Peer.EndPort()
			if _, seen := cameBy[next]; !seen {
				if cameBy[next] = out; next.Node.Type == smp.Switch {
					queue = append(queue, next)
				}
			}
		}
	}
	var way []*smp.Port
	for out := cameBy[to]; out != nil; out = cameBy[out.EndPort()] {
		way = append(way, out)
	}
	if slices.Reverse(way); way == nil {
		return nil, ErrNoPath
	}
	return way, nil
}

// checkDrops returns a refusal if a port on the way maps the SL to VL 15.
func (c *checker) checkDrops(hops []hop, sl ibmad.SL, line int) error {
	if c.state == nil {
		return nil
	}
	for _, h := range hops {
		own, _ := c.state.Subnet.Own(h.out) // the state may be of another discovery
		t, listed := c.state.Ports[cmp.Or(own, h.out)]
		if listed && t == nil {
			return h.out.Errorf("its QoS tables were not read")
		} else if listed && t.Lane(h.in.Num, sl).VL == ibmad.VL15 {
			return &refusal{line: line, port: h.out, remark: says("it gets SL %d, which %v drops", sl, h.out).
				so("%s", laneFaults[Dropped].advice)}
		}
	}
	return nil
}

// limitsOf returns the least MTU and rate of the ports on the way and of a level.
func limitsOf(from, to *smp.Port, hops []hop, l *level) (ibmad.MTU, ibmad.Rate) {
	ports := []*smp.Port{from, to}
	for _, h := range hops {
		if h.in != from {
			ports = append(ports, h.in, h.out)
		}
	}
	mtu, gbps := from.Info.MTUCap, math.Inf(1)
	for _, port := range ports {
		// A topology file has no speed for a switch's port 0.
		if mtu = min(mtu, port.Info.MTUCap); port.Num != 0 || port.Link().Gbps() > 0 {
			gbps = min(gbps, port.Link().Gbps())
		}
	}
	if math.IsInf(gbps, 1) {
		gbps = 0
	}
	if l.mtu != 0 {
		mtu = min(mtu, l.mtu)
	}
	if l.rate != 0 {
		gbps = min(gbps, l.rate.Gbps())
	}
	return mtu, ibmad.RateOf(knownRate(to, knownRate(from, gbps)))
}

// knownRate lowers the two rates of 2x links for an end port that knows neither 2x nor HDR.
func knownRate(end *smp.Port, gbps float64) float64 {
	var caps smp.Capabilities2
	if end.Info.Capabilities.Has(smp.CapCapabilities2) {
		caps = end.Info.Capabilities2
	}
	switch {
	case gbps == 50 && caps&(smp.Cap2Width2x|smp.Cap2HDR) == 0:
		return 40
	case gbps != 28 || caps&smp.Cap2Width2x != 0:
		return gbps
	case end.Info.Capabilities.Has(smp.CapExtendedSpeeds):
		return 25
	}
	return 20
}
