package dump

import (
	"bytes"
	"encoding/binary"
	"io"
	"iter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// ReadPaths reads opensm-path-records.dump, a block at a time, as the file grows
// with the square of the subnet. A block and its Paths are overwritten by the
// next: copy what you keep. An error comes with a nil block, and is the last
// thing yielded; only a loop that runs to the end knows that the file is whole.
func ReadPaths(r io.Reader) iter.Seq2[*PathBlock, error] {
	return func(yield func(*PathBlock, error) bool) {
		p := &pathReader{s: lines.NewScanner(r, lines.PathRecords), after: make([]knownLID, 1)}
		if err := p.read(func(block *PathBlock) bool { return yield(block, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

type pathReader struct {
	s      *lines.Scanner
	header PathBlock // of the block that is being read; its Line is 0 before the first
	paths  []Path
	closed bool      // a blank line has come since the last path
	last   ibmad.LID // of the latest path
	before ibmad.LID // the last LID of the block before

	// Nearly every line is made of two halves that were parsed before, and
	// halves are faster compared than parsed.
	after []knownLID // by the LID of the line before
	tails [1 << tailBits]knownTail
}

// knownLID is the first 8 bytes of a line, such as "0x00CA :".
type knownLID struct {
	text uint64
	lid  ibmad.LID
}

// knownTail is the rest of a line, with its ending.
type knownTail struct {
	text, mask [3]uint64
	size       int // of the whole line; 0 for an empty slot
	path       Path
}

const (
	tailBits = 12
	// Lines of these sizes can be known.
	shortestKnown, longestKnown = 17, 32
)

func (p *pathReader) read(yield func(*PathBlock) bool) error {
	var block PathBlock
	flush := func() bool {
		block = p.header
		block.Paths = p.paths
		return block.Line == 0 || yield(&block)
	}
	for p.s.Scan() {
		var err error
		switch line := bytes.TrimSpace(p.s.Bytes()); {
		case startsWithLID(line):
			err = p.path(line)
		case len(line) == 0:
			p.closed = true
		case line[0] == '#':
		case blockHeaderLike().Match(line):
			if !flush() {
				return nil
			}
			err = p.openBlock(line)
		case p.header.Line != 0 && entryLike().Match(line):
			err = p.damaged(line)
		}
		if err := orCut(p.s, err, blockOpenings...); err != nil {
			return err
		}
	}
	if err := p.checkEnd(); err != nil {
		return err
	}
	flush()
	return nil
}

func (p *pathReader) checkEnd() error {
	switch {
	case p.s.Err() != nil:
		return p.s.Err()
	case p.header.Line == 0:
		return p.s.Missing(lines.PathRecords)
	case !p.closed && (p.before == 0 || p.last < p.before):
		// Editors drop the last blank line, so a block that goes as far as the one before will do.
		return p.s.ErrorAt(p.header.Line, "%w: the block of port %v stops at LID %d, with no blank line after it",
			ErrTruncated, p.header.GUID, p.last)
	}
	return nil
}

func (p *pathReader) openBlock(line []byte) error {
	port, lid, num, ok := parseBlockHeader(line)
	if !ok || num < 0 {
		return p.s.Errorf(`damaged header %s: want a node type, GUID, base LID, "name" and port`, excerpt(line))
	}
	p.header = PathBlock{EndPort: port, LID: lid, Port: ibmad.PortNum(num), File: p.s.Name(), Line: p.s.Line()}
	p.paths, p.closed, p.before, p.last = p.paths[:0], false, p.last, 0
	return nil
}

// path parses a line that starts with a LID.
func (p *pathReader) path(line []byte) error {
	if p.header.Line == 0 {
		return p.s.Errorf("path outside any block: the header before it is missing or damaged")
	}
	c := columns{rest: line}
	path := Path{DLID: c.lid()}
	c.expect(":")
	tailAt := len(line) - len(c.rest)
	if !c.accept("UNREACHABLE") {
		path.SL = ibmad.SL(c.number(10, ibmad.NumSLs-1))
		c.expect(":")
		path.MTU = ibmad.MTU(c.number(10, uint64(ibmad.MTU4096)))
		c.expect(":")
		path.Rate = ibmad.Rate(c.number(10, 63))
		// At the very end of the file, a 2 may be the start of 20 to 29.
		c.failed = c.failed || path.MTU == 0 || path.Rate < 2 || path.Rate == 2 && !p.s.Terminated()
	}
	if c.failed || path.DLID == 0 || !c.atEnd() && !c.accept("#") {
		return p.damaged(line)
	}
	if p.closed && path.DLID <= p.last {
		return p.s.Errorf("the LIDs start again: the header before this line is missing or damaged")
	}
	if len(p.paths) >= maxBlockPaths {
		return p.s.Errorf("the block of port %v has more than %d paths", p.header.GUID, maxBlockPaths)
	}
	if more := int(path.DLID) + 1 - len(p.after); more > 0 {
		p.after = append(p.after, make([]knownLID, more)...)
	}
	if raw := p.s.Raw(); tailAt == 8 && raw[0] == '0' && p.s.Terminated() {
		p.remember(raw, path)
	}
	p.paths, p.last, p.closed = append(p.paths, path), path.DLID, false
	p.skipKnownPaths()
	return nil
}

// maxBlockPaths leaves room for repeated LIDs, which are the caller's to report.
const maxBlockPaths = 1 << 16

func (p *pathReader) damaged(line []byte) error {
	return p.s.Errorf("damaged path %s: want LID : SL : MTU code : rate code, or LID : UNREACHABLE", excerpt(line))
}

func (p *pathReader) remember(raw []byte, path Path) {
	if len(raw) < shortestKnown || len(raw) > longestKnown {
		return
	}
	var text, mask [longestKnown]byte
	// The slot depends on the start of the next line too, if this one is short.
	copy(text[copy(text[:], raw):], "0x")
	tail := &p.tails[tailSlot(&text)]
	for i := range raw {
		mask[i] = 0xff
	}
	for i := range tail.text {
		tail.mask[i] = wordAt(&mask, 8+8*i)
		tail.text[i] = wordAt(&text, 8+8*i) & tail.mask[i]
	}
	tail.size, tail.path = len(raw), path
	if path.DLID > p.last {
		p.after[p.last] = knownLID{wordAt(&text, 0), path.DLID}
	}
}

// skipKnownPaths takes the lines ahead for as long as both halves of each are
// known. It judges nothing: whatever differs is left to path.
func (p *pathReader) skipKnownPaths() {
	ahead, paths, last := p.s.Ahead(), p.paths, p.last
	// The inner loop keeps to one size of line, so that the processor can start
	// on the next line before it has looked up the tail of this one.
	for size := 0; len(ahead) >= longestKnown; {
		next := p.tails[tailSlot((*[longestKnown]byte)(ahead))].size
		if next == size || next == 0 {
			break
		}
		for size = next; len(ahead) >= longestKnown; ahead = ahead[size:] {
			line := (*[longestKnown]byte)(ahead)
			head, tail := p.after[last], &p.tails[tailSlot(line)]
			if head.lid == 0 || tail.size != size || wordAt(line, 0) != head.text || !tail.matches(line) {
				break
			}
			paths, last = append(paths, tail.path), head.lid
			paths[len(paths)-1].DLID = last
		}
	}
	p.s.Skip(len(p.s.Ahead())-len(ahead), len(paths)-len(p.paths))
	p.paths, p.last = paths, last
}

func (t *knownTail) matches(line *[longestKnown]byte) bool {
	return wordAt(line, 8) == t.text[0] && wordAt(line, 16)&t.mask[1] == t.text[1] && wordAt(line, 24)&t.mask[2] == t.text[2]
}

// tailSlot hashes the columns of the SL, the MTU and the rate.
func tailSlot(line *[longestKnown]byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return (wordAt(line, 8)*odd + wordAt(line, 14)) * odd >> (64 - tailBits)
}

func wordAt(line *[longestKnown]byte, at int) uint64 { return binary.LittleEndian.Uint64(line[at:]) }
