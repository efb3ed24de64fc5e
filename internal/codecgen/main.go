// Codecgen writes codec_gen.go for the package in the current directory.
//
// A wire type is a struct whose doc comment ends in a directive that gives its
// size in bytes and, for an attribute, its ID:
//
//	//ib:wire size=64 id=0x0015
//
// Each field's tag gives its offset and its width, in bits, as the IBA's tables
// do:
//
//	LID ibmad.LID `ib:"128,16"`
//
// A field is an integer, signed or not, a bool, a string padded with NULs, another
// wire type, or an array of integers or of wire types; the width of an array is
// that of all its elements. Where the fields leave gaps, the struct needs a
// field "reserved [N]byte", with a byte for each byte that has a gap. It keeps
// those bits, so that a read-modify-write does not change what we do not know.
// A field tagged `ib:"-"` is not on the wire.
//
// An option may follow the width. With "cut", the field holds only the start of
// another wire type. With "nonzero", zero on the wire is 1<<width in Go, which
// leaves Go's zero to mean "not set".
//
// Each type gets UnmarshalBinary and AppendBinary. One with an ID is an attribute
// of its package's class. It also gets AttributeID and AttributeType and, if it is
// exported, a line in the package's function Attributes.
//
// In an SA record, a second tag gives the field's bits in the component mask:
//
//	sa:"4"        bit 4
//	sa:"0-1"      bits 0 and 1
//	sa:"7+"       from bit 7, one for each element of an array; or for each field
//	              of a wire type, and for each gap between its fields
//	sa:"3+,-Name" the same, but the field Name counts as a gap
//
// Such a record also gets the methods differences and maskOf and, if it has an
// ID, a line in the function Tables. Its package declares the types Mask, Table
// and tableOf, and the constant noComponent that stands for the fields with no bit.
package main

import (
	"fmt"
	"os"
)

const output = "codec_gen.go"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "codecgen:", err)
		os.Exit(1)
	}
}

func run() error {
	pkg, err := load(".")
	if err != nil {
		return err
	}
	source, err := emit(pkg)
	if err != nil {
		return err
	}
	return os.WriteFile(output, source, 0o644)
}
