package dump

import (
	"encoding/binary"

	"github.com/ibkit/ibkit/ibmad"
)

// A dump of paths has hundreds of millions of lines, made of few parts:
//
//	0x00CA : 0  : 4   : 6
//	|-head-||---- tail ----|
//
// Every block lists the same LIDs in the same order, so the head of a line follows
// from the LID before it. And a subnet has few combinations of SL, MTU and rate, so
// the tail is nearly always one that came before. The cache keeps both parts as
// 8-byte words, and recognizes a line by comparing four of them, which is several
// times as fast as parsing it. The first line that differs goes to the parser, so
// the cache never decides that something is an error.
type pathLineCache struct {
	heads []cachedHead              // by the LID of the line before
	tails [1 << tailBits]cachedTail // by tailSlot
}

type cachedHead struct {
	text uint64
	lid  ibmad.LID // 0 if no line is known to come here
}

// cachedTail includes the line's ending. Its mask clears the bytes past that.
type cachedTail struct {
	text, mask [3]uint64
	size       int // of the whole line; 0 for an empty slot
	path       Path
}

const (
	headSize = 8
	tailBits = 12
	// Only lines of these sizes are cached.
	shortestCached, longestCached = 17, 32
)

// add keeps a line that was parsed as path, and that came after the line of a LID.
// Every line must be added, with a nil text if its head is not the usual one.
func (c *pathLineCache) add(line []byte, path Path, previous ibmad.LID) {
	c.heads = grown(c.heads, int(path.DLID)+1)
	if len(line) < shortestCached || len(line) > longestCached {
		return
	}
	var text, mask [longestCached]byte
	// The slot depends on the start of the next line too, if this one is short.
	copy(text[:], line)
	copy(text[len(line):], "0x")
	for i := range line {
		mask[i] = 0xff
	}
	tail := &c.tails[tailSlot(&text)]
	for i := range tail.text {
		tail.mask[i] = wordAt(&mask, headSize+8*i)
		tail.text[i] = wordAt(&text, headSize+8*i) & tail.mask[i]
	}
	tail.size, tail.path = len(line), path
	if path.DLID > previous {
		c.heads[previous] = cachedHead{wordAt(&text, 0), path.DLID}
	}
}

// take appends the lines at the start of ahead to paths, which must not be empty,
// for as long as both parts of each are in the cache.
func (c *pathLineCache) take(paths []Path, ahead []byte) (_ []Path, rest []byte) {
	last := paths[len(paths)-1].DLID
	// The inner loop keeps to one size of line, so that the processor can start
	// on the next line before it has looked up the tail of this one.
	for size := 0; len(ahead) >= longestCached; {
		next := c.tails[tailSlot((*[longestCached]byte)(ahead))].size
		if next == size || next == 0 {
			break
		}
		for size = next; len(ahead) >= longestCached; ahead = ahead[size:] {
			line := (*[longestCached]byte)(ahead)
			head, tail := c.heads[last], &c.tails[tailSlot(line)]
			if head.lid == 0 || tail.size != size || wordAt(line, 0) != head.text || !tail.matches(line) {
				break
			}
			paths, last = append(paths, tail.path), head.lid
			paths[len(paths)-1].DLID = last
		}
	}
	return paths, ahead
}

func (t *cachedTail) matches(line *[longestCached]byte) bool {
	return wordAt(line, 8) == t.text[0] &&
		wordAt(line, 16)&t.mask[1] == t.text[1] && wordAt(line, 24)&t.mask[2] == t.text[2]
}

// tailSlot hashes the columns of the SL, the MTU and the rate.
func tailSlot(line *[longestCached]byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return (wordAt(line, 8)*odd + wordAt(line, 14)) * odd >> (64 - tailBits)
}

func wordAt(line *[longestCached]byte, at int) uint64 { return binary.LittleEndian.Uint64(line[at:]) }
