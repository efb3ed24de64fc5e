// Package sa asks the subnet administrator, the part of the subnet manager that
// answers questions (IBA chapter 15). Any host may ask, even one that cannot send
// SMPs.
//
// [Get] and [GetTable] read records of any kind: the filter is a record in which
// you set the fields that must match. A [Cache] knows the path, and so the SL, to
// every destination. [ReadSubnet] builds the whole graph from the SA's tables, and
// [ReadNode] and [ReadNeighborhood] a small part of it. [Subscribe] tells of changes
// as they happen. [Set] and [Delete] join and leave multicast groups, and register services.
package sa

//go:generate go run ../internal/codecgen
