// Package sim simulates an InfiniBand subnet inside the process, so that code
// written for a real one can be tested without hardware.
package sim
