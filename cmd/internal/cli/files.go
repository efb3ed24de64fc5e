package cli

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
)

var stdinTaken atomic.Bool

// Read opens a file, or the standard input for "-", and hands it to a reader:
//
//	subnet, err := cli.Read(name, cli.ReadTopology)
func Read[T any](name string, read func(io.Reader) (T, error)) (T, error) {
	var none T
	if name == "-" {
		if stdinTaken.Swap(true) {
			return none, errors.New(`only one file can be "-", the standard input`)
		}
		return read(os.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return none, err
	}
	defer file.Close()
	return read(file)
}
