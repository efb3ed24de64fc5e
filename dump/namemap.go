package dump

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/smp"
)

// DefaultNameMapFile is the node name map that the diagnostic tools read by default.
const DefaultNameMapFile = "/etc/rdma/ib-node-name-map"

// NameMap has the names that an administrator gave to nodes, by node GUID.
type NameMap map[ibmad.GUID]string

// Apply sets the [smp.Node.Alias] of each node that the map lists.
func (m NameMap) Apply(subnet *smp.Subnet) {
	for _, n := range orEmpty(subnet).Nodes {
		if name, ok := m[n.GUID]; ok {
			n.Alias = name
		}
	}
}

// ReadNameMapFile reads the node name map in a file. With no path it reads
// [DefaultNameMapFile], and gives an empty map if there is no such file.
func ReadNameMapFile(path string) (NameMap, error) {
	if path != "" {
		return readFile(path, ReadNameMap)
	}
	names, err := readFile(DefaultNameMapFile, ReadNameMap)
	if errors.Is(err, fs.ErrNotExist) {
		return NameMap{}, nil
	}
	return names, err
}

func readFile[T any](path string, read func(io.Reader) (T, error)) (none T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer f.Close()
	return read(f)
}

// ReadNameMap reads a node name map: on each line a node GUID and a name, in
// quotes or not, and perhaps a comment after #. A GUID with no name is passed
// over, and of several names for one GUID the first counts.
func ReadNameMap(r io.Reader) (NameMap, error) {
	names := NameMap{}
	err := scanByGUID(lines.NewScanner(r, lines.NameMap), lines.NameMap, func(s *lines.Scanner, first, rest string) error {
		guid, err := parseFileGUID(first)
		if err != nil {
			return s.Errorf("%w, and then a space", err)
		}
		name, quoted := strings.CutPrefix(rest, `"`)
		if quoted {
			var closed bool
			name, _, closed = strings.Cut(name, `"`)
			if !closed && !s.Terminated() {
				return s.Errorf("%w: the name has no closing quote", ErrTruncated)
			}
		} else if end := strings.IndexAny(name, `#"`); end >= 0 {
			name = strings.TrimSpace(name[:end])
		}
		if len(name) > MaxNameLength {
			return s.Errorf("%w", errLongName)
		}
		if _, named := names[guid]; !named && name != "" {
			names[guid] = name
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// maxEntries is the most lines of data in a name map, or in one of OpenSM's
// cache files, which keep every port that was ever seen.
const maxEntries = 1 << 21

// likeGUID matches a word that is meant for a GUID, even a damaged one.
var likeGUID = lazyPattern(`^(0x|\d{6,}$|.{0,4}[0-9a-f]{12}|([0-9a-f]{4}:){3})`)

// scanByGUID calls entry for each line that starts with a GUID, with that word
// and the rest of the line. A file of nothing but comments has no entries.
func scanByGUID(s *lines.Scanner, kind lines.Kind, entry func(s *lines.Scanner, first, rest string) error) error {
	entries, prose := 0, false
	for s.Scan() {
		line := strings.TrimSpace(s.Text())
		end := strings.IndexAny(line+" ", " \t\u00a0#\"")
		switch {
		case line == "" || line[0] == '#':
		case !likeGUID().MatchString(line[:end]) && !likeGUID().MatchString(strings.TrimPrefix(line, `"`)):
			prose = true
		case entries == maxEntries:
			return s.Errorf("more than %d entries", maxEntries)
		default:
			entries++
			if err := entry(s, line[:end], strings.TrimSpace(line[end:])); err != nil {
				return err
			}
		}
	}
	if s.Err() == nil && entries == 0 && prose {
		return s.Missing(kind)
	}
	return s.Err()
}

// parseFileGUID reads a GUID in hexadecimal or, as the C tools do with a number
// that has no prefix, in decimal.
func parseFileGUID(word string) (ibmad.GUID, error) {
	if n, err := strconv.ParseUint(word, 10, 64); err == nil && word[0] != '0' {
		return ibmad.GUID(n), nil
	}
	return ibmad.ParseGUID(word)
}
