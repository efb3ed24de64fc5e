package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ClassKeys holds the two flags for the keys of one management class: one key for
// all ports, and a file.
type ClassKeys struct {
	flag, key, file string
	readFile        func(name string) (smp.Keys, error)
}

// PMKeyFlags adds --pm-key and --pm-key-file, for pma.Keyed.
func PMKeyFlags(flags *pflag.FlagSet) *ClassKeys {
	return keyFlags(flags, "pm-key", "", "the `PM_KEY` that guards the counters",
		"pm-key-file", "the subnet manager's guid2pmkey `FILE`", readPortKeys)
}

// VendorKeyFlags adds --vs-key and --vs-key-file, for mlx.WithKeys.
func VendorKeyFlags(flags *pflag.FlagSet) *ClassKeys {
	return keyFlags(flags, "vs-key", "", "the `VS_KEY` that guards NVIDIA's attributes",
		"vs-key-file", "the subnet manager's guid2vskey `FILE`", readPortKeys)
}

func keyFlags(
	flags *pflag.FlagSet, flag, short, usage, fileFlag, fileUsage string, readFile func(string) (smp.Keys, error),
) *ClassKeys {
	k := &ClassKeys{flag: "--" + flag, readFile: readFile}
	if short != "" {
		k.flag = "-" + short
	}
	flags.StringVarP(&k.key, flag, short, "", usage)
	flags.StringVar(&k.file, fileFlag, "", fileUsage)
	return k
}

// Read returns the keys.
func (k *ClassKeys) Read() (keys smp.Keys, err error) {
	if k.file != "" {
		keys, err = k.readFile(k.file)
	}
	if k.key == "" || err != nil {
		return keys, err
	}
	keys.Default, err = ibmad.ParseKey(k.key)
	if err != nil {
		return keys, Usagef("%s: %w", k.flag, err)
	}
	return keys, nil
}

func readPortKeys(name string) (smp.Keys, error) {
	byPort, err := Read(name, dump.ReadMKeys)
	if err == nil && len(byPort) == 0 {
		err = fmt.Errorf("%s: it holds no keys", name)
	}
	return smp.Keys{ByPort: byPort}, err
}

func saKeyFlags(flags *pflag.FlagSet) (k *ClassKeys) {
	return keyFlags(flags, "sa-key", "", "the `KEY` that makes the SA trust us",
		"sa-key-file", "take that key from a `FILE`: ibdiag.conf, opensm.conf, or one with only the key",
		func(name string) (smp.Keys, error) {
			if k.key != "" {
				return smp.Keys{}, Usagef("give --sa-key or --sa-key-file, not both")
			}
			key, err := Read(name, dump.ReadSAKey)
			return smp.Keys{Default: key}, err
		})
}
