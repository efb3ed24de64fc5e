// Package cli is what the commands share: their common flags, the way they open a
// port and files, and their exit statuses.
package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrFound tells [Main] that the job was done and found something: errors,
// differences or loops. It is not printed.
var ErrFound = errors.New("found something")

// Status tells [Main] to exit with a status that a job has chosen itself. It is not printed.
type Status int

func (s Status) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Stdout is the standard output, buffered. [Main] flushes it and reports a failed
// write, so printing to it needs no checks.
var Stdout = bufio.NewWriterSize(os.Stdout, 64<<10)

// running is the command that the command line names, such as "ibkit route check".
var running string

// Job is the work of a command. It gets the arguments that are not flags.
type Job func(ctx context.Context, args []string) error

// jobError marks the outcome of a [Job]. Any other error is about the command line.
type jobError struct{ error }

// Run turns a job into a command's RunE. A signal ends the job's context.
func Run(job Job) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		running = cmd.CommandPath()
		return jobError{job(untilInterrupted(), args)}
	}
}

// Main runs the command that the command line names, closes what it opened, and exits.
// The status is 0 if the job returns nil, and 1 for [ErrFound] alone. Any other error is
// printed, and gives 2. A job may join errors with [errors.Join].
func Main(root *cobra.Command) {
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.SetOut(Stdout)
	root.SetHelpFunc(printHelp)
	root.AddCommand(newManCommand())
	cmd, err := root.ExecuteC()
	if outcome, ran := errors.AsType[jobError](err); ran {
		err = outcome.error
	} else if running = cmd.CommandPath(); err != nil {
		err = Usagef("%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if failure := Stdout.Flush(); !errors.Is(err, failure) { // the job may have met it already
		err = errors.Join(err, failure)
	}
	os.Exit(report(errors.Join(err, openClient().Close())))
}

// version returns the version of the module that the program was built from.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "unknown"
}

// Usagef returns the error for a wrong command line.
func Usagef(format string, args ...any) error {
	return fmt.Errorf(format+" (see %s --help)", append(args, running)...)
}

// Warn prints to the standard error what does not change the exit status.
func Warn(format string, args ...any) {
	words := strings.Fields(running)
	program := strings.Join(words[:min(len(words), 2)], " ")
	fmt.Fprintf(os.Stderr, "%s: %s\n", program, fmt.Sprintf(format, args...))
}

// PrintJSON writes one value to [Stdout], on a line of its own.
func PrintJSON(value any) error { return json.NewEncoder(Stdout).Encode(value) }

// report prints err, each node on a line of its own, and returns the exit status.
func report(err error) (status int) {
	switch err := err.(type) { //nolint:errorlint // a wrapped error is printed whole
	case nil:
		return 0
	case Status:
		return int(err)
	case *smp.PartialError:
		for _, cause := range err.Unwrap() {
			Warn("%s: %v", err.Op, cause)
		}
		return 2
	case interface {
		error
		Unwrap() []error
	}:
		if parts := err.Unwrap(); err.Error() == errors.Join(parts...).Error() {
			for _, part := range slices.Compact(slices.Clone(parts)) {
				status = max(status, report(part))
			}
			return status
		}
	}
	switch {
	case errors.Is(err, ErrFound):
		return 1
	case errors.Is(err, syscall.EPIPE): // the reader has seen enough
	case errors.Is(err, context.Canceled):
		Warn("interrupted")
	default:
		Warn("%v", err)
	}
	return 2
}

// untilInterrupted returns a context that a signal ends. The program then has a
// moment to say what it did on the fabric. However it ends, its port is closed
// first, because ibsim loses a slot that is not given back.
func untilInterrupted() context.Context {
	const grace = 5 * time.Second

	signal.Ignore(syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // asking for it would undo nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		if openClient() != nil {
			time.Sleep(max(grace, time.Duration(longerGrace.Load())))
		}
		opened.Lock() // for good: no port may be opened now
		os.Exit(report(errors.Join(ctx.Err(), opened.client.Close())))
	})
	return ctx
}

var longerGrace atomic.Int64

// AllowAfterSignal gives a job that still has work to do after a signal this long for it.
func AllowAfterSignal(d time.Duration) { longerGrace.Store(int64(d)) }

// opened holds the program's client. That may be nil, which is safe to close. Its mutex is held
// while a port is being opened, so that a signal at that moment does not leave the port behind.
var opened struct {
	sync.Mutex
	client *ibmad.Client
}

func openClient() *ibmad.Client {
	opened.Lock()
	defer opened.Unlock()
	return opened.client
}
