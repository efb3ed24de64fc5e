package lft

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/smp"
)

// routingFile is the file of OpenSM's file engine. For 8,192 hosts it has 400 MB, so it
// is read again only when someone else has changed it.
type routingFile struct {
	name   string
	info   fs.FileInfo // nil if there was no file
	tables []*dump.LFT
}

// foreignFileError means that a file is no dump of the subnet's tables, and must not be replaced.
type foreignFileError struct{ error }

func (e foreignFileError) Unwrap() error { return e.error }

func (f *routingFile) checkFolder() error {
	if _, err := os.Stat(filepath.Dir(f.name)); err != nil {
		return fmt.Errorf("%s cannot be written: %w", f.name, err)
	}
	return nil
}

// hasChanged reports whether the file is not the one that was last read or written.
func (f *routingFile) hasChanged() bool {
	info, err := os.Stat(f.name)
	if err != nil || f.info == nil {
		return f.info != nil || !errors.Is(err, fs.ErrNotExist)
	}
	return !os.SameFile(info, f.info) || info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime())
}

func (f *routingFile) read() error {
	info, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Mode().IsRegular() && info.Size() == 0:
		f.info, f.tables = info, nil
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is no regular file", f.name)
	}
	file, err := os.Open(f.name)
	if err != nil {
		return err
	}
	defer file.Close()
	tables, _, err := dump.ReadLFTs(file)
	if err == nil {
		f.info, f.tables = info, tables
	}
	return err
}

// rewrite is what [routingFile.rewrite] did.
type rewrite struct {
	tables       *Tables
	changed      entriesBySwitch
	entries      int
	foundNewFile bool // someone else had written or removed the file
}

// rewrite routes the usable part of a subnet, and replaces the file if an entry differs.
func (f *routingFile) rewrite(subnet, usable *smp.Subnet) (*rewrite, error) {
	r := &rewrite{foundNewFile: f.hasChanged()}
	var err error
	if r.foundNewFile {
		err = f.read()
	}
	old := New(usable)
	if err == nil && f.tables != nil {
		old, _, err = Fit(f.tables, usable) // the warnings are of nodes that have come or gone
	}
	if err != nil {
		return nil, foreignFileError{err}
	}
	hidden := findHidden(subnet, old)
	if r.tables, err = routeSoundly(old, hidden); err != nil {
		return nil, err
	}
	if r.changed, r.entries = changedEntries(old, r.tables); r.entries == 0 {
		return r, nil
	}
	tables := hidden.carryOver(r.tables.Dump(), f.tables)
	if err := wholefile.Replace(f.name, func(w io.Writer) error { return dump.WriteLFTs(w, tables) }); err != nil {
		return nil, err
	}
	f.info, _ = os.Stat(f.name) // if this fails, the file is read again next time
	f.tables = tables
	return r, nil
}

// routeSoundly returns tables that pass the check, and differ little from the old ones.
func routeSoundly(old *Tables, hidden *hidden) (*Tables, error) {
	// A partial error is for a switch that has no LID yet. The watch tells when it gets one.
	tables, err := Route(old.Subnet(), WithAuto(), WithKeep(old))
	if tables == nil {
		return nil, err
	}
	// Paths to hidden LIDs may close a credit loop with the new ones. The hosts that answer come first.
	for _, mend := range []bool{true, false} {
		if len(hidden.exits) == 0 {
			break
		}
		kept := hidden.keepIn(tables, mend)
		if result, _ := kept.check(checkSettings{alsoLIDs: hidden.lids()}); result.OK() {
			return kept, nil
		}
	}
	if result, _ := tables.check(checkSettings{}); !result.OK() {
		return nil, fmt.Errorf("the new tables fail the check:\n%v", result)
	}
	return tables, nil
}

// changedEntries compares two sets of tables of one subnet.
func changedEntries(before, after *Tables) (changed entriesBySwitch, count int) {
	changed = entriesBySwitch{}
	for sw, table := range after.All() {
		old := before.Of(sw)
		words := make([]uint64, blocksFor(max(len(old), len(table))))
		for number := range words {
			words[number] = old.block(number).differences(table.block(number))
			count += bits.OnesCount64(words[number])
		}
		changed[sw.GUID] = words
	}
	return changed, count
}
