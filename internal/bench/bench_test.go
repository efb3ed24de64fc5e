// Package bench_test times ibkit beside the C tools, in one run and on the same
// input. docs/benchmarks.md has the commands and the results.
package bench_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ibkit/ibkit/internal/testutil"
)

// sideBySide runs our job and the peers' in turns, once for each iteration. It
// reports the median time of each, and how many times as long each peer takes.
func sideBySide(b *testing.B, ours func(), peers map[string]func()) {
	b.Helper()
	times := map[string][]time.Duration{}
	measure := func(name string, job func()) {
		began := time.Now()
		job()
		times[name] = append(times[name], time.Since(began))
	}
	ours() // builds the example, and warms the caches
	for b.Loop() {
		measure("ibkit", ours)
		for name, job := range peers {
			measure(name, job)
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
