package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
)

// record wraps a port in a capture. A port that is opened
// again gets a file of its own, with the first free number after the name.
func (l *Live) record(port ibmad.Transport) (ibmad.Transport, error) {
	name := l.captureFile
	for n := 2; l.captured && exists(name); n++ {
		name = fmt.Sprintf("%s.%d", l.captureFile, n)
	}
	file, err := createCapture(name)
	if err != nil {
		return nil, errors.Join(err, port.Close())
	}
	l.captured = true
	return captureFile{capture.Record(port, file), file}, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// createCapture opens a file that can be written without losing data: a new or empty one, or a pipe.
func createCapture(name string) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && (info.Mode().IsRegular() && info.Size() > 0 || info.Mode().Type() == fs.ModeDevice) {
		err = fmt.Errorf("--capture: %s exists, and is not overwritten: remove it, or give another name", name)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// captureFile is a recorder that owns its file.
type captureFile struct {
	*capture.Recorder
	file *os.File
}

func (c captureFile) Close() error { return errors.Join(c.Recorder.Close(), c.file.Close()) }
