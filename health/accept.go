package health

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
)

// MaxAccepted is the most megabytes that a report for [ReadAccepted] may have.
const MaxAccepted = 256

// AcceptedFinding is an error or a warning of an earlier report.
type AcceptedFinding struct {
	Kind     Kind          `json:"kind"`
	Severity Severity      `json:"severity"`
	GUID     ibmad.GUID    `json:"guid,omitzero"` // the node's
	Node     string        `json:"node,omitempty"`
	Port     ibmad.PortNum `json:"port,omitzero"`
	Message  string        `json:"message"`
	Figures  Figures       `json:"figures,omitempty"`

	others []place // the peer too
}

// place is a port, or with the number 0 a node.
type place struct {
	GUID ibmad.GUID    `json:"node_guid"`
	Port ibmad.PortNum `json:"port"`
}

// String returns the finding on one line.
func (a AcceptedFinding) String() string {
	where := cmp.Or(a.Node, "subnet")
	if a.Port != 0 {
		where += fmt.Sprintf("[%d]", a.Port)
	}
	return words.Printable(fmt.Sprintf("%v %s: %s: %s", a.Severity, a.Kind, where, a.Message))
}

// ReadAccepted reads the JSON of a [Report], and returns its errors and warnings, with
// those that it had accepted itself.
func ReadAccepted(r io.Reader) ([]AcceptedFinding, error) {
	s := lines.NewScanner(r)
	text, err := s.Whole(MaxAccepted)
	if err != nil {
		return nil, err
	}
	// The file may have a shell prompt above the report, and messages from the standard
	// error around it.
	start := regexp.MustCompile(`(?m)^\s*\{`).FindStringIndex(text)
	if start == nil || strings.HasPrefix(text, lines.SnapshotMark) {
		return nil, s.ErrorAt(0, "%w: it is not a report of ibkit health --json", lines.ErrWrongKind)
	}
	decoder := json.NewDecoder(strings.NewReader(text[start[0]:]))
	accepted, err := decodeAccepted(decoder)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = fmt.Errorf("the report is %w", lines.ErrTruncated)
	}
	if err != nil {
		return nil, s.ErrorAt(1+strings.Count(text[:start[0]+int(decoder.InputOffset())], "\n"), "%w", err)
	}
	return accepted, nil
}

// decodeAccepted reads one finding at a time, so that only the errors and warnings take
// memory.
func decodeAccepted(decoder *json.Decoder) (accepted []AcceptedFinding, _ error) {
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err == nil && name != "findings" {
			err = decoder.Decode(new(json.RawMessage))
		} else if err == nil {
			return decodeFindings(decoder)
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return nil, cmp.Or(err,
		fmt.Errorf(`%w: it has no "findings", as a report of ibkit health --json has`, lines.ErrWrongKind))
}

func decodeFindings(decoder *json.Decoder) (accepted []AcceptedFinding, _ error) {
	if open, err := decoder.Token(); open != json.Delim('[') {
		return nil, cmp.Or(err, errors.New(`its "findings" are no list`))
	}
	for decoder.More() {
		var f struct {
			AcceptedFinding
			Accepted Severity `json:"accepted"`
			Peer     *place   `json:"peer"`
			Others   []place  `json:"others"`
		}
		if err := decoder.Decode(&f); err != nil {
			return nil, err
		} else if f.Kind == "" {
			return nil, errors.New(`a finding has no "kind"`)
		}
		if f.others = f.Others; f.Peer != nil {
			f.others = append(f.others, *f.Peer)
		}
		if f.Severity = max(f.Severity, f.Accepted); f.Severity > Note {
			accepted = append(accepted, f.AcceptedFinding)
		}
	}
	_, err := decoder.Token()
	return accepted, err
}
