package dump

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/smp"
)

// ReadKeyFiles reads OpenSM's guid2mkey file and the neighbors file beside it. The
// path is that of guid2mkey, or of its folder, such as /var/cache/opensm. If all
// ports have the same key, neighbors may be missing: that key is then the default.
func ReadKeyFiles(path string) (smp.Keys, error) {
	if isFolder(os.Stat(path)) {
		path = filepath.Join(path, "guid2mkey")
	}
	byPort, err := readFile(path, ReadMKeys)
	if err != nil {
		return smp.Keys{}, err
	}
	if len(byPort) == 0 {
		return smp.Keys{}, &Error{File: path, Err: errors.New("it holds no keys")}
	}
	neighbors, err := readFile(filepath.Join(filepath.Dir(path), "neighbors"), ReadNeighbors)
	if errors.Is(err, fs.ErrNotExist) {
		if distinct := slices.Compact(slices.Collect(maps.Values(byPort))); len(distinct) == 1 {
			return smp.Keys{Default: distinct[0], ByPort: byPort}, nil
		}
		err = fmt.Errorf("%s needs OpenSM's neighbors file beside it, to tell whose key to send along a cable: %w", path, err)
	}
	if err != nil {
		return smp.Keys{}, err
	}
	return smp.Keys{ByPort: byPort, Neighbors: neighbors}, nil
}

// ReadMKeys reads OpenSM's guid2mkey file, for [smp.Keys.ByPort]. An error
// repeats nothing from the file.
func ReadMKeys(r io.Reader) (map[ibmad.GUID]ibmad.Key, error) {
	form := cacheFile{lines.GUID2MKey, "a port GUID and a 64-bit key", 1, len("0x0123456789abcdef")}
	return readCacheFile(r, form, parseFileGUID, func(words []string) (ibmad.Key, error) {
		return ibmad.ParseKey(words[0])
	})
}

// ReadNeighbors reads OpenSM's neighbors file, for [smp.Keys.Neighbors].
func ReadNeighbors(r io.Reader) (map[smp.PortID]smp.PortID, error) {
	form := cacheFile{lines.Neighbors, "the two ends of a cable, each as GUID:port", 1, 0}
	return readCacheFile(r, form, parsePortID, func(words []string) (smp.PortID, error) { return parsePortID(words[0]) })
}

func parsePortID(word string) (smp.PortID, error) {
	guidText, numText, _ := strings.Cut(word, ":")
	guid, guidErr := parseFileGUID(guidText)
	num, numErr := strconv.ParseUint(numText, 10, 8)
	return smp.PortID{GUID: guid, Num: ibmad.PortNum(num)}, errors.Join(guidErr, numErr)
}

// LIDRange is the LIDs of one port, from First to Last. Last is 0 if it is not known.
type LIDRange struct{ First, Last ibmad.LID }

func (r LIDRange) check() error {
	if r.First != 0 && r.Last == 0 {
		return fmt.Errorf("its LIDs start at %d, but the LMC is not known", r.First)
	}
	if !r.First.IsUnicast() || !r.Last.IsUnicast() || r.Last < r.First {
		return fmt.Errorf("%d to %d is not a range of unicast LIDs", r.First, r.Last)
	}
	return nil
}

// GUID2LID has the LIDs of ports by port GUID. OpenSM keeps it in the file
// guid2lid, so that ports get the same LIDs again.
type GUID2LID map[ibmad.GUID]LIDRange

// NewGUID2LID returns the LIDs of the subnet's ports that have any. Where the LMC is
// not known, neither is the last LID, and [WriteGUID2LID] refuses the result.
func NewGUID2LID(subnet *smp.Subnet) GUID2LID {
	ranges := GUID2LID{}
	for p := range subnet.EndPorts() {
		for lid := range p.LIDs() {
			if subnet.LMCUnknown {
				lid = 0
			}
			ranges[p.GUID] = LIDRange{p.LID(), lid}
		}
	}
	return ranges
}

// ReadGUID2LID reads OpenSM's guid2lid file.
func ReadGUID2LID(r io.Reader) (GUID2LID, error) {
	form := cacheFile{lines.GUID2LID, "a port GUID, and its first and last unicast LID", 2, len("0x0001")}
	return readCacheFile(r, form, parseFileGUID, func(words []string) (LIDRange, error) {
		first, firstErr := ibmad.ParseLID(words[0])
		last, lastErr := ibmad.ParseLID(words[1])
		lids := LIDRange{first, last}
		return lids, errors.Join(firstErr, lastErr, lids.check())
	})
}

// WriteGUID2LID writes a guid2lid file for OpenSM, in the order of the GUIDs. It
// writes nothing if a range is not one of unicast LIDs.
func WriteGUID2LID(w io.Writer, ranges GUID2LID) error {
	var file []byte
	for _, guid := range slices.Sorted(maps.Keys(ranges)) {
		if err := ranges[guid].check(); err != nil {
			return fmt.Errorf("port %v: %w", guid, err)
		}
		// Without the blank line, OpenSM takes the next entry for part of this one.
		file = fmt.Appendf(file, "%v 0x%04x 0x%04x\n\n", guid, uint16(ranges[guid].First), uint16(ranges[guid].Last))
	}
	_, err := w.Write(file)
	return err
}

// cacheFile describes one of the files in OpenSM's cache folder, whose lines
// have a port and then a value.
type cacheFile struct {
	kind  lines.Kind
	want  string // what a line holds
	words int    // in a value
	width int    // to which OpenSM pads the last word, or 0
}

// readCacheFile keeps the text of a line out of its errors, since any of it may be a key.
func readCacheFile[K, V comparable](
	r io.Reader, form cacheFile, parsePort func(string) (K, error), parseValue func([]string) (V, error),
) (map[K]V, error) {
	entries := map[K]V{}
	padded := false
	err := scanByGUID(lines.NewScanner(r, form.kind), form.kind, func(s *lines.Scanner, first, rest string) error {
		rest, _, _ = strings.Cut(rest, "#")
		words := strings.Fields(rest)
		if len(words) != form.words {
			return s.Errorf("want %s", form.want)
		}
		last := words[len(words)-1]
		if len(last) < form.width && !s.Terminated() && (padded || strings.HasPrefix(last, "0x0")) {
			return s.Errorf("%w: the last number has too few digits, and no newline follows", ErrTruncated)
		}
		padded = len(last) == form.width
		port, portErr := parsePort(first)
		value, valueErr := parseValue(words)
		if portErr != nil || valueErr != nil {
			return s.Errorf("want %s", form.want)
		}
		if earlier, ok := entries[port]; ok && earlier != value {
			return s.Errorf("an earlier line gives this port another value")
		}
		entries[port] = value
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}
