//go:build !linux

package ibsim

import (
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

func dial(_, _ string) (ibmad.Transport, error) {
	return nil, fmt.Errorf("ibsim runs on Linux only: %w", errors.ErrUnsupported)
}
