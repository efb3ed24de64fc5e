package smp

import "github.com/ibkit/ibkit/ibmad"

// Keys holds the M_Keys of a subnet. The zero Keys is right where there are
// none. A port is sent one key only: a wrong one can raise a trap, so keys are
// never tried in turn.
type Keys struct {
	// Default is for every port that ByPort does not list.
	Default ibmad.Key

	// ByPort has the keys of single ports by port GUID, as OpenSM's guid2mkey does.
	ByPort map[ibmad.GUID]ibmad.Key

	// Neighbors has the other end of each cable, as OpenSM's neighbors file does.
	// Discovery needs it with ByPort, to know whose key to send to a node that
	// has not yet said who it is.
	Neighbors map[PortID]PortID
}

// Of returns the key of the port with this port GUID.
func (k Keys) Of(port ibmad.GUID) ibmad.Key {
	if key, ok := k.ByPort[port]; ok {
		return key
	}
	return k.Default
}

// Along returns the key of the port at the end of a route that starts at the
// port with the given GUID.
func (k Keys) Along(from ibmad.GUID, route ibmad.Route) ibmad.Key {
	for i := range route.Len() {
		next, ok := k.Neighbors[PortID{from, route.Port(i)}]
		if !ok {
			return k.Default
		}
		from = next.GUID
	}
	return k.Of(from)
}

// ofPeer returns the key of the port at the other end of p's cable.
func (k Keys) ofPeer(p *Port) ibmad.Key {
	if len(k.Neighbors) == 0 {
		return k.Default
	}
	return k.Along(p.GUID, ibmad.NewRoute(p.Num))
}
