package cli

import (
	"sync"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
)

// saKeyFlags adds --sa-key and --sa-key-file. The function that it returns gives
// the key, or zero, and reads the file only once.
func saKeyFlags() func() (ibmad.Key, error) {
	text := pflag.String("sa-key", "", "the `KEY` that makes the SA trust us")
	file := pflag.String("sa-key-file", "", "take that key from a `FILE`: ibdiag.conf, opensm.conf, or one with only the key")
	return sync.OnceValues(func() (ibmad.Key, error) {
		switch {
		case *text != "" && *file != "":
			return 0, Usagef("give --sa-key or --sa-key-file, not both")
		case *file != "":
			return Read(*file, dump.ReadSAKey)
		case *text == "":
			return 0, nil
		}
		key, err := ibmad.ParseKey(*text)
		if err != nil {
			return 0, Usagef("--sa-key: %w", err)
		}
		return key, nil
	})
}
