package simsock

import "github.com/ibkit/ibkit/ibmad"

// Address identifies one agent, for the limit on requests in flight to it.
type Address struct {
	Route ibmad.Route
	LID   ibmad.LID
	SA    bool
}

// InFlight counts the requests whose replies have yet to reach their sender.
type InFlight map[Address]int

// Add adds change to the count of an address, and returns the new count. It ignores a nil address.
func (f InFlight) Add(a *Address, change int) int {
	if a == nil {
		return 0
	}
	f[*a] += change
	if f[*a] == 0 {
		delete(f, *a)
	}
	return f[*a]
}
