package ibmad

import "time"

// Transport moves MADs through one local port. It knows nothing of matching or
// retries, which are the [Client]'s.
type Transport interface {
	// Send sends a request. It may be called from many goroutines at once, and
	// does not keep p.Data.
	Send(p Packet) error

	// Receive waits for the next packet. One goroutine calls it, and the
	// packet's Data is good until that goroutine's next call. An error is final:
	// after Close it matches [ErrClosed].
	Receive() (Packet, error)

	// LocalPort describes the port as it is now, without sending anything.
	LocalPort() (LocalPort, error)

	// Close releases the port and ends a waiting Receive.
	Close() error
}

// Packet is a MAD and the far end of its journey.
type Packet struct {
	// Peer is where the MAD goes to, or where it came from.
	Peer Endpoint

	// Data is the MAD from its header on: [Size] bytes, except that a reply in a
	// class with RMPP has its headers once and then all its data.
	Data []byte

	// Timeout is how long the sender waits for a reply. A transport may drop a
	// reply that takes longer.
	Timeout time.Duration

	// Lost marks a received packet that is no reply, but the transport's word
	// that none will come. Data holds at least the request's header.
	Lost bool
}

// QP is the number of a queue pair.
type QP uint32

// The two management queue pairs.
const (
	QP0 QP = 0 // for SMPs
	QP1 QP = 1 // for every other class
)

// Endpoint is the address of a management agent. In a [Request], the LID and
// the SL are enough: the client fills in the queue pair and Q_Key of the class.
type Endpoint struct {
	LID  LID
	SL   SL
	QP   QP
	QKey QKey
	PKey PKey // zero for the default partition
	GID  GID  // if not zero, the packet has a global route header
}

// LocalPort is the state of the port that a [Transport] sends through.
type LocalPort struct {
	Num   PortNum // 0 on a switch
	GID   GID     // the subnet prefix and the port's GUID
	LID   LID     // zero until a subnet manager has set the port up
	LMC   LMC
	SMLID LID  // where the subnet manager and the SA are
	SMSL  SL   // the SL on which to reach them
	PKey  PKey // the port's key to the default partition
}
