package smp

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
)

// MaxHosts is the most hosts that a list can name. No subnet has LIDs for so many.
const MaxHosts = 1 << 16

// maxMentions also counts repeats, since an MPI host file may name a host for each rank.
const maxMentions = 64 * MaxHosts

var (
	errNoHosts      = errors.New("the list names no host")
	errBrackets     = errors.New("its brackets do not match")
	errTooManyHosts = fmt.Errorf("the list names more than %d hosts", MaxHosts)
)

// ParseHostList returns the names in a list of hosts, in order and each once.
//
// It takes Slurm's lists, such as "gpu[001-004,007],login1" and
// "rack[1-2]-node[01-16]", in which zeros pad to the width as written. Commas, spaces
// and line ends separate the names. As in MPI's host files, ":4" or "slots=4" may
// follow a name, and # starts a comment. A device may follow too: "gpu[1-2] mlx5_0"
// gives "gpu1 mlx5_0" and "gpu2 mlx5_0".
//
// A list with no host, or with more than [MaxHosts], is an error.
func ParseHostList(text string) ([]string, error) {
	var list hostList
	for line := range strings.Lines(text) {
		if err := list.addLine(line); err != nil {
			return nil, err
		}
	}
	if len(list.names) == 0 {
		return nil, errNoHosts
	}
	return list.names, nil
}

// ReadHostList is like [ParseHostList] for a file. An error names the file and the line.
func ReadHostList(r io.Reader) ([]string, error) {
	var list hostList
	s := lines.NewScanner(r, lines.HostList, lines.GUIDList)
	for s.Scan() {
		if err := list.addLine(s.Text()); err != nil {
			return nil, s.Errorf("%w", err)
		}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	if len(list.names) == 0 {
		return nil, s.ErrorAt(0, "%w", errNoHosts)
	}
	return list.names, nil
}

// hostList collects names.
type hostList struct {
	names    []string
	listed   map[string]bool
	mentions int
}

func (l *hostList) addLine(line string) error {
	line, _, _ = strings.Cut(words.Visible(line), "#")
	for _, entry := range splitOutsideBrackets(line, ",") {
		if err := l.addEntry(splitOutsideBrackets(entry, " \t")); err != nil {
			return err
		}
	}
	return nil
}

// addEntry adds the words between two commas.
func (l *hostList) addEntry(entry []string) error {
	for i := 0; i < len(entry); i++ {
		pattern := hostPattern(entry[i])
		// A number after a name counts slots, as in "oak 4" and "oak slots = 4".
		isSlots := i > 0 && isNumber(pattern) && !isNumber(entry[0])
		if pattern == "" || isSlots || i+1 < len(entry) && entry[i+1][0] == '=' {
			continue
		}
		names, err := expandRanges(pattern)
		if err != nil {
			return err
		}
		device := ""
		if i+1 < len(entry) && isDeviceName(entry[i+1]) {
			i++
			device = " " + entry[i]
		}
		for _, name := range names {
			if err := l.add(name + device); err != nil {
				return err
			}
		}
	}
	return nil
}

// hostPattern returns the part of a word that names hosts, which may be none of it.
func hostPattern(word string) string {
	if key, value, isSetting := strings.Cut(word, "="); isSetting {
		// Slurm's tools and variables give a list as NodeList=gpu[1-4] or Nodes=gpu[1-4].
		if key = strings.ToLower(key); key != "nodes" && !strings.HasSuffix(key, "nodelist") {
			return ""
		}
		word = value
	}
	word = strings.Trim(word, `"'`)
	if name, slots, _ := strings.Cut(word, ":"); isNumber(slots) {
		return name
	}
	if word == "NODELIST" { // the heading of squeue and sinfo
		return ""
	}
	return word
}

func (l *hostList) add(name string) error {
	if l.mentions++; l.mentions > maxMentions {
		return fmt.Errorf("the list has more than %d names, repeats included", maxMentions)
	}
	if l.listed[name] {
		return nil
	}
	if len(l.names) == MaxHosts {
		return errTooManyHosts
	}
	if l.listed == nil {
		l.listed = map[string]bool{}
	}
	l.names, l.listed[name] = append(l.names, name), true
	return nil
}

func splitOutsideBrackets(text, separators string) (parts []string) {
	start, inside := 0, false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || !inside && strings.IndexByte(separators, text[i]) >= 0:
			if i > start {
				parts = append(parts, text[start:i])
			}
			start = i + 1
		case text[i] == '[' || text[i] == ']':
			inside = text[i] == '['
		}
	}
	return parts
}
