package graph

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/ibkit/ibkit/internal/fanout"
)

// InParallel does the jobs 0 to n-1 on every CPU. Each goroutine makes a worker
// for itself and takes jobs in rising order. It returns the workers.
func InParallel[W any](n int, newWorker func() W, do func(w W, job int)) []W {
	const most = 16 // a worker can take megabytes, and memory is the limit long before this
	workers := make([]W, min(n, runtime.GOMAXPROCS(0), most))
	var next atomic.Int64
	_ = fanout.Each(context.Background(), len(workers), len(workers), func(i int) error { // no job fails
		workers[i] = newWorker()
		for job := int(next.Add(1)) - 1; job < n; job = int(next.Add(1)) - 1 {
			do(workers[i], job)
		}
		return nil
	})
	return workers
}

// Fill sets every element of s, as fast as memory can be copied.
func Fill[T any](s []T, value T) {
	if len(s) == 0 {
		return
	}
	s[0] = value
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}

// Rows returns n rows of one width, in one piece of memory, all set to a value.
func Rows[T any](n, width int, value T) [][]T {
	all, rows := slices.Repeat([]T{value}, n*width), make([][]T, n)
	for i := range rows {
		rows[i] = all[i*width : (i+1)*width]
	}
	return rows
}

// Each does the jobs 0 to n-1 on every CPU.
func Each(n int, do func(job int)) {
	InParallel(n, func() struct{} { return struct{}{} }, func(_ struct{}, job int) { do(job) })
}
