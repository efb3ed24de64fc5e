// Package lists has what package slices lacks.
package lists

import "slices"

// Group returns the items that have each key, in the order in which the keys first come.
func Group[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, known := index[k]
		if !known {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Map returns what convert makes of each item, or nil if there are none.
func Map[T, U any](items []T, convert func(T) U) []U {
	all := slices.Grow([]U(nil), len(items))
	for _, item := range items {
		all = append(all, convert(item))
	}
	return all
}

// Runs cuts a list wherever an item does not follow on from the one before it.
func Runs[T any](items []T, follows func(before, item T) bool) (runs [][]T) {
	start := 0
	for end := 1; end <= len(items); end++ {
		if end == len(items) || !follows(items[end-1], items[end]) {
			runs, start = append(runs, items[start:end:end]), end
		}
	}
	return runs
}
