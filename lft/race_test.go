//go:build race

package lft_test

// The race detector makes routing ten times as slow.
func init() { hundredsOfSubnets, generatedTrees = 2, 30 }
