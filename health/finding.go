package health

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Kind says what a [Finding] is about, and names the [Check] that makes it.
type Kind string

// The kinds of the built-in checks.
const (
	Unanswered     Kind = "unanswered"
	DuplicateGUID  Kind = "duplicate-guid"
	DuplicateLID   Kind = "duplicate-lid"
	DuplicateName  Kind = "duplicate-name"
	SubnetManager  Kind = "subnet-manager"
	InactiveLink   Kind = "inactive-link"
	DownLink       Kind = "down-link"
	SlowLink       Kind = "slow-link"
	Unreachable    Kind = "unreachable"
	ForwardingLoop Kind = "forwarding-loop"
	CreditLoop     Kind = "credit-loop"
	Balance        Kind = "balance"
	Multicast      Kind = "multicast"
	Partition      Kind = "partition"
	Cabling        Kind = "cabling"
	BitErrors      Kind = "bit-errors"
	Light          Kind = "light"
	Counter        Kind = "counter"
	Temperature    Kind = "temperature"
	Firmware       Kind = "firmware"
	MissingLink    Kind = "missing-link"
	MissingAdapter Kind = "missing-adapter"
	Rail           Kind = "rail"
	Fan            Kind = "fan"
	Congestion     Kind = "congestion"
	QoS            Kind = "qos"
)

// Severity says how bad a [Finding] is. Worse is greater.
type Severity uint8

// The severities.
const (
	Note    Severity = iota // worth knowing, and no fault
	Warning                 // costs speed, or will become a fault
	Error                   // loses traffic, or can stop the fabric
)

// String returns "note", "warning" or "error".
func (s Severity) String() string { return [...]string{"note", "warning", "error"}[min(s, Error)] }

// MarshalText returns the same text as [Severity.String].
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what [Severity.String] returns.
func (s *Severity) UnmarshalText(text []byte) error {
	for *s = Note; *s <= Error; *s++ {
		if strings.EqualFold(string(text), s.String()) {
			return nil
		}
	}
	*s = Note
	return fmt.Errorf("%.32q is not a severity: want error, warning or note", text)
}

// Finding is one cause of trouble: where it is, what it is, and what to do.
type Finding struct {
	Kind     Kind
	Severity Severity

	// Node is nil for a finding about the whole subnet. With a Port it may be left out.
	Node *smp.Node
	// Port is nil for a finding about a node as a whole. For a cable it is the end
	// that shows the fault.
	Port *smp.Port
	// Others has the further ports that the same cause shows at.
	Others []*smp.Port

	Message, Advice string
	// Figures has each number that the message gives.
	Figures Figures

	// Accepted is the severity that [Report.Accept] has lowered to a note, or else Note.
	Accepted Severity
	// Worse is true if the finding was accepted, and has grown worse since.
	Worse bool
}

// ports returns Port, if there is one, and the Others.
func (f Finding) ports() []*smp.Port {
	if f.Port == nil {
		return f.Others
	}
	return append([]*smp.Port{f.Port}, f.Others...)
}

// Figures is the numbers of a [Finding], by names such as "lost_percent". Each must be finite.
type Figures map[string]float64

// Where returns the name of the node, of the port or of the cable.
func (f Finding) Where() string {
	switch {
	case f.Port != nil && f.Port.Peer != nil && len(f.Others) == 0 && f.Kind != SubnetManager:
		return smp.Cable{A: f.Port, B: f.Port.Peer}.String()
	case f.Port != nil:
		return f.Port.String()
	case f.Node != nil:
		return f.Node.String()
	}
	return "subnet"
}

// Remark returns what [Report.Accept] has made of the finding, or "".
func (f Finding) Remark() string {
	switch {
	case f.Accepted > Note:
		return "accepted " + f.Accepted.String()
	case f.Worse:
		return "worse than accepted"
	}
	return ""
}

// String returns the finding on one line, without the advice.
func (f Finding) String() string {
	return fmt.Sprintf("%v %s: %s: %s", f.Severity, f.Kind, f.Where(), f.Message)
}

// MarshalJSON returns kind, severity, message and advice, and where there are any the
// node's guid and name, the port's number, its peer, the others, the figures,
// and accepted or worse.
func (f Finding) MarshalJSON() ([]byte, error) {
	out := struct {
		Kind     Kind          `json:"kind"`
		Severity Severity      `json:"severity"`
		GUID     ibmad.GUID    `json:"guid,omitzero"`
		Node     string        `json:"node,omitempty"`
		Port     ibmad.PortNum `json:"port,omitzero"`
		Peer     *smp.Port     `json:"peer,omitempty"`
		Others   []*smp.Port   `json:"others,omitempty"`
		Message  string        `json:"message"`
		Advice   string        `json:"advice"`
		Figures  Figures       `json:"figures,omitempty"`
		Accepted Severity      `json:"accepted,omitzero"`
		Worse    bool          `json:"worse,omitzero"`
	}{
		Kind: f.Kind, Severity: f.Severity, Others: f.Others, Message: f.Message, Advice: f.Advice, Figures: f.Figures,
		Accepted: f.Accepted, Worse: f.Worse,
	}
	if f.Node != nil {
		out.GUID, out.Node = f.Node.GUID, f.Node.Name()
	}
	if f.Port != nil {
		out.Port, out.Peer = f.Port.Num, f.Port.Peer
	}
	return json.Marshal(out)
}
