package lines

import (
	"bytes"
	"errors"
	"io"
)

// SnapshotMark is how a snapshot of package health starts. Its version follows.
const SnapshotMark = "ibkit snapshot "

// SniffSnapshot reports whether r starts as a snapshot does. Go on with the reader that
// it returns, which has all of r's bytes and its name.
func SniffSnapshot(r io.Reader) (io.Reader, bool) {
	head := make([]byte, len(SnapshotMark))
	n, err := io.ReadFull(r, head)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return &sniffed{bytes.NewReader(head[:n]), r, err}, string(head) == SnapshotMark
}

type sniffed struct {
	head *bytes.Reader
	rest io.Reader
	err  error // that came after the head
}

func (s *sniffed) Read(b []byte) (int, error) {
	switch {
	case s.head.Len() > 0:
		return s.head.Read(b)
	case s.err != nil:
		return 0, s.err
	}
	return s.rest.Read(b)
}

func (s *sniffed) Name() string { return NameOf(s.rest) }
