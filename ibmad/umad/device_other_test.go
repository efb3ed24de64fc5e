//go:build !linux

package umad

import (
	"errors"
	"testing"
)

func TestUnsupported(t *testing.T) {
	if _, err := Open("", 0); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Open: %v", err)
	}
	if _, err := Ports(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Ports: %v", err)
	}
}
