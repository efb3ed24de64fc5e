package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ClassKeys holds the two flags for the keys of one management class: one key for
// all ports, and the subnet manager's file with a key for each.
type ClassKeys struct{ flag, key, file string }

// VendorKeyFlags adds --vs-key and --vs-key-file, for mlx.WithKeys.
func VendorKeyFlags() *ClassKeys {
	return classKeyFlags("vs-key", "the `VS_KEY` that guards NVIDIA's attributes", "guid2vskey")
}

func classKeyFlags(flag, usage, fileName string) *ClassKeys {
	k := &ClassKeys{flag: flag}
	pflag.StringVar(&k.key, flag, "", usage)
	pflag.StringVar(&k.file, flag+"-file", "", "the subnet manager's "+fileName+" `FILE`")
	return k
}

// Read returns the keys.
func (k *ClassKeys) Read() (keys smp.Keys, err error) {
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
			return keys, Usagef("--%s: %w", k.flag, err)
		}
	}
	return keys, nil
}
