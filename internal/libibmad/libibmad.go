// Package libibmad builds a small C program that decodes MADs with libibmad and
// with OpenSM's ib_types.h. Tests hold our layouts against it, and benchmarks our
// speed, without cgo.
package libibmad

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

// Build compiles a program in this package's testdata, "decode" or "time", and
// returns its path.
func Build(tb testing.TB, name string) string {
	tb.Helper()
	const include = "/usr/include/infiniband"

	cc := testutil.Need(tb, "cc", "gcc")
	for header, debianPackage := range map[string]string{"mad.h": "libibmad-dev", "iba/ib_types.h": "libopensm-dev"} {
		if _, err := os.Stat(filepath.Join(include, header)); err != nil {
			testutil.Missing(tb, header, debianPackage)
		}
	}
	program := filepath.Join(tb.TempDir(), name)
	source := filepath.Join(testutil.Root(), "internal", "libibmad", "testdata", name+".c")
	if _, err := os.Stat(source); err != nil { // also makes go test notice a change to it
		tb.Fatal(err)
	}
	output, err := exec.Command(cc, "-O2", "-I", include, "-o", program, source, "-libmad").CombinedOutput()
	if err != nil {
		tb.Fatalf("cc: %v\n%s", err, output)
	}
	return program
}
