package ibmad

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/cnumber"
)

// LID is a local identifier: the address of a port within its subnet (IBA 4.1.3).
type LID uint16

const (
	// MaxUnicastLID is the highest LID that a port can have.
	MaxUnicastLID LID = 0xbfff
	// PermissiveLID is accepted by any port. Directed-route SMPs are sent to it.
	PermissiveLID LID = 0xffff
)

// ParseLID reads a LID in decimal, or in hexadecimal after 0x.
func ParseLID(s string) (LID, error) {
	n, err := cnumber.ParsePadded(s, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a LID: want a number from 0 to 65535", s)
	}
	return LID(n), nil
}

// IsUnicast reports whether l can be a port's LID. Ports that have none show 0
// or 65535.
func (l LID) IsUnicast() bool { return l != 0 && l <= MaxUnicastLID }

// String returns a multicast LID in hexadecimal, as in 0xc000, and any other in decimal.
func (l LID) String() string {
	if l > MaxUnicastLID && l != PermissiveLID {
		return "0x" + strconv.FormatUint(uint64(l), 16)
	}
	return strconv.Itoa(int(l))
}

// LMC is a LID mask control, 0 to 7: a port answers to 2^LMC consecutive LIDs.
type LMC uint8

// MaxLMC is the highest LMC.
const MaxLMC LMC = 7

// Count returns the number of LIDs that a port with this LMC has.
func (m LMC) Count() int { return 1 << m }

// PortNum is the number of a port on its node. Port 0 is a switch's own
// management port; cables go into ports 1 to [MaxPortNum].
type PortNum uint8

// MaxPortNum is the highest port number.
const MaxPortNum PortNum = 254

// GUID is the globally unique identifier of a node, a port or a system (IBA 4.1.1).
type GUID uint64

// ParseGUID reads a GUID in hexadecimal: with or without 0x and leading zeros,
// or in four groups with colons, as sysfs has it.
func ParseGUID(s string) (GUID, error) {
	digits := strings.TrimPrefix(strings.ToLower(s), "0x")
	if len(digits) == 19 && digits[4] == ':' && digits[9] == ':' && digits[14] == ':' {
		digits = digits[:4] + digits[5:9] + digits[10:14] + digits[15:]
	}
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a GUID: want up to 16 hexadecimal digits", s)
	}
	return GUID(n), nil
}

// String returns 0x and 16 hexadecimal digits.
func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// MarshalText returns the same text as [GUID.String].
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads what [ParseGUID] reads.
func (g *GUID) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGUID(string(text))
	return err
}

// SubnetPrefix is the upper half of the GIDs of a subnet.
type SubnetPrefix uint64

// DefaultSubnetPrefix is fe80::/64, the prefix of a subnet that was given no other.
const DefaultSubnetPrefix SubnetPrefix = 0xfe80 << 48

// String returns 0x and 16 hexadecimal digits.
func (p SubnetPrefix) String() string { return GUID(p).String() }

// MarshalText returns the same text as [SubnetPrefix.String].
func (p SubnetPrefix) MarshalText() ([]byte, error) { return GUID(p).MarshalText() }

// UnmarshalText reads a prefix that is written as a GUID is.
func (p *SubnetPrefix) UnmarshalText(text []byte) error { return (*GUID)(p).UnmarshalText(text) }

// GID is a global identifier: a subnet prefix and a port GUID (IBA 4.1.1).
type GID [16]byte

// NewGID joins a prefix and a port GUID.
func NewGID(prefix SubnetPrefix, port GUID) GID {
	var g GID
	binary.BigEndian.PutUint64(g[:8], uint64(prefix))
	binary.BigEndian.PutUint64(g[8:], uint64(port))
	return g
}

// ParseGID reads a GID in the notation of IPv6 addresses.
func ParseGID(s string) (GID, error) {
	addr, err := netip.ParseAddr(s)
	if err != nil || !addr.Is6() || addr.Zone() != "" {
		return GID{}, fmt.Errorf("%q is not a GID: want the form fe80::2:c903:0:61", s)
	}
	return addr.As16(), nil
}

// Prefix returns the upper half of g.
func (g GID) Prefix() SubnetPrefix { return SubnetPrefix(binary.BigEndian.Uint64(g[:8])) }

// GUID returns the lower half of g.
func (g GID) GUID() GUID { return GUID(binary.BigEndian.Uint64(g[8:])) }

// IsZero reports whether g is all zeros, which stands for no GID.
func (g GID) IsZero() bool { return g == GID{} }

// String returns g in the notation of IPv6 addresses.
func (g GID) String() string { return netip.AddrFrom16(g).String() }

// MarshalText returns the same text as [GID.String].
func (g GID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads what [ParseGID] reads.
func (g *GID) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGID(string(text))
	return err
}
