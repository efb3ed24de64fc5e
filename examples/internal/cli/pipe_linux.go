package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// Forwarding tables run to hundreds of megabytes. Through a pipe of the usual 64 kB, the two
// programs would spend more time waking each other than working.
func init() {
	_, _ = unix.FcntlInt(os.Stdout.Fd(), unix.F_SETPIPE_SZ, 1<<20) // it need not be a pipe
}
