package ibmad

import "time"

// Transport moves MADs through one local port. It knows nothing of matching or
// retries, which are the [Client]'s.
type Transport interface {
	// Send sends a request. It may be called from many goroutines at once, and
	// does not keep p.Data. It should not wait for the reply: a [Client] sends one
	// request after another.
	Send(p Packet) error

	// Receive waits for the next packet. One goroutine calls it, and the packet's
	// Data is valid until that goroutine's next call. An error is final: after
	// Close it matches [ErrClosed].
	Receive() (Packet, error)

	// LocalPort describes the port as it is now, without sending anything.
	LocalPort() (LocalPort, error)

	// Close releases the port and ends a waiting Receive.
	Close() error
}

// BatchSender is a [Transport] that sends a batch of requests more cheaply than
// one request at a time. A [Client] then uses SendBatch, and never Send.
type BatchSender interface {
	Transport

	// SendBatch sends requests in their order, and does not keep them. It calls
	// refused for each that fails, with what Send would return, and goes on.
	SendBatch(packets []Packet, refused func(p Packet, err error))

	// Is reports whether t is this same transport. It returns false for a type that
	// embeds the transport. Such a wrapper gets no batches, so that its own Send
	// sees every request.
	Is(t Transport) bool
}

// Responder is a [Transport] that can also receive requests and answer them.
// [Client.Listen] needs one.
type Responder interface {
	Transport

	// Claim makes Receive give the requests of this kind too, and returns the
	// queue pair at which they arrive. A kind has one owner on a port: if it is
	// taken, the error matches [ErrClaimed].
	Claim(kind RequestKind) (QP, error)

	// Release ends a claim. Close ends them all.
	Release(kind RequestKind) error

	// Respond sends the response to a request of a claimed kind. It does not keep
	// p.Data, and no reply comes.
	Respond(p Packet) error
}

// Packet is a MAD and the address of the other end.
type Packet struct {
	// Peer is where the MAD goes to, or where it came from.
	Peer Endpoint

	// Data is the MAD from its header on: [Size] bytes, except that a reply in a
	// class with RMPP has its headers once and then all its data.
	Data []byte

	// Timeout is how long the sender still accepts a reply. It covers the
	// request's later attempts too. A transport may drop a reply that takes
	// longer, and never sends a packet again by itself.
	Timeout time.Duration

	// Lost marks a received packet that is not a reply, but the transport's report
	// that no reply will come. Data holds at least the request's header.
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
