package health

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/archive"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

// A snapshot is the line "ibkit snapshot 1", and then one Zstandard frame with the
// subnet and the Facts, as package archive stores them. A field that is added to Facts is
// saved with no change here. Renaming a field, here or in a type that Facts has, needs a
// new version and a way to read the old one: testdata/version-1.snapshot holds us to that.
const (
	snapshotVersion = 1
	// compressionWindow spans the tables of many switches, which are much alike.
	compressionWindow = 8 << 20
)

// MaxSnapshot is the most memory, in bytes, that the facts of a snapshot may take.
// Those of 41,000 hosts with optical modules take under half of it.
const MaxSnapshot = 2 << 30

// ErrNewerSnapshot means that a later release wrote a snapshot.
var ErrNewerSnapshot = errors.New("a newer ibkit saved this snapshot; upgrade to read it")

// Save writes the facts as a compressed snapshot, which [Load] reads in this and every
// later release. Judging it gives the same report. It holds no keys, and leaves out
// [Facts.Earlier].
func (f *Facts) Save(w io.Writer) error {
	if err := f.save(w); err != nil {
		return fmt.Errorf("save a snapshot: %w", err)
	}
	return nil
}

func (f *Facts) save(w io.Writer) error {
	if f == nil || f.Subnet == nil {
		return smp.ErrNoSubnet
	}
	if err := f.validate(); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s%d\n", lines.SnapshotMark, snapshotVersion); err != nil {
		return err
	}
	packed, err := zstd.NewWriter(w, zstd.WithWindowSize(compressionWindow))
	if err != nil {
		return err
	}
	return cmp.Or(codeFacts(archive.NewWriter(packed, MaxSnapshot), new(*f)), packed.Close())
}

// SaveFile is like [Facts.Save]. The file appears whole or not at all. It replaces an
// earlier snapshot, but no other file: see [CanSave].
func (f *Facts) SaveFile(name string) error {
	if err := CanSave(name); err != nil {
		return err
	}
	return wholefile.Replace(name, f.Save)
}

// CanSave returns why [Facts.SaveFile] would refuse a name, or nil. Ask it before a
// long [Gather]. The file must be new, empty or a snapshot, and its folder must exist.
func CanSave(name string) error {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(name))
		return err
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file, and is not replaced", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, isSnapshot := lines.SniffSnapshot(file); !isSnapshot && info.Size() > 0 {
		return fmt.Errorf("%s is not a snapshot, and is not replaced: %w", name, fs.ErrExist)
	}
	return nil
}

// loadSnapshot reads what starts with the mark of a snapshot.
func loadSnapshot(r io.Reader) (*Facts, error) {
	f, err := readSnapshot(bufio.NewReader(r))
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the snapshot is %w", lines.ErrTruncated)
	case errors.Is(err, archive.ErrTooLarge):
		err = fmt.Errorf("the facts of the snapshot would take over %d GiB of memory", MaxSnapshot>>30)
	case errors.Is(err, archive.ErrUnknownField):
		err = fmt.Errorf("%w (%w)", ErrNewerSnapshot, err)
	case !errors.Is(err, ErrNewerSnapshot):
		err = fmt.Errorf("the snapshot is damaged: %w", err)
	}
	return nil, &dump.Error{File: lines.NameOf(r), Err: err}
}

func readSnapshot(r *bufio.Reader) (*Facts, error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	if bytes.HasSuffix(line, []byte("\r\n")) {
		return nil, errors.New("it was copied as text; copy it again as a binary file")
	}
	switch version, err := strconv.Atoi(string(line[len(lines.SnapshotMark) : len(line)-1])); {
	case err != nil || version < 1:
		return nil, errors.New("its first line has no version")
	case version > snapshotVersion:
		return nil, fmt.Errorf("%w (it has version %d, and this release reads up to %d)", ErrNewerSnapshot, version,
			snapshotVersion)
	}
	unpacked, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(compressionWindow))
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()
	f := new(Facts)
	if err := codeFacts(archive.NewReader(unpacked, MaxSnapshot), f); err != nil {
		return nil, err
	}
	return f, f.validate()
}

// codeFacts writes or reads the facts. The subnet goes first, since the rest points into it.
func codeFacts(s *archive.Stream, f *Facts) error {
	s.Secret = reflect.TypeFor[ibmad.Key]()
	graph := &storedGraph{}
	graph.convert(s)
	convertErrors(s)
	convertCounters(s)
	archive.Share[qos.Tables](s)

	whole := wholeSubnet{f.Subnet}
	archive.Value(s, &whole)
	archive.Value(s, f)
	return s.Close()
}
