package lft

import (
	"math/bits"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

const blockSize = smp.LIDsPerLFTBlock

// block is the part of a table that one MAD carries.
type block [blockSize]ibmad.PortNum

func blocksFor(entries int) int { return (entries + blockSize - 1) / blockSize }

// block returns one block of the table, with no route past the table's end.
func (t Table) block(number int) (b block) {
	if (number+1)*blockSize <= len(t) {
		return block(t[number*blockSize:])
	}
	for i := copy(b[:], t[min(len(t), number*blockSize):]); i < blockSize; i++ {
		b[i] = smp.NoRoute
	}
	return b
}

// sameRoutes reports whether two tables route each LID alike, however long they are.
func (t Table) sameRoutes(other Table) bool {
	return diffTable(nil, t, other, func(Difference) bool { return false })
}

// differences returns a bit for each entry in which two blocks differ.
func (b block) differences(other block) (entries uint64) {
	if b == other {
		return 0
	}
	for i := range b {
		entries |= uint64(min(b[i]^other[i], 1)) << i
	}
	return entries
}

// take copies some entries, a bit for each, from another block.
func (b *block) take(from block, entries uint64) {
	for ; entries != 0; entries &= entries - 1 {
		i := bits.TrailingZeros64(entries)
		b[i] = from[i]
	}
}
