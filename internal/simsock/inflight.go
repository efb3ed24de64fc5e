package simsock

import "github.com/ibkit/ibkit/ibmad"

// Address is where a client's limit on requests in flight applies.
type Address struct {
	Route ibmad.Route
	LID   ibmad.LID
	SA    bool
}

// InFlight counts the requests whose replies have yet to reach their sender.
type InFlight map[Address]int

// Add changes the number for an address, unless that is nil, and returns it.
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
