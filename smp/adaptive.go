package smp

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
)

// AdaptiveRoutingInfo is the start of an NVIDIA switch's adaptive routing settings.
// See [RoutesAdaptively].
//
//ib:wire size=64 id=0xff20
type AdaptiveRoutingInfo struct {
	Enabled  bool `ib:"31,1"`
	reserved [64]byte
}

// RoutesAdaptively asks a switch, at the given address, whether it has adaptive
// routing on. Then its forwarding table is only one of the ways that a packet may
// take. Only NVIDIA's switches are asked, since others may use the attribute's ID
// for something else.
func RoutesAdaptively(ctx context.Context, client *ibmad.Client, to Address, sw *Node) (bool, error) {
	return routesAdaptively(getterOf(ctx, client), to, sw)
}

func routesAdaptively(get getter, to Address, sw *Node) (bool, error) {
	if sw == nil || sw.Type != Switch {
		return false, nil
	}
	node := NodeInfo{VendorID: sw.VendorID}
	if node.VendorID == 0 { // some files have no vendor ID
		if err := get(to, 0, &node); err != nil {
			return false, err
		}
	}
	if node.VendorID != mellanox && node.VendorID != bull {
		return false, nil
	}
	var info AdaptiveRoutingInfo
	err := get(to, 0, &info)
	switch {
	case errors.Is(err, ibmad.ErrTimeout):
		// ibsim's switches drop a request for an unknown attribute. So a timeout is an
		// error only if the switch does not answer other requests either.
		return false, get(to, 0, &node)
	case errors.As(err, new(ibmad.Status)) && !isSilence(err):
		return false, nil
	}
	return info.Enabled, err
}
