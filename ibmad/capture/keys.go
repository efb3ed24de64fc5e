package capture

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
)

// Classes that ibkit has no package for, but that carry a key.
const (
	classBaseboard  ibmad.Class = 0x05
	classCongestion ibmad.Class = 0x21
	// NVIDIA's register access, vendor, aggregation and node-to-node classes.
	classFirstNVIDIA ibmad.Class = 0x09
	classLastNVIDIA  ibmad.Class = 0x0c
)

// span is a range of bytes.
type span struct{ from, to int }

// blank zeroes as much of the span as b holds.
func (s span) blank(b []byte) { clear(b[min(s.from, len(b)):min(s.to, len(b))]) }

// blankKeys zeroes every key in a MAD, which may be cut short or have many
// records. It goes by position, so that even a MAD that does not decode leaks
// no key.
func blankKeys(mad []byte) {
	if len(mad) < ibmad.HeaderSize {
		return
	}
	class, attribute := ibmad.Class(mad[1]), ibmad.AttributeID(binary.BigEndian.Uint16(mad[16:]))
	headerKey(class).blank(mad)
	if len(mad) <= class.DataOffset() {
		return
	}
	data := mad[class.DataOffset():]
	key, size := attributeKey(class, attribute, data)
	if size == 0 {
		key.blank(data)
		return
	}
	// The SA's AttributeOffset. A request leaves it at zero.
	if stride := 8 * int(binary.BigEndian.Uint16(mad[44:])); stride >= key.to {
		size = stride
	}
	for at := 0; at < len(data); at += size {
		key.blank(data[at:])
	}
}

// headerKey returns where the MADs of a class have its key.
func headerKey(class ibmad.Class) span {
	switch {
	case class == ibmad.ClassSA:
		return span{36, 44}
	case class.IsSMP(), class == ibmad.ClassPMA, class == classBaseboard, class == classCongestion,
		class >= classFirstNVIDIA && class <= classLastNVIDIA:
		return span{24, 32}
	}
	return span{}
}

// attributeKey returns where an attribute holds a key and, for a record of the
// SA, how far apart such records usually stand.
func attributeKey(class ibmad.Class, attribute ibmad.AttributeID, data []byte) (key span, size int) {
	const (
		notice            = 0x0002
		portInfo          = 0x0015
		smInfo            = 0x0020
		portInfoRecord    = 0x0012
		smInfoRecord      = 0x0018
		serviceRecord     = 0x0031
		associationRecord = 0x003b
		bKeyInfo          = 0x0010
		congestionKeyInfo = 0x0012
	)
	smp, sa := class.IsSMP(), class == ibmad.ClassSA
	switch {
	case smp && attribute == portInfo,
		class == classBaseboard && attribute == bKeyInfo,
		class == classCongestion && attribute == congestionKeyInfo:
		return span{0, 8}, 0
	case smp && attribute == smInfo:
		return span{8, 16}, 0
	case attribute == notice && len(data) >= 6:
		return triedKey(class, binary.BigEndian.Uint16(data[4:])), 0
	case sa && attribute == portInfoRecord:
		return span{4, 12}, 72
	case sa && attribute == smInfoRecord:
		return span{12, 20}, 32
	case sa && attribute == serviceRecord:
		return span{32, 48}, 176
	case sa && attribute == associationRecord:
		return span{0, 16}, 80
	}
	return span{}, 0
}

// triedKey returns where the notice of a violation shows the key that was tried.
func triedKey(class ibmad.Class, trap uint16) span {
	const badMKey, badBKey, badCCKey = 256, 259, 0
	switch {
	case (class.IsSMP() || class == ibmad.ClassSA) && trap == badMKey, class == classBaseboard && trap == badBKey:
		return span{24, 32}
	case class == classCongestion && trap == badCCKey:
		return span{26, 34}
	}
	return span{}
}
