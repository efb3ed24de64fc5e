//go:build !linux

package sim

import (
	"errors"
	"fmt"
)

func (*Subnet) listen(string) (stop func() error, err error) {
	return nil, fmt.Errorf("%w: ibsim's sockets exist only on Linux", errors.ErrUnsupported)
}
