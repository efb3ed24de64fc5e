package main

import (
	"fmt"
	"go/token"
	"strings"
)

// classes gives the class of each package's attributes, as its code spells it.
var classes = map[string]string{
	"ibmad": "AnyServiceClass",
	"smp":   "ibmad.ClassSMP",
	"sa":    "ibmad.ClassSA",
	"pma":   "ibmad.ClassPMA",
	"mlx":   "Class",
}

// ibmad returns the qualifier that the generated code needs for names of package ibmad.
func (e *emitter) ibmad() string {
	if e.pkg.Name() == "ibmad" {
		return ""
	}
	e.imports[module+"/ibmad"] = true
	return "ibmad."
}

// identity writes the methods that tell which attribute a type is.
func (e *emitter) identity(t wireType) {
	e.imports["reflect"] = true
	e.line("\n// AttributeID returns %s.", t.id)
	e.line("func (*%s) AttributeID() %sAttributeID { return %s }", t.name, e.ibmad(), t.id)
	e.line("\n// AttributeType returns the attribute's class, ID, name and type.")
	e.line("func (*%s) AttributeType() %sAttributeType {", t.name, e.ibmad())
	e.line("return %sAttributeType{Class: %s, ID: %s, Name: %q, Type: reflect.TypeFor[%[4]s]()}\n}",
		e.ibmad(), classes[e.pkg.Name()], t.id, t.name)
}

// catalogue writes the lists of the package's attributes. They are functions, so
// that a program that does not call them neither links nor initializes anything.
func (e *emitter) catalogue() error {
	var attributes, tables strings.Builder
	for _, t := range e.pkg.wireTypes {
		if t.id != "" && classes[e.pkg.Name()] == "" {
			return fmt.Errorf("%s has an ID, but package %s has no class in the generator's table", t.name, e.pkg.Name())
		}
		if t.id == "" || !token.IsExported(t.name) {
			continue
		}
		fmt.Fprintf(&attributes, "(*%s)(nil).AttributeType(),\n", t.name)
		if t.hasComponents() {
			fmt.Fprintf(&tables, "tableOf[%s, *%[1]s]{},\n", t.name)
		}
	}
	if attributes.Len() > 0 {
		e.line("\n// Attributes lists the attribute types of this package.")
		e.line("func Attributes() []%sAttributeType {\nreturn []%[1]sAttributeType{\n%s}\n}", e.ibmad(), &attributes)
	}
	if tables.Len() > 0 {
		e.line("\n// Tables lists the tables that this package has a record type for.")
		e.line("func Tables() []Table {\nreturn []Table{\n%s}\n}", &tables)
	}
	return nil
}
