package dump

import (
	"cmp"
	"io"
	"iter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// ReadPaths reads opensm-path-records.dump, a block at a time, because the file
// grows with the square of the subnet. A block and its Paths are overwritten by
// the next: copy what you keep. An error comes with a nil block, and is the last
// thing yielded; only a loop that runs to the end knows that the file is whole.
func ReadPaths(r io.Reader) iter.Seq2[*PathBlock, error] {
	return func(yield func(*PathBlock, error) bool) {
		p := &pathReader{s: lines.NewScanner(r, lines.PathRecords), yield: yield}
		err := cmp.Or(eachLine(p.s, p.line, blockOpenings...), p.checkEnd())
		if err == nil {
			p.flush()
		} else if !p.stopped {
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
	cache  pathLineCache

	yield   func(*PathBlock, error) bool
	block   PathBlock // that was yielded
	stopped bool      // by the caller
}

func (p *pathReader) flush() {
	p.block = p.header
	p.block.Paths = p.paths
	p.stopped = p.block.Line != 0 && !p.yield(&p.block, nil)
}

func (p *pathReader) line(line []byte) error {
	switch {
	case startsWithLID(line):
		return p.path(line)
	case len(line) == 0:
		p.closed = true
	case line[0] == '#':
	case blockHeaderLike().Match(line):
		p.flush()
		if p.stopped {
			return io.EOF
		}
		return p.openBlock(line)
	case p.header.Line != 0 && entryLike().Match(line):
		return p.damaged(line)
	}
	return nil
}

func (p *pathReader) checkEnd() error {
	switch {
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
	c := cursor{rest: line}
	path := Path{DLID: c.lid()}
	c.expect(":")
	tailAt := len(line) - len(c.rest)
	if !c.accept("UNREACHABLE") {
		path.SL = ibmad.SL(c.digits(10, ibmad.NumSLs-1))
		c.expect(":")
		path.MTU = ibmad.MTU(c.digits(10, uint64(ibmad.MTU4096)))
		c.expect(":")
		path.Rate = ibmad.Rate(c.digits(10, 63))
		// At the very end of the file, a 2 may be the start of 20 to 29.
		c.require(path.MTU != 0 && (path.Rate > 2 || path.Rate == 2 && p.s.Terminated()))
	}
	if c.failed || path.DLID == 0 || !c.atComment() {
		return p.damaged(line)
	}
	if p.closed && path.DLID <= p.last {
		return p.s.Errorf("the LIDs start again: the header before this line is missing or damaged")
	}
	if len(p.paths) >= maxBlockPaths {
		return p.s.Errorf("the block of port %v has more than %d paths", p.header.GUID, maxBlockPaths)
	}
	var cached []byte
	if raw := p.s.Raw(); tailAt == headSize && raw[0] == '0' && p.s.Terminated() {
		cached = raw
	}
	p.cache.add(cached, path, p.last)
	paths, rest := p.cache.take(append(p.paths, path), p.s.Ahead())
	p.s.Skip(len(p.s.Ahead())-len(rest), len(paths)-len(p.paths)-1)
	p.paths, p.last, p.closed = paths, paths[len(paths)-1].DLID, false
	return nil
}

// maxBlockPaths leaves room for repeated LIDs, which are the caller's to report.
const maxBlockPaths = 1 << 16

func (p *pathReader) damaged(line []byte) error {
	return p.s.Errorf("damaged path %s: want LID : SL : MTU code : rate code, or LID : UNREACHABLE", excerpt(line))
}
