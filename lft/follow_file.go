package lft

import (
	"cmp"
	"context"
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

// foreignFileError means that a file is not a dump of the subnet's tables, and must not be replaced.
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
		return fmt.Errorf("%s is not a regular file", f.name)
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
	afresh       bool // the routing kept nothing of the file
}

// rewrite routes the usable part of a subnet, and replaces the file if an entry differs.
// Unless it is to route afresh, it stays close to the file. Once ctx has ended it starts no write.
func (f *routingFile) rewrite(ctx context.Context, subnet, usable *smp.Subnet, afresh bool) (*rewrite, error) {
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
	if r.afresh = afresh || f.tables == nil; r.afresh {
		r.tables, err = routeAfresh(usable, hidden)
	} else {
		r.tables, err = routeSoundly(old, hidden)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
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
		if kept := hidden.keepSoundlyIn(tables, mend); kept != nil {
			return kept, nil
		}
	}
	return checked(tables)
}

// routeAfresh returns tables that pass the check, and have the best balance. It gives up
// no path to a hidden LID for that balance.
func routeAfresh(usable *smp.Subnet, hidden *hidden) (*Tables, error) {
	tables, err := Route(usable, WithAuto())
	if tables == nil {
		return nil, err
	}
	if len(hidden.exits) == 0 {
		return checked(tables)
	}
	if kept := hidden.keepSoundlyIn(tables, true); kept != nil {
		return kept, nil
	}
	return nil, errors.New("a fresh routing fails the check with the paths to the nodes that do not answer")
}

func checked(tables *Tables) (*Tables, error) {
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
