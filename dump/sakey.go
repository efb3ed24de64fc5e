package dump

import (
	"io"
	"strings"
	"unicode"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/internal/lines"
)

// ReadSAKey reads the key for [ibmad.WithSAKey] from a file that has the option
// sa_key, as ibdiag.conf and opensm.conf do, or that holds nothing but the key. An
// error repeats nothing from the file.
func ReadSAKey(r io.Reader) (ibmad.Key, error) {
	var (
		key      ibmad.Key
		keyLine  int
		nonBlank int
		alone    string // the last line that is not blank
	)
	s := lines.NewScanner(r)
	for s.Scan() {
		line, _, _ := strings.Cut(s.Text(), "#")
		words := strings.FieldsFunc(line, func(r rune) bool { return r == '=' || unicode.IsSpace(r) })
		if len(words) == 0 {
			continue
		}
		nonBlank++
		if !strings.EqualFold(words[0], "sa_key") {
			alone = strings.Join(words, " ")
			continue
		}
		n, err := cnumber.Parse(strings.Join(words[1:], " "), 64)
		if err != nil {
			return 0, s.Errorf("sa_key: %w", err)
		} else if keyLine != 0 && key != ibmad.Key(n) {
			return 0, s.Errorf("line %d gives sa_key another value", keyLine)
		}
		key, keyLine = ibmad.Key(n), s.Line()
	}
	if err := s.Err(); err != nil {
		return 0, err
	} else if keyLine != 0 {
		return key, nil
	}
	n, err := cnumber.Parse(alone, 64)
	if err != nil || nonBlank != 1 {
		return 0, s.ErrorAt(0, "want a line with sa_key, as in ibdiag.conf or opensm.conf, or nothing but the key")
	}
	return ibmad.Key(n), nil
}
