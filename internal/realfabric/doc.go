// Package realfabric compares ibkit with the tools of infiniband-diags on a real
// subnet. It is a test, and runs only when a port is named:
//
//	IBKIT_REAL_PORT=mlx5_0:1 go test -v -count=1 -run TestRealFabric ./internal/realfabric
//
// It only reads. docs/real-hosts.md says what it sends.
package realfabric
