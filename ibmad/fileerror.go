package ibmad

import "fmt"

// FileError is what is wrong at one place in a file. The file readers of all packages
// return it.
type FileError struct {
	File string // from the reader's Name method, as an *os.File has; or empty
	Line int    // from 1; 0 for the file as a whole
	Err  error
}

// Error returns "file:line: cause", without the parts that are not known.
func (e *FileError) Error() string {
	switch {
	case e.File != "" && e.Line != 0:
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
	case e.File != "":
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	case e.Line != 0:
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprint(e.Err)
}

// Unwrap returns the cause.
func (e *FileError) Unwrap() error { return e.Err }
