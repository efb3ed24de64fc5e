package ibmad

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/cnumber"
)

// MaxHops is the length of the longest directed route.
const MaxHops = 63

// ErrRouteTooLong means that a directed route has more than [MaxHops] hops.
var ErrRouteTooLong = errors.New("a directed route has at most 63 hops")

// Route is a directed route: the port by which an SMP leaves each node on its
// way (IBA 14.2.2). It needs no LIDs and no subnet manager. The zero Route
// leads to the local port. Routes are comparable.
type Route struct{ ports string }

// NewRoute returns the route through the given ports, the local one first.
func NewRoute(ports ...PortNum) Route {
	var r Route
	for _, port := range ports {
		r = r.Append(port)
	}
	return r
}

// ParseRoute reads a route as the diagnostic tools write it: "0,1,7" leaves by the
// local port 1 and then by port 7, and "0" is the local port. As in those tools, a
// trailing comma is allowed.
func ParseRoute(s string) (Route, error) {
	hops := strings.Split(strings.TrimSuffix(s, ","), ",")
	if len(hops) > 1+MaxHops {
		return Route{}, ErrRouteTooLong
	}
	var r Route
	for i, hop := range hops {
		port, err := cnumber.ParsePadded(strings.TrimSpace(hop), 8)
		if err != nil || (port == 0) != (i == 0) || port > uint64(MaxPortNum) {
			return Route{}, fmt.Errorf("%q is not a directed route: want 0 and then port numbers, as in 0,1,7", s)
		}
		if i > 0 {
			r = r.Append(PortNum(port))
		}
	}
	return r, nil
}

// Len returns the number of hops.
func (r Route) Len() int { return len(r.ports) }

// Port returns the port by which hop i leaves; the first hop is 0.
func (r Route) Port(i int) PortNum { return PortNum(r.ports[i]) }

// Append returns the route that goes one hop further, through port.
func (r Route) Append(port PortNum) Route { return Route{r.ports + string([]byte{byte(port)})} }

// Prefix returns the first n hops of r.
func (r Route) Prefix(n int) Route { return Route{r.ports[:n]} }

// String returns the form that [ParseRoute] reads.
func (r Route) String() string {
	text := []byte{'0'}
	for i := range r.Len() {
		text = strconv.AppendUint(append(text, ','), uint64(r.Port(i)), 10)
	}
	return string(text)
}

// MarshalText returns the same text as [Route.String].
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what [ParseRoute] reads.
func (r *Route) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRoute(string(text))
	return err
}

// Where a directed-route SMP keeps its route (IBA 14.2.1.2).
const (
	hopCountOffset = 7
	drLIDsOffset   = 32  // DrSLID and DrDLID
	firstHopOffset = 129 // entry 0 of the initial path is not used
)

// RouteOf returns the route of a directed-route SMP. It reports false for any
// other MAD, and for one that is damaged.
func RouteOf(mad []byte) (Route, bool) {
	if len(mad) < Size || Class(mad[1]) != ClassDirectedSMP || mad[hopCountOffset] > MaxHops {
		return Route{}, false
	}
	return Route{string(mad[firstHopOffset:][:mad[hopCountOffset]])}, true
}

// put writes r into an SMP, as a route that is directed from end to end.
func (r Route) put(mad *[Size]byte) error {
	if r.Len() > MaxHops {
		return ErrRouteTooLong
	}
	mad[hopCountOffset] = byte(r.Len())
	copy(mad[drLIDsOffset:], "\xff\xff\xff\xff")
	copy(mad[firstHopOffset:], r.ports)
	return nil
}
