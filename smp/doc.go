// Package smp speaks the subnet management protocol (IBA chapter 14).
//
// [Discover] walks the fabric and returns it as a [Subnet], a graph of nodes and
// ports that the rest of ibkit works on. [Get] and [Set] read and write one
// attribute of one node, by LID or by directed route.
package smp

//go:generate go run ../internal/codecgen
