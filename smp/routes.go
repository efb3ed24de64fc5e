package smp

import "github.com/ibkit/ibkit/ibmad"

// routesAvoiding returns the shortest directed route from origin to each end port that
// the cables lead to. No route uses the cable in avoid, which may be nil.
func routesAvoiding(origin, avoid *Port) map[*Port]ibmad.Route {
	if origin == nil {
		return nil
	}
	routes := map[*Port]ibmad.Route{origin.EndPort(): {}}
	for queue := []*Port{origin.EndPort()}; len(queue) > 0; queue = queue[1:] {
		end, route := queue[0], routes[queue[0]]
		for p := range end.Node.Ports() {
			if p.Peer == nil || p.EndPort() != end || p == avoid || p.Peer == avoid {
				continue
			}
			next := p.Peer.EndPort()
			if _, known := routes[next]; known {
				continue
			}
			routes[next] = route.Append(p.Num)
			if next.Node.Type == Switch && route.Len()+1 < ibmad.MaxHops {
				queue = append(queue, next)
			}
		}
	}
	return routes
}
