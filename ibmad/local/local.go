// Package local opens the port that the C tools would use: one of a running ibsim
// if $IBSIM_SOCKNAME is set, and otherwise one of this host. A program that starts
// with [Open] runs on both, unchanged.
package local

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/ibmad/umad"
)

// Open opens a port for [ibmad.NewClient]. An empty device means any, and num 0 any
// port, as for [umad.Open]. On ibsim the only device is "ibsim0", and to name
// another is an error.
func Open(device string, num ibmad.PortNum) (ibmad.Transport, error) {
	return Opener(device, num)()
}

// OpenEvenDown is [Open] that also takes a port that is down, in order to enable it: see
// [umad.WithDownPorts].
func OpenEvenDown(device string, num ibmad.PortNum) (ibmad.Transport, error) {
	return opener(device, num, umad.WithDownPorts())()
}

// Opener returns a function that does what [Open] does, and afterwards opens the
// same port again, by its GUID. After an adapter's reset, the first active port may
// be on another subnet, and a name may be another device's. The function is not safe
// for concurrent use.
func Opener(device string, num ibmad.PortNum) func() (ibmad.Transport, error) {
	return opener(device, num)
}

func opener(device string, num ibmad.PortNum, options ...umad.Option) func() (ibmad.Transport, error) {
	var guid ibmad.GUID
	return func() (ibmad.Transport, error) {
		if os.Getenv("IBSIM_SOCKNAME") != "" {
			if device != "" && device != "ibsim0" || num > 1 {
				return nil, errors.New("IBSIM_SOCKNAME selects ibsim, and a device or port number a real port: unset one of them")
			}
			return ibsim.Dial("", "")
		}
		if guid != 0 {
			ports, err := umad.Ports()
			if err != nil {
				return nil, err
			}
			i := slices.IndexFunc(ports, func(p umad.Info) bool { return p.GID.GUID() == guid })
			if i < 0 {
				return nil, fmt.Errorf("%w with GUID %v any more", umad.ErrNoPort, guid)
			}
			device, num = ports[i].Device, ports[i].Num
		}
		port, err := umad.Open(device, num, options...)
		if err != nil {
			return nil, err
		}
		if state, err := port.LocalPort(); err == nil {
			guid = state.GID.GUID()
		}
		return port, nil
	}
}
