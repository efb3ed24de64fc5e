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
// A field is an unsigned integer, a bool, a string padded with NULs, another
// wire type, or an array of integers or of wire types; the width of an array is
// that of all its elements. Where the fields leave gaps, the struct needs a
// field "reserved [N]byte", with a byte for each byte that has a gap. It keeps
// those bits, so that a read-modify-write does not change what we do not know.
//
// Each type gets UnmarshalBinary and AppendBinary, and AttributeID if it has an
// ID.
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
