package wholefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestFilesAppearWhole(t *testing.T) {
	dir := t.TempDir()
	name, full := filepath.Join(dir, "file"), errors.New("the disk is full")
	for _, step := range []struct {
		publish       func(string, func(io.Writer) error) error
		text          string
		failure, want error
		has           string
	}{
		{Create, "cut", full, full, ""},
		{Create, "first", nil, nil, "first"},
		{Create, "second", nil, fs.ErrExist, "first"},
		{Replace, "cut", full, full, "first"},
		{Replace, "third", nil, nil, "third"},
	} {
		err := step.publish(name, func(w io.Writer) error {
			_, err := io.WriteString(w, step.text)
			return errors.Join(err, step.failure)
		})
		has, _ := os.ReadFile(name)
		files, _ := os.ReadDir(dir)
		if !errors.Is(err, step.want) || string(has) != step.has || len(files) != min(1, len(has)) {
			t.Errorf("writing %q: error %v, the file has %q, and the folder %v", step.text, err, has, files)
		}
	}
}
