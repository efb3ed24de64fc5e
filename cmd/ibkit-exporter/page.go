package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/minio/minlz"
)

const blockSize = 256 << 10

// page is the text of one sweep, rendered once. A large subnet has hundreds of
// megabytes of it, so it is kept in a compressed form that is quick to unpack.
type page struct {
	packed packed

	// Each scrape adds its own end to the text, so it needs a gzip stream of its own.
	// For as many as are expected, one is begun beforehand.
	next    chan *gzipStream // closed after the last of those
	toBegin int64            // only who has taken from next touches it
	gzipped atomic.Int64     // scrapes so far
}

type gzipStream struct {
	*gzip.Writer
	out chunks
}

func newGzipWriter(w io.Writer) *gzip.Writer {
	z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for a bad level
	return z
}

func newGzipStream() *gzipStream {
	s := new(gzipStream)
	s.Writer = newGzipWriter(&s.out)
	return s
}

// newPage makes ready for so many scrapes with gzip, and for one at least.
func newPage(scrapes int64, render func(*bufio.Writer)) *page {
	p, first := &page{next: make(chan *gzipStream, 1), toBegin: scrapes - 1}, newGzipStream()
	w := bufio.NewWriterSize(io.MultiWriter(&p.packed, first), blockSize)
	render(w)
	_ = w.Flush() // to memory
	p.next <- first
	return p
}

func (p *page) beginNext() {
	if p.toBegin <= 0 {
		close(p.next)
		return
	}
	p.toBegin--
	s := newGzipStream()
	_ = p.writePlain(s, nil) // to memory
	p.next <- s
}

// packed keeps each write as a block of MinLZ.
type packed struct {
	blocks  [][]byte
	size    int // of the text
	scratch []byte
}

func (p *packed) Write(text []byte) (int, error) {
	block, err := minlz.Encode(p.scratch, text, minlz.LevelFastest)
	if err != nil {
		return 0, err
	}
	p.blocks, p.size, p.scratch = append(p.blocks, bytes.Clone(block)), p.size+len(text), block
	return len(text), nil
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

// writePlain writes the page and then end.
func (p *page) writePlain(w io.Writer, end []byte) error {
	buffer := make([]byte, blockSize)
	for _, block := range p.packed.blocks {
		text, err := minlz.Decode(buffer, block)
		if err == nil {
			_, err = w.Write(text)
		}
		if err != nil {
			return err
		}
	}
	_, err := w.Write(end)
	return err
}

// writeGzip writes the same, compressed.
func (p *page) writeGzip(ctx context.Context, w io.Writer, end []byte) error {
	p.gzipped.Add(1)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case s, begun := <-p.next:
		if !begun {
			z := newGzipWriter(w)
			return errors.Join(p.writePlain(z, end), z.Close())
		}
		go p.beginNext()
		_, _ = s.Write(end) // to memory
		_ = s.Close()
		_, err := (*net.Buffers)(&s.out).WriteTo(w)
		return err
	}
}
