// Package mlx reads what NVIDIA's (Mellanox's) adapters and switches know beyond the
// standard: firmware and serial numbers, temperatures, and for each port its module
// with light levels, its bit error rates, and why its link is down. [Read] asks one
// device, and [Sweep] all of a subnet.
//
// It sends only Gets, and clears nothing. What a device does not have is absent from
// the result, and is no error. The layouts agree with those of vendstat and mstflint,
// but no device has confirmed them.
package mlx

//go:generate go run ../internal/codecgen
