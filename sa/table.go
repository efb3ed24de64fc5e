package sa

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrCut means that only the start of a table arrived. That happens to each table
// of more than one MAD on ibsim, and on any port that does not reassemble them.
// The records that did arrive come with it inside a [*smp.PartialError].
var ErrCut = errors.New("the table was cut short")

// perSegment is how many bytes of records one MAD holds.
const perSegment = 200

// DecodeTable returns the records of a reply to a GetTable, such as one from a
// capture. Those of a table that is not whole come with [ErrCut].
func DecodeTable[R any, P Record[R]](reply ibmad.Reply) ([]R, error) {
	records, err := decodeTable[R, P](reply)
	return records, labelCut[R](err)
}

// labelCut makes a partial result of a cut table. Inside the package a cut stays a
// plain error, since most callers have no result after one.
func labelCut[R any](err error) error {
	if errors.Is(err, ErrCut) {
		return &smp.PartialError{Op: "read " + reflect.TypeFor[R]().Name() + "s", Err: err}
	}
	return err
}

func decodeTable[R any, P Record[R]](reply ibmad.Reply) ([]R, error) {
	if err := ibmad.CheckClass(P(new(R)), ibmad.ClassSA); err != nil {
		return nil, err
	}
	var header Header
	if err := header.UnmarshalBinary(reply.ClassHeader); err != nil {
		return nil, err
	}
	data, whole := header.payload(reply.Data)
	stride := 8 * int(header.AttributeOffset)
	if stride == 0 {
		// An empty table has no offset, and may be padded to a whole MAD.
		if slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) {
			return nil, errors.New("the table has records, but does not say how long they are")
		}
		return nil, nil
	}
	// Trying one record first keeps a false offset from deciding how much memory we take.
	if err := P(new(R)).UnmarshalBinary(make([]byte, stride)); err != nil {
		return nil, err
	}
	records := make([]R, len(data)/stride)
	for i := range records {
		if err := P(&records[i]).UnmarshalBinary(data[i*stride:][:stride]); err != nil {
			return nil, err
		}
	}
	if !whole || len(data)%stride != 0 {
		return records, fmt.Errorf("%w after %d records; ibsim, and a port without RMPP, pass only the first MAD of a table",
			ErrCut, len(records))
	}
	return records, nil
}

// payload returns a table's data without its padding, and whether that is all of it.
func (h *Header) payload(data []byte) (records []byte, whole bool) {
	const overhead = 20 // the SA's header, which RMPP counts in each segment

	length := int64(h.PayloadLength)
	switch {
	case h.RMPPActive && h.RMPPFirst && h.RMPPLast && length >= overhead && len(data) <= perSegment:
		return data[:min(int64(len(data)), length-overhead)], length-overhead <= int64(len(data))
	case h.RMPPActive && h.RMPPFirst && !h.RMPPLast && len(data) <= perSegment:
		return data, false
	case len(data) == perSegment:
		// A full MAD that does not say it is the last: more may have followed,
		// even if it ends on the end of a record.
		return data, false
	}
	return data, true
}
