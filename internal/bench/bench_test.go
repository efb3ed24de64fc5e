// Package bench_test times ibkit beside the C tools, in one run and on the same
// input. docs/benchmarks.md has the commands and the results.
package bench_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
)

// sideBySide runs our job and the peers' in turns, once for each iteration. It
// reports the median time of each, and how many times as long each peer takes.
func sideBySide(b *testing.B, ours func(), peers map[string]func()) {
	b.Helper()
	jobs := map[string]func() time.Duration{}
	for name, job := range peers {
		jobs[name] = func() time.Duration { return timed(job) }
	}
	timesSideBySide(b, func() time.Duration { return timed(ours) }, jobs)
}

func timed(job func()) time.Duration {
	began := time.Now()
	job()
	return time.Since(began)
}

// timesSideBySide is sideBySide for jobs that time themselves, to leave out their set-up.
func timesSideBySide(b *testing.B, ours func() time.Duration, peers map[string]func() time.Duration) {
	b.Helper()
	times := map[string][]time.Duration{}
	ours() // builds the command, and warms the caches
	for b.Loop() {
		times["ibkit"] = append(times["ibkit"], ours())
		for name, job := range peers {
			times[name] = append(times[name], job())
		}
	}
	median := func(name string) float64 {
		slices.Sort(times[name])
		return times[name][len(times[name])/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median("ibkit"), "s-ibkit")
	for name := range peers {
		b.ReportMetric(median(name), "s-"+name)
		b.ReportMetric(median(name)/median("ibkit"), "x-"+name)
	}
}

// succeeded ends the benchmark if a program could not do its job.
func succeeded(b *testing.B, result testutil.Result) {
	b.Helper()
	if result.Exit != 0 && result.Exit != 1 || result.Stdout == "" {
		b.Fatalf("exit status %d: %s", result.Exit, result.Stderr)
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func createFile(b *testing.B, name string, write func(io.Writer) error) string {
	b.Helper()
	f, err := os.Create(filepath.Join(b.TempDir(), name))
	must(b, err)
	must(b, write(f))
	must(b, f.Sync()) // or the kernel would write it out during the timing
	must(b, f.Close())
	return f.Name()
}

func readFile[T any](b *testing.B, path string, read func(io.Reader) (T, error)) T {
	b.Helper()
	f, err := os.Open(path)
	must(b, err)
	defer f.Close()
	result, err := read(f)
	must(b, err)
	return result
}
