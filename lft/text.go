package lft

import (
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// nodeText names a switch with its LID, since on many fabrics all switches still
// have the one description that their maker gave them.
func nodeText(n *smp.Node) string {
	if n == nil || n.Type != smp.Switch {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%v (LID %d)", n, n.Port(0).LID())
}

// linkText returns the form "leaf-1[5] -> spine-1[1] (LID 17 -> 21)".
func linkText(out *smp.Port) string {
	if out == nil || out.Peer == nil {
		return out.String()
	}
	return fmt.Sprintf("%v -> %v (LID %d -> %d)", out, out.Peer, out.LID(), out.Peer.LID())
}

func entryText(port ibmad.PortNum) string {
	if port == smp.NoRoute {
		return "no route"
	}
	return fmt.Sprintf("port %d", port)
}
