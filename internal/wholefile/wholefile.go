// Package wholefile writes files that appear whole, or not at all.
package wholefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Create writes a file that must not exist yet. It appears whole, or not at all.
func Create(name string, write func(io.Writer) error) error {
	err := publish(name, write, os.Link)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w", name, fs.ErrExist)
	}
	return err
}

// Replace writes a file that may exist. A reader sees the old one or the new one, whole.
// The file keeps its mode, and a symbolic link to it stays a link. A device or a pipe is
// refused.
func Replace(name string, write func(io.Writer) error) error {
	old, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return publish(name, write, os.Rename)
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file, and is not replaced", name)
	}
	name, err = filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	return publish(name, write, func(draft, name string) error {
		if err := os.Chmod(draft, old.Mode().Perm()); err != nil {
			return err
		}
		return os.Rename(draft, name)
	})
}

// publish writes a draft beside the file, and moves it into place once it is on the disk.
func publish(name string, write func(io.Writer) error, move func(from, to string) error) error {
	draft, err := os.OpenFile(name+".draft-"+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return move(draft.Name(), name)
}
