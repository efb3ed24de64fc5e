package capture

import "io"

// spoolSize is how much is gathered for one write.
const spoolSize = 256 << 10

// spool is a buffered writer with two buffers. One is filled while the other is
// written, so that packets do not wait for the disk.
type spool struct {
	w       io.Writer
	filling []byte
	written chan spoolResult // holds the other buffer, unless it is being written
	err     error            // the first
}

type spoolResult struct {
	buffer []byte
	err    error
}

func newSpool(w io.Writer) *spool {
	s := &spool{w: w, written: make(chan spoolResult, 1)}
	s.written <- spoolResult{}
	return s
}

// Write never fails: see s.err.
func (s *spool) Write(b []byte) (int, error) {
	if s.filling = append(s.filling, b...); len(s.filling) >= spoolSize {
		s.swap()
	}
	return len(b), nil
}

// swap waits for the last write, and starts the next.
func (s *spool) swap() {
	last, full := <-s.written, s.filling
	if s.filling = last.buffer[:0]; s.err == nil {
		s.err = last.err
	}
	if s.err != nil || len(full) == 0 {
		s.written <- spoolResult{buffer: full}
		return
	}
	go func() {
		_, err := s.w.Write(full)
		s.written <- spoolResult{full, err}
	}()
}

// flush returns when everything is written.
func (s *spool) flush() {
	s.swap()
	s.swap()
}
