package smp

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ibkit/ibkit/ibmad"
)

// ErrNoticesMissed tells the reader of a [Subscription] that notices may have been
// lost, and that they arrive again from now on. Anything may have changed meanwhile.
var ErrNoticesMissed = errors.New("notices may have been missed")

// Subscription is a source of notices. Package sa makes them.
type Subscription interface {
	// Notices yields each notice once, in the order of arrival, until ctx ends or
	// the subscription is closed. A later call goes on where the last one stopped.
	//
	// An error does not end the sequence, unless it matches [ibmad.ErrClosed]. Any error
	// other than [ErrNoticesMissed] says that no notices arrive for now, and why.
	// ErrNoticesMissed follows once they arrive again.
	Notices(ctx context.Context) iter.Seq2[Notice, error]

	// Close ends the subscription. Closing its client does so too.
	Close() error
}

// Trap is the kind of a [Notice], by its number (IBA 14.2.5.1).
type Trap uint16

// The traps, and the fields of a [Notice] that each sets.
const (
	TrapPortUp       Trap = 64 // GID: an end port that the manager has just set up
	TrapPortDown     Trap = 65 // GID: an end port that it can no longer reach
	TrapGroupCreated Trap = 66 // GID: a multicast group
	TrapGroupDeleted Trap = 67 // GID: a multicast group

	TrapLinkChanged        Trap = 128 // LID: a switch, on some port of which a link went down or came up
	TrapLinkErrors         Trap = 129 // LID and Port: too many errors on the link
	TrapBufferOverrun      Trap = 130 // LID and Port
	TrapFlowControlTimeout Trap = 131 // LID and Port
	TrapPortChanged        Trap = 144 // LID: its capabilities, description, or enabled widths or speeds
	TrapSystemImageChanged Trap = 145 // LID

	TrapBadMKey       Trap = 256 // LID: the sender of the packet
	TrapBadPKey       Trap = 257 // LID: the sender of the packet
	TrapBadQKey       Trap = 258 // LID: the sender of the packet
	TrapBadSwitchPKey Trap = 259
)

var trapNames = map[Trap]string{
	TrapPortUp: "port up", TrapPortDown: "port down", TrapGroupCreated: "group created", TrapGroupDeleted: "group deleted",
	TrapLinkChanged: "link changed", TrapLinkErrors: "link errors", TrapBufferOverrun: "buffer overrun",
	TrapFlowControlTimeout: "flow control timeout",
	TrapPortChanged:        "port changed", TrapSystemImageChanged: "system image changed",
	TrapBadMKey: "bad M_Key", TrapBadPKey: "bad P_Key", TrapBadQKey: "bad Q_Key",
	TrapBadSwitchPKey: "bad P_Key at a switch",
}

// String returns a few words, such as "link changed", or else "trap" and the number.
func (t Trap) String() string {
	if name, ok := trapNames[t]; ok {
		return name
	}
	return fmt.Sprintf("trap %d", uint16(t))
}

// Notice is something that the subnet manager reports to its subscribers. The
// constants of [Trap] say which of LID, Port and GID it has; the others are zero.
type Notice struct {
	Trap Trap
	LID  ibmad.LID
	Port ibmad.PortNum
	GID  ibmad.GID

	// The port that raised it: the manager's for traps 64 to 67.
	IssuerLID ibmad.LID
	IssuerGID ibmad.GID
}

// String returns the trap and what it is about, such as "link changed: LID 7".
func (n Notice) String() string {
	switch {
	case !n.GID.IsZero():
		return fmt.Sprintf("%v: %v", n.Trap, n.GID)
	case n.Port != 0:
		return fmt.Sprintf("%v: LID %d port %d", n.Trap, n.LID, n.Port)
	case n.LID != 0:
		return fmt.Sprintf("%v: LID %d", n.Trap, n.LID)
	}
	return fmt.Sprintf("%v, from LID %d", n.Trap, n.IssuerLID)
}
