// Package ibkit is the root of a pure-Go library for managing InfiniBand
// subnets. It holds no code; the work is done by these packages:
//
//   - [github.com/ibkit/ibkit/ibmad]: value types and the pipelined MAD client
//   - [github.com/ibkit/ibkit/ibmad/umad]: real ports on Linux
//   - [github.com/ibkit/ibkit/ibmad/ibsim]: ports of a running ibsim
//   - [github.com/ibkit/ibkit/ibmad/local]: opens one or the other
//   - [github.com/ibkit/ibkit/ibmad/capture]: packet captures
//   - [github.com/ibkit/ibkit/smp]: subnet management: discovery, the subnet graph, watching and port control
//   - [github.com/ibkit/ibkit/sa]: subnet administration records, notices and the path cache
//   - [github.com/ibkit/ibkit/pma]: port counters, sweeps and monitoring
//   - [github.com/ibkit/ibkit/mlx]: firmware, temperatures, cables and bit errors of NVIDIA's devices
//   - [github.com/ibkit/ibkit/dump]: the files of OpenSM and the diagnostic tools
//   - [github.com/ibkit/ibkit/lft]: forwarding tables: routing, checking and writing
//   - [github.com/ibkit/ibkit/qos]: VL arbitration, SL-to-VL tables and OpenSM's QoS policy
//   - [github.com/ibkit/ibkit/health]: what is wrong with a fabric, a path or a job
//   - [github.com/ibkit/ibkit/sim]: a simulated subnet, for tests and for other programs
//
// Start with examples/quickstart. Operators use the same code through the command cmd/ibkit.
package ibkit
