package testutil

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a program from outliving a test that crashes.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
