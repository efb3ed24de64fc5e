// Package cli is what the example programs share: their common flags, the way
// they open a port and files, and their exit statuses.
package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// ErrFound tells [Main] that the job was done and found something: errors,
// differences or loops. It is not printed.
var ErrFound = errors.New("found something")

// Stdout is the standard output, buffered. [Main] flushes it and reports a failed
// write, so printing to it needs no checks.
var Stdout = bufio.NewWriterSize(os.Stdout, 64<<10)

var program = filepath.Base(os.Args[0])

// Main parses the flags of [pflag.CommandLine], calls run with the other
// arguments, closes what was opened, and exits: with 0 if run returns nil, with
// 1 for [ErrFound] alone, and otherwise with 2, after printing the error. Errors
// may be joined with [errors.Join]. An interrupt ends run's context.
func Main(usage string, run func(ctx context.Context, args []string) error) {
	const boolSyntax = "[=true|false]" // pflag shows it on every switch

	flags := pflag.CommandLine
	flags.Init(program, pflag.ContinueOnError)
	flags.SortFlags = false
	pflag.Usage = func() {}
	err := flags.Parse(os.Args[1:])
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Fprintf(Stdout, "%s\n\nFlags:\n%s", usage, strings.ReplaceAll(flags.FlagUsages(), boolSyntax, strings.Repeat(" ", len(boolSyntax))))
		err = nil
	case err != nil:
		err = Usagef("%w", err)
	default:
		err = run(untilInterrupted(), flags.Args())
	}
	if failure := Stdout.Flush(); !errors.Is(err, failure) { // run may have met it already
		err = errors.Join(err, failure)
	}
	os.Exit(report(errors.Join(err, openClient().Close())))
}

// Usagef returns the error for a wrong command line.
func Usagef(format string, args ...any) error {
	return fmt.Errorf(format+" (see %s --help)", append(args, program)...)
}

// Warn prints to the standard error what does not change the exit status.
func Warn(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", program, fmt.Sprintf(format, args...))
}

// PrintJSON writes one value to [Stdout], on a line of its own.
func PrintJSON(value any) error { return json.NewEncoder(Stdout).Encode(value) }

// report prints err, each node on a line of its own, and returns the exit status.
func report(err error) (status int) {
	switch err := err.(type) { //nolint:errorlint // a wrapped error is printed whole
	case nil:
		return 0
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
			time.Sleep(grace)
		}
		opened.Lock() // for good: no port may be opened now
		os.Exit(report(errors.Join(ctx.Err(), opened.client.Close())))
	})
	return ctx
}

// opened is the program's client, or nil, which can be closed too. Its mutex is held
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
