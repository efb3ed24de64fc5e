package lft

import (
	"fmt"
	"strconv"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// nodeText names a switch with its LID, since on many fabrics all switches still
// have the one description that their maker gave them.
func nodeText(n *smp.Node) string { return string(appendNode(nil, n)) }

func appendNode(text []byte, n *smp.Node) []byte {
	text = append(text, n.String()...)
	if n == nil || n.Type != smp.Switch {
		return text
	}
	return append(strconv.AppendUint(append(text, " (LID "...), uint64(n.Port(0).LID()), 10), ')')
}

// linkText returns the form "leaf-1[5] -> spine-1[1] (LID 17 -> 21)".
func linkText(out *smp.Port) string {
	if out == nil || out.Peer == nil {
		return out.String()
	}
	return fmt.Sprintf("%v -> %v (LID %d -> %d)", out, out.Peer, out.LID(), out.Peer.LID())
}

func entryText(port ibmad.PortNum) string { return string(appendEntry(nil, port)) }

func appendEntry(text []byte, port ibmad.PortNum) []byte {
	if port == smp.NoRoute {
		return append(text, "no route"...)
	}
	return strconv.AppendUint(append(text, "port "...), uint64(port), 10)
}
