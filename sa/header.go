package sa

import (
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

// ClassVersion is the version of the SA's protocol.
const ClassVersion = 2

// Header is what an SA MAD has between the common header and its records: the
// header of the multi-packet protocol, RMPP (IBA 13.6.2.1), and the SA's own (IBA
// 15.2.1.1). Queries need none of it; it is for programs that show or answer them.
//
//ib:wire size=32
type Header struct {
	RMPPVersion   uint8  `ib:"0,8"`
	RMPPType      uint8  `ib:"8,8"` // 1 for data
	RMPPRespTime  uint8  `ib:"16,5"`
	RMPPLast      bool   `ib:"21,1"` // a table that fits one MAD has this, RMPPFirst and a PayloadLength
	RMPPFirst     bool   `ib:"22,1"`
	RMPPActive    bool   `ib:"23,1"`
	RMPPStatus    uint8  `ib:"24,8"`
	Segment       uint32 `ib:"32,32"`
	PayloadLength uint32 `ib:"64,32"` // the bytes of all records, and 20 for each segment

	SMKey           ibmad.Key `ib:"96,64"`
	AttributeOffset uint16    `ib:"160,16"` // from one record to the next, in units of 8 bytes
	Mask            Mask      `ib:"192,64"`
	reserved        [2]byte
}

// Status is a reason of the SA's own for refusing a query (IBA 15.2.2). It is
// returned as an error, so that errors.Is(err, sa.StatusNoRecords) works.
type Status ibmad.Status

// The statuses of the SA.
const (
	StatusNoResources Status = (iota + 1) << 8
	StatusInvalidRequest
	StatusNoRecords
	StatusTooManyRecords
	StatusInvalidGID
	StatusTooFewComponents
	StatusDenied
	StatusPrioritySuggested
)

var statusTexts = map[Status]string{
	StatusNoResources:       "the SA is out of resources",
	StatusInvalidRequest:    "invalid request",
	StatusNoRecords:         "no such record",
	StatusTooManyRecords:    "more than one record matches",
	StatusInvalidGID:        "invalid GID",
	StatusTooFewComponents:  "the filter sets too few fields",
	StatusDenied:            "request denied",
	StatusPrioritySuggested: "the SA suggests another priority",
}

// Error returns the status in words where it has them, and its number.
func (s Status) Error() string {
	if text, ok := statusTexts[s]; ok {
		return fmt.Sprintf("%s (SA status 0x%04x)", text, uint16(s))
	}
	return fmt.Sprintf("SA status 0x%04x", uint16(s))
}

// Unwrap returns the same number as an [ibmad.Status].
func (s Status) Unwrap() error { return ibmad.Status(s) }
