package lft

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/ibkit/ibkit/smp"
)

// WriteJSON writes a list with the "switch" and the "ports" of each table, one table
// at a time: those of a large subnet make hundreds of megabytes.
func WriteJSON(w io.Writer, t *Tables) error {
	if t.Subnet() == nil {
		return smp.ErrNoSubnet
	}
	text, comma := []byte("["), ""
	for sw, table := range t.All() {
		name, err := json.Marshal(sw)
		if err != nil {
			return err
		}
		text = append(append(text, comma+`{"switch":`...), name...)
		text = append(table.appendJSON(append(text, `,"ports":`...)), '}')
		if _, err := w.Write(text); err != nil {
			return err
		}
		text, comma = text[:0], ","
	}
	_, err := w.Write(append(text, "]\n"...))
	return err
}

// MarshalJSON returns what [WriteJSON] writes.
func (t *Tables) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	err := WriteJSON(&text, t)
	return text.Bytes(), err
}

// MarshalJSON returns the ports as a list of numbers, from LID 0.
func (t Table) MarshalJSON() ([]byte, error) { return t.appendJSON(nil), nil }

func (t Table) appendJSON(b []byte) []byte {
	b = append(b, '[')
	for lid, port := range t {
		if lid > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendUint(b, uint64(port), 10)
	}
	return append(b, ']')
}
