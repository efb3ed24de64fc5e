package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/qos"
)

// PathFlags adds --service-id, --qos-class and --pkey, which fill in a query for a path.
func PathFlags(flags *pflag.FlagSet) *qos.Query {
	q := new(qos.Query)
	number := func(name string, bits int, usage string, set func(uint64) error) {
		flags.Func(name, usage, func(text string) error {
			n, err := cnumber.ParsePadded(text, bits)
			if err != nil {
				return fmt.Errorf("%w: want a number up to %#x, in decimal or with 0x", err, uint64(1)<<bits-1)
			}
			return set(n)
		})
	}
	number("service-id", 64, "ask for the path of this service `ID`, such as Lustre's 0x10603db", func(n uint64) error {
		q.ServiceID = &n
		return nil
	})
	number("qos-class", 12, "ask for the path of this QoS `CLASS`", func(n uint64) error {
		q.QoSClass = new(uint16(n))
		return nil
	})
	number("pkey", 16, "ask for a path in the partition with this `KEY`, such as 0x8010", func(n uint64) error {
		if q.PKey = ibmad.PKey(n); q.PKey.Partition() == 0 {
			return errors.New("no partition has this key")
		}
		return nil
	})
	return q
}
