// Package smp speaks the subnet management protocol (IBA chapter 14).
//
// [Discover] walks the fabric and returns it as a [Subnet], a graph of nodes and
// ports that the rest of ibkit works on, and [Watch] keeps that current. [Get] and
// [Set] read and write one attribute of one node, by LID or by directed route, and a
// [Visit] works on many nodes at once. [NewPortPlan] disables, enables or resets a link.
//
// A result may lack the nodes or ports that could not be read: see [IsPartial].
package smp

//go:generate go run ../internal/codecgen
