// Package ibsim is an [ibmad.Transport] to a running ibsim, the fabric simulator
// of linux-rdma. With it, a Go program sees the same subnet as OpenSM and the
// diagnostic tools that run under ibsim's preloaded library.
//
// ibsim has ten slots for clients, and loses one that is not given back: always
// close the port, also when the program is interrupted. It carries no SLs, and it
// cuts the SA's tables to one packet. It has no agent for a vendor's class, so such a
// request gives [errors.ErrUnsupported].
//
// The transport is an [ibmad.Responder] for the SA's Reports: listen first, and then
// subscribe.
package ibsim

import (
	"cmp"
	"os"

	"github.com/ibkit/ibkit/ibmad"
)

// Dial attaches to the ibsim that has the given socket name, at the node with
// the given ID or description. Empty strings mean what they do for the C tools:
// the socket in $IBSIM_SOCKNAME or else "sim", and the node in $SIM_HOST or else
// the first of the topology file.
//
// On systems other than Linux the error is [errors.ErrUnsupported].
func Dial(socket, node string) (ibmad.Transport, error) {
	return dial(cmp.Or(socket, os.Getenv("IBSIM_SOCKNAME"), "sim"), cmp.Or(node, os.Getenv("SIM_HOST")))
}
