package smp

import "strings"

// IsAggregationNode reports whether n is the unit for in-network reductions that
// is built into an NVIDIA switch. It is a channel adapter with a LID, but no host:
// it runs no jobs, and no cable leads to it.
func (n *Node) IsAggregationNode() bool {
	const deviceID = 0xcf09 // newer aggregation nodes have the device ID of their switch

	if n.Type != CA {
		return false
	}
	if n.DeviceID == deviceID {
		return true
	}
	own := n.Port(1)
	if own == nil || own.Peer == nil {
		return false
	}
	// A description proves nothing alone, since any host sets its own.
	sw := own.Peer.Node
	switch {
	case sw.Type != Switch || own.Peer.Num != sw.NumPorts():
		return false
	case n.DeviceID != 0 && sw.DeviceID != 0 && n.DeviceID != sw.DeviceID:
		return false
	case n.DeviceID != 0 && n.SystemGUID != 0 && n.SystemGUID == sw.SystemGUID:
		return true
	}
	return strings.HasSuffix(strings.TrimSpace(string(n.Description)), "Aggregation Node")
}
