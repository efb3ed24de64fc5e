package testutil

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// daemon is a program that runs until its test ends, and all that it has printed.
type daemon struct {
	cmd  *exec.Cmd
	stop func()

	mu      sync.Mutex
	changed sync.Cond
	output  bytes.Buffer
	ended   bool
}

func startDaemon(tb testing.TB, cmd *exec.Cmd) *daemon {
	tb.Helper()
	d := &daemon{cmd: cmd}
	d.changed.L = &d.mu
	cmd.Stdout = d
	if cmd.Stderr == nil {
		cmd.Stderr = d
	}
	dieWithParent(cmd)
	must(tb, cmd.Start())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.ended = true
		d.changed.Broadcast()
	}()
	d.stop = func() {
		_ = cmd.Process.Kill()
		<-done
	}
	tb.Cleanup(d.stop)
	return d
}

func (d *daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changed.Broadcast()
	return d.output.Write(p)
}

func (d *daemon) printed() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.String()
}

// await waits until the program has printed mark, somewhere after offset. It
// returns the output from there to the end of mark, and false if the program
// ended first. One that hangs is killed.
func (d *daemon) await(offset int, mark string) (string, bool) {
	const patience = 5 * time.Minute
	defer time.AfterFunc(patience, d.stop).Stop()

	d.mu.Lock()
	defer d.mu.Unlock()
	for searched := offset; ; d.changed.Wait() {
		all := d.output.Bytes()
		if i := bytes.Index(all[searched:], []byte(mark)); i >= 0 {
			return string(all[offset : searched+i+len(mark)]), true
		}
		if d.ended {
			return string(all[offset:]), false
		}
		searched = max(searched, len(all)-len(mark))
	}
}

// tail returns the last lines of a text, for a test's log.
func tail(text string) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(len(lines)-30, 0):], "\n")
}
