package mlx

import "github.com/ibkit/ibkit/internal/mlxreg"

// LinkDown says why a link last went down. It may be up again.
type LinkDown struct {
	Blame         Side       // whose receiver took it down
	Local, Remote DownReason // as each end saw it
}

func linkDownOf(r *mlxreg.LinkDownPage) *LinkDown {
	if r.LocalReason == 0 && r.RemoteReason == 0 {
		return nil
	}
	return &LinkDown{Side(r.Blame), DownReason(r.LocalReason), DownReason(r.RemoteReason)}
}

// String returns the reason, as the end that is to blame saw it.
func (d LinkDown) String() string {
	if d.Remote != 0 && (d.Blame == RemoteSide || d.Local == 0) {
		return d.Remote.String() + " at the other end"
	}
	return d.Local.String()
}

// Side is one end of a link. Zero means that the end is not known.
type Side uint8

// The two ends.
const (
	LocalSide Side = iota + 1
	RemoteSide
)

// String returns "local", "remote" or "unknown".
func (s Side) String() string { return nameOf(s, "Side", []string{"unknown", "local", "remote"}) }

// MarshalText returns the same text as [Side.String].
func (s Side) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// DownReason is why one end took a link down. Zero is none.
type DownReason uint8

// The reasons that a program is likely to look for.
const (
	DownUnknown    DownReason = 1
	DownBitErrors  DownReason = 2
	DownByCommand  DownReason = 22
	DownUnplugged  DownReason = 23
	DownOverheated DownReason = 25
)

var downReasons = []string{
	"none", "unknown reason", "too many bit errors", "lost block lock", "lost lane alignment", "lost FEC synchronization",
	"lost clock lock", "buffer overflow in the physical layer", "false skip",
	"too many minor errors", "retransmission timed out",
	"heartbeat errors", "flow control timed out", "too many link integrity errors", "buffer overrun",
	"out-of-band command", "out-of-band command, with many bit errors",
	"in-band command", "in-band command, with many bit errors",
	"verification gateway", "the other end reported a fault", "the other end began training", "management command",
	"the cable was unplugged", "the module could not be read",
	"shut down from heat", "electrical fault", "too little power",
	"too many raw bit errors", "too many effective bit errors", "too many symbol errors", "flow control timed out",
	"the other end went to sleep", "the other end was disabled", "the other end was disabled and locked",
	"the other end overheated", "the other end was forced down", "the other end was reset", "reset",
	"too many retransmissions", "forced down by the hardware", "overheated", "did not wake from low power",
	"too many link error recoveries", "contain mode", "too much bandwidth lost", "fault of the external laser",
}

// String returns the reason in words.
func (r DownReason) String() string { return nameOf(r, "DownReason", downReasons) }

// MarshalText returns the same text as [DownReason.String].
func (r DownReason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }
