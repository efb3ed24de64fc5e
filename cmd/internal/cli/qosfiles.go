package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/ibkit/ibkit/dump"
)

// ReadNamed reads the file that a flag gives, or else the one that an opensm.conf names, and
// gives the zero value if there is neither. The opensm.conf may be from another host, so a
// file that only it names may be missing or hold nothing. ReadNamed then prints a note, and
// returns the zero value.
func ReadNamed[T any](flag, given, inConf string, read func(io.Reader) (T, error)) (value T, err error) {
	switch {
	case given != "":
		return Read(given, read)
	case inConf == "":
		return value, nil
	}
	value, err = Read(inConf, read)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, dump.ErrWrongKind) {
		Warn("note: the opensm.conf names a file that is left out (%v); --%s gives another", err, flag)
		return value, nil
	} else if err != nil {
		return value, fmt.Errorf("%w\n(the opensm.conf names that file; --%s gives another)", err, flag)
	}
	return value, nil
}

// Partitions is a partitions.conf with the warnings from reading it.
type Partitions struct {
	Conf     *dump.PartitionConf
	Warnings []*dump.Error
}

// ReadPartitions is [dump.ReadPartitions] in the form that [Read] takes.
func ReadPartitions(r io.Reader) (p Partitions, err error) {
	p.Conf, p.Warnings, err = dump.ReadPartitions(r)
	return p, err
}
