package cli

import (
	"io"

	"github.com/ibkit/ibkit/internal/wholefile"
)

// Create is [wholefile.Create].
func Create(name string, write func(io.Writer) error) error { return wholefile.Create(name, write) }

// Replace is [wholefile.Replace].
func Replace(name string, write func(io.Writer) error) error { return wholefile.Replace(name, write) }
