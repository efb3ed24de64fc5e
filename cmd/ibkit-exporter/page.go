package main

import (
	"bufio"
	"bytes"
	"io"

	"github.com/minio/minlz"
)

const blockSize = 256 << 10

// page is metrics that are rendered once, for any number of scrapes. A large subnet has
// hundreds of megabytes of them, so they are kept in blocks of MinLZ, which unpack quickly.
// The zero page is empty.
type page struct {
	blocks  [][]byte
	size    int // of the text
	scratch []byte
}

func newPage(render func(*renderer)) *page {
	p := new(page)
	r := &renderer{Writer: bufio.NewWriterSize(p, blockSize)}
	render(r)
	_ = r.Flush() // to memory
	p.scratch = nil
	return p
}

// Write adds a block.
func (p *page) Write(text []byte) (int, error) {
	block, err := minlz.Encode(p.scratch, text, minlz.LevelFastest)
	if err != nil {
		return 0, err
	}
	p.blocks, p.size, p.scratch = append(p.blocks, bytes.Clone(block)), p.size+len(text), block
	return len(text), nil
}

// writePages writes the text of some pages.
func writePages(w io.Writer, pages []*page) error {
	buffer := make([]byte, blockSize)
	for _, p := range pages {
		for _, block := range p.blocks {
			text, err := minlz.Decode(buffer, block)
			if err == nil {
				_, err = w.Write(text)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
