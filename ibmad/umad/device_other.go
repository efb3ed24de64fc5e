//go:build !linux

package umad

import (
	"errors"
	"fmt"
	"runtime"
)

func thisHost() (*host, error) {
	return nil, fmt.Errorf("%w: InfiniBand ports can be opened on Linux only, not on %s; "+
		"work from files, or on a simulated subnet", errors.ErrUnsupported, runtime.GOOS)
}
