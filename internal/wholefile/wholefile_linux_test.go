package wholefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestReplaceKeepsWhatANameIs(t *testing.T) {
	dir := t.TempDir()
	file, link, pipe := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Symlink(file, link), syscall.Mkfifo(pipe, 0o600)); err != nil {
		t.Fatal(err)
	}
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, "new")
		return err
	}
	if Replace(pipe, write) == nil {
		t.Error("no error for a pipe")
	}
	err := Replace(link, write)
	if has, _ := os.ReadFile(file); err != nil || string(has) != "new" {
		t.Errorf("through a link: %q, %v", has, err)
	}
	for name, want := range map[string]fs.FileMode{file: 0o600, link: fs.ModeSymlink | 0o777, pipe: fs.ModeNamedPipe | 0o600} {
		if info, err := os.Lstat(name); err != nil || info.Mode() != want {
			t.Errorf("%s is no longer %v: %v", name, want, err)
		}
	}
}
