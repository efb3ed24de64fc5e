package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

var progress struct {
	sync.Mutex
	shown time.Time
}

var onTerminal = sync.OnceValue(func() bool { return term.IsTerminal(int(os.Stderr.Fd())) })

// Progress shows what the program is doing, in place of what it last showed, if the
// standard error is a terminal. The empty text erases the line.
func Progress(text string) {
	const eraseLine = "\r\x1b[K"
	if onTerminal() {
		fmt.Fprint(os.Stderr, eraseLine, text)
	}
}

// Progressf is like [Progress] for a count that changes often: it shows ten a second.
func Progressf(format string, args ...any) {
	progress.Lock()
	defer progress.Unlock()
	if time.Since(progress.shown) > 100*time.Millisecond {
		progress.shown = time.Now()
		Progress(fmt.Sprintf(format, args...))
	}
}
