package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
)

const blockSize = 256 << 10

// page is the text of one sweep, rendered once. A large subnet has hundreds of
// megabytes of it, so it is kept only in compressed forms: one to send as it is, and
// one that is quick to unpack.
type page struct {
	deflated chunks // flushed but not ended, so that each scrape can add its own end
	packed   chunks // S2
	crc      uint32
	size     int64
}

func newPage(render func(*bufio.Writer)) *page {
	p := new(page)
	deflater, _ := flate.NewWriter(&p.deflated, flate.BestSpeed) // fails only for a bad level
	packer := s2.NewWriter(&p.packed, s2.WriterConcurrency(1), s2.WriterBlockSize(blockSize))
	w := bufio.NewWriterSize(io.MultiWriter(deflater, packer, (*summer)(p)), blockSize)
	render(w)
	_, _, _ = w.Flush(), deflater.Flush(), packer.Close() // all write to memory
	return p
}

// chunks is a buffer that grows without the copies of a bytes.Buffer.
type chunks [][]byte

func (c *chunks) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(*c) == 0 || len((*c)[len(*c)-1]) == blockSize {
			*c = append(*c, make([]byte, 0, blockSize))
		}
		last := &(*c)[len(*c)-1]
		n := min(len(rest), blockSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(data), nil
}

// summer keeps a page's checksum and size.
type summer page

func (s *summer) Write(text []byte) (int, error) {
	s.crc, s.size = crc32.Update(s.crc, crc32.IEEETable, text), s.size+int64(len(text))
	return len(text), nil
}

// writePlain writes the page and then end.
func (p *page) writePlain(w io.Writer, end []byte) error {
	// Large writes, and so few system calls.
	out := bufio.NewWriterSize(struct{ io.Writer }{w}, blockSize)
	packed := net.Buffers(slices.Clone(p.packed))
	if _, err := out.ReadFrom(io.MultiReader(s2.NewReader(&packed, s2.ReaderMaxBlockSize(blockSize)), bytes.NewReader(end))); err != nil {
		return err
	}
	return out.Flush()
}

// writeGzip writes the same as one gzip member (RFC 1952). Some clients would stop
// after the first of two.
func (p *page) writeGzip(w io.Writer, end []byte) error {
	const header = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

	var last bytes.Buffer
	_ = flate.StatelessDeflate(&last, end, true, nil) // writes to memory
	sum := summer{crc: p.crc, size: p.size}
	_, _ = sum.Write(end)
	tail := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(last.Bytes(), sum.crc), uint32(sum.size))
	parts := net.Buffers(slices.Concat(chunks{[]byte(header)}, p.deflated, chunks{tail}))
	_, err := parts.WriteTo(w)
	return err
}
