// Package testutil runs outside programs for tests: ibsim, OpenSM, the
// diagnostic tools, a kernel in QEMU, and our own programs.
package testutil

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Missing ends a test that lacks something from a Debian package: it skips, or
// fails under CI=true.
func Missing(tb testing.TB, what, debianPackage string) {
	tb.Helper()
	lacking(tb, "%s is missing: install the Debian package %s", what, debianPackage)
}

func lacking(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Need returns the path of a program, or calls [Missing].
func Need(tb testing.TB, program, debianPackage string) string {
	tb.Helper()
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(tb, program, debianPackage)
	return ""
}

// Root returns the folder of the repository.
func Root() string {
	dir := startDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testutil")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// startDir is the folder of the package under test, whatever a test changes to.
var startDir, _ = os.Getwd()

// Shared returns the path of a file or folder of reference data, such as
// "opensm/fattree". That data is kept outside the repository, in
// ../shared/testdata, and the test is skipped without it.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(), "..", "shared", "testdata", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("no reference data: %v", err)
	}
	return path
}

// WriteFile puts a file into a new temporary folder, and returns its path.
func WriteFile(tb testing.TB, name, content string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	must(tb, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Exit           int // -1 if a signal ended it
}

// Lines returns the lines of the standard output.
func (r Result) Lines() []string {
	return strings.Split(strings.TrimSuffix(r.Stdout, "\n"), "\n")
}

// Run runs a command to its end. An exit status is no failure of the test.
func Run(tb testing.TB, cmd *exec.Cmd) Result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		tb.Fatalf("%v: %v", cmd, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

var programs sync.Map // folder to func() (string, error)

// Command returns the command line "ibkit name args". The name "exporter" stands for
// ibkit-exporter, and that of a folder in examples for that example. The program is
// built on first use. It does not see an ibsim that the environment names.
func Command(tb testing.TB, name string, args ...string) *exec.Cmd {
	tb.Helper()
	folder := filepath.Join("examples", name)
	if name == "exporter" {
		folder = filepath.Join("cmd", "ibkit-exporter")
	} else if _, err := os.Stat(filepath.Join(Root(), folder, "main.go")); err != nil {
		folder, args = filepath.Join("cmd", "ibkit"), append([]string{name}, args...)
	}
	once, _ := programs.LoadOrStore(folder, sync.OnceValues(func() (string, error) { return build(folder) }))
	path, err := once.(func() (string, error))()
	must(tb, err)
	cmd := exec.CommandContext(tb.Context(), path, args...)
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME=", "SIM_HOST=")
	return cmd
}

// RunCommand runs the command that [Command] returns, with no ibsim.
func RunCommand(tb testing.TB, name string, args ...string) Result {
	tb.Helper()
	return Run(tb, Command(tb, name, args...))
}

// build builds into a folder that lasts, so that the next run has nothing
// to link. Each package under test has its own, since they run at the same time.
func build(folder string) (string, error) {
	name := filepath.Base(folder)
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	here, _ := os.Getwd()
	key := sha256.Sum256([]byte(here))
	path := filepath.Join(cache, "ibkit-test", fmt.Sprintf("%x", key[:8]), name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, ".")
	cmd.Dir = filepath.Join(Root(), folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return path, nil
}
