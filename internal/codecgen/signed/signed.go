// Package signed has a wire type with signed fields of every shape, for the
// generator's tests.
package signed

//go:generate go run ..

// Numbers has fields inside a byte, across bytes, and as wide as their types.
//
//ib:wire size=16
type Numbers struct {
	Three  int8    `ib:"0,3"`
	Eleven int32   `ib:"3,11"`
	Two    int8    `ib:"14,2"`
	Half   int16   `ib:"16,16"`
	Each   [4]int8 `ib:"32,32"`
	Whole  int64   `ib:"64,64"`
}
