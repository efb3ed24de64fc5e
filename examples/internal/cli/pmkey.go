package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// PMKeys holds the flags of a program that reads counters.
type PMKeys struct{ key, file string }

// PMKeyFlags adds --pm-key and --pm-key-file.
func PMKeyFlags() *PMKeys {
	k := new(PMKeys)
	pflag.StringVar(&k.key, "pm-key", "", "the `PM_KEY` that guards the counters")
	pflag.StringVar(&k.file, "pm-key-file", "", "the subnet manager's guid2pmkey `FILE`")
	return k
}

// Read returns the keys, for pma.Keyed.
func (k *PMKeys) Read() (keys smp.Keys, err error) {
	if k.file != "" {
		if keys.ByPort, err = Read(k.file, dump.ReadMKeys); err != nil {
			return keys, err
		}
		if len(keys.ByPort) == 0 {
			return keys, fmt.Errorf("%s: it holds no keys", k.file)
		}
	}
	if k.key != "" {
		if keys.Default, err = ibmad.ParseKey(k.key); err != nil {
			return keys, Usagef("--pm-key: %w", err)
		}
	}
	return keys, nil
}
