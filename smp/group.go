package smp

import "github.com/ibkit/ibkit/ibmad"

// MulticastGroup is a group that the subnet manager routes. Package sa reads them.
type MulticastGroup struct {
	MGID ibmad.GID
	MLID ibmad.LID // several groups may share one
	PKey ibmad.PKey
	SL   ibmad.SL
	MTU  ibmad.MTU
	Rate ibmad.Rate

	Members []GroupMember // in the order of their GUIDs
}

// GroupMember is one port of a [MulticastGroup].
type GroupMember struct {
	Port      ibmad.GUID // for a virtual function, the function's own GUID
	JoinState uint8      // the Join constants
}

// The ways to be in a multicast group (IBA 15.2.5.17). A port may have several.
const (
	JoinFull         = 1 << iota // sends and receives, and keeps the group alive
	JoinNonMember                // sends and receives
	JoinSendOnly                 // only sends
	JoinSendOnlyFull             // only sends, and keeps the group alive
)

// Receives reports whether the group's packets must reach the member.
func (m GroupMember) Receives() bool { return m.JoinState&(JoinFull|JoinNonMember) != 0 }
