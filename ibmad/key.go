package ibmad

import (
	"errors"
	"fmt"
	"io"

	"github.com/ibkit/ibkit/internal/cnumber"
)

// PKey is a partition key (IBA 10.9). Its top bit marks a full member.
type PKey uint16

// DefaultPKey is full membership of the default partition.
const DefaultPKey PKey = 0xffff

// Partition returns the key without its membership bit.
func (k PKey) Partition() PKey { return k & 0x7fff }

// IsFullMember reports whether the membership bit is set.
func (k PKey) IsFullMember() bool { return k&0x8000 != 0 }

// String returns 0x and four hexadecimal digits.
func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// QKey is the key that a datagram queue pair asks of its senders (IBA 10.2.5).
type QKey uint32

// GSIQKey is the well-known Q_Key of queue pair 1.
const GSIQKey QKey = 0x80010000

// Key is a secret management key: an M_Key or an SM_Key. To keep it out of logs
// and JSON, it prints and marshals as "hidden" unless it is zero. Convert it to
// uint64 for the value.
type Key uint64

// ParseKey reads a key in decimal, or in hexadecimal after 0x. The error does
// not repeat the text.
func ParseKey(s string) (Key, error) {
	n, err := cnumber.ParsePadded(s, 64)
	if err != nil {
		return 0, errors.New("a key is a 64-bit number, in decimal or after 0x")
	}
	return Key(n), nil
}

// String returns "0" or "hidden".
func (k Key) String() string {
	if k == 0 {
		return "0"
	}
	return "hidden"
}

// Format writes the same text as [Key.String], whatever the verb.
func (k Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, k.String()) }

// MarshalText returns the same text as [Key.String].
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }
