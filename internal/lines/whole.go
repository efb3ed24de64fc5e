package lines

import (
	"errors"
	"io"
	"strings"
)

var errCRAlone = errors.New("lines end with CR alone: save the file with LF or CRLF")

// Whole returns all the text with its line endings, for a format that does not go by
// lines. It takes the place of [Scanner.Scan], and refuses more than so many megabytes.
func (s *Scanner) Whole(megabytes int) (string, error) {
	var text strings.Builder
	for s.err == nil {
		text.Write(s.ahead)
		s.ahead = nil
		switch {
		case text.Len() > megabytes<<20:
			s.err = s.ErrorAt(0, "more than %d MB", megabytes)
		case errors.Is(s.readErr, io.EOF) && !strings.Contains(text.String(), "\n") && strings.Count(text.String(), "\r") > 1:
			s.err = s.ErrorAt(1, "%w", errCRAlone)
		case errors.Is(s.readErr, io.EOF):
			return text.String(), nil
		case s.readErr != nil:
			s.err = s.ErrorAt(0, "%w", s.readErr)
		default:
			s.number = 1 // what comes now is no byte order mark
			s.fill()
		}
	}
	return "", s.err
}
