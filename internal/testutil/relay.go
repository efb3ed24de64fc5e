package testutil

import (
	"sync"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
	"github.com/ibkit/ibkit/smp"
)

// DeviceTime is how long the benchmarks assume that a device takes for one MAD.
// It is an assumption, and was not measured on hardware.
const DeviceTime = 200 * time.Microsecond

// Relay stands between clients and ibsim, which answers at once. It makes each
// device take a fixed time for a MAD, one at a time, and it counts the traffic.
type Relay struct {
	Fabric

	mu       sync.Mutex
	delay    time.Duration
	subnet   *smp.Subnet
	free     map[*smp.Node]time.Time // when each device has worked off its queue
	inFlight simsock.InFlight
	traffic  Traffic
}

// Traffic is what went through a [Relay].
type Traffic struct {
	MADs, Sets int
	// PeakInFlight is the most requests that were in flight to one LID or one
	// directed route. The SA's are not counted.
	PeakInFlight int
}

// request is a MAD that the relay has passed on.
type request struct {
	to  *simsock.Address
	due time.Time
}

// Traffic returns the counts since the last call.
func (r *Relay) Traffic() Traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	traffic := r.traffic
	r.traffic = Traffic{}
	return traffic
}

// admit puts a request into its device's queue. The caller holds the mutex.
func (r *Relay) admit(packet *simsock.Packet, header *ibmad.Header, now time.Time) request {
	to := &simsock.Address{LID: packet.To().LID, SA: header.Class == ibmad.ClassSA}
	port := r.subnet.PortByLID(to.LID)
	if route, ok := ibmad.RouteOf(packet.MAD()); ok {
		to.Route, port = route, r.subnet.Origin
		for i := 0; i < route.Len() && port != nil; i++ {
			if port = port.Node.Port(route.Port(i)); port != nil {
				port = port.Peer
			}
		}
	}
	due := now.Add(r.delay)
	if port != nil {
		if free := r.free[port.Node]; free.After(now) {
			due = free.Add(r.delay)
		}
		r.free[port.Node] = due
	}
	r.traffic.MADs++
	if header.Method == ibmad.MethodSet {
		r.traffic.Sets++
	}
	inFlight := r.inFlight.Add(to, +1)
	if !to.SA {
		r.traffic.PeakInFlight = max(r.traffic.PeakInFlight, inFlight)
	}
	return request{to, due}
}
