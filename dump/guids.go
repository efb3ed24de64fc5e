package dump

import (
	"io"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// ReadGUIDs reads a list with a GUID at the start of each line, such as OpenSM's
// root_guid_file. What follows a GUID, such as a name, is passed over.
func ReadGUIDs(r io.Reader) ([]ibmad.GUID, error) {
	var guids []ibmad.GUID
	scanner := lines.NewScanner(r, lines.GUIDList, lines.NameMap)
	err := scanByGUID(scanner, lines.GUIDList, func(s *lines.Scanner, first, rest string) error {
		guid, err := parseFileGUID(first)
		if err != nil {
			return s.Errorf("%w", err)
		}
		if likeGUID().MatchString(rest) && rest[0] != '"' && rest[0] != '#' {
			return s.Errorf("%q follows the GUID: want one GUID on each line", rest)
		}
		guids = append(guids, guid)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return guids, nil
}
