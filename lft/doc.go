// Package lft computes, checks and writes the linear forwarding tables of a
// subnet's switches, so that a routing can be tried offline, proved safe, and
// only then put on the fabric.
package lft
