package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

// wirePackage is a package and its wire types, in source order.
type wirePackage struct {
	*types.Package
	wireTypes []wireType
}

type wireType struct {
	name   string
	size   int    // in bytes
	id     string // the attribute ID as written, if there is one
	fields []field
	gaps   []gap
}

type field struct {
	name          string
	typ           types.Type
	tag           reflect.StructTag
	offset, width int    // in bits
	option        string // "nonzero", "cut" or none
}

// gap is the bits of one byte that no field covers.
type gap struct {
	index int
	mask  byte
}

// loader type-checks packages from their source.
type loader struct {
	fset     *token.FileSet
	imported map[string]*types.Package
}

// Import loads only our own packages. Wire types are made of nothing else, and
// the standard library would take seconds.
func (l *loader) Import(path string) (*types.Package, error) {
	if pkg := l.imported[path]; pkg != nil {
		return pkg, nil
	}
	if !strings.HasPrefix(path, module+"/") {
		return nil, errors.ErrUnsupported
	}
	dir, err := exec.Command("go", "list", "-find", "-f", "{{.Dir}}", path).Output()
	if err != nil {
		return nil, err
	}
	l.imported[path], _, err = l.check(path, strings.TrimSpace(string(dir)))
	return l.imported[path], err
}

func (l *loader) check(path, dir string) (*types.Package, []*ast.File, error) {
	listing, err := build.ImportDir(dir, 0)
	if err != nil {
		return nil, nil, err
	}
	var files []*ast.File
	for _, name := range listing.GoFiles {
		if name == output {
			continue
		}
		file, err := parser.ParseFile(l.fset, filepath.Join(dir, name), nil, parser.ParseComments)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	// Type errors are expected: the package uses the methods we have yet to write.
	config := types.Config{Importer: l, IgnoreFuncBodies: true, Error: func(error) {}}
	checked, _ := config.Check(path, l.fset, files, nil)
	return checked, files, nil
}

func load(dir string) (*wirePackage, error) {
	l := &loader{token.NewFileSet(), map[string]*types.Package{}}
	checked, files, err := l.check(dir, dir)
	if err != nil {
		return nil, err
	}
	pkg := &wirePackage{Package: checked}
	for _, file := range files {
		for _, decl := range file.Decls {
			name, args, ok := directive(decl)
			if !ok {
				continue
			}
			t, err := newWireType(checked.Scope().Lookup(name), args)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", l.fset.Position(decl.Pos()), name, err)
			}
			pkg.wireTypes = append(pkg.wireTypes, t)
		}
	}
	return pkg, nil
}

// directive returns the name of the type that decl declares and the arguments
// of its //ib:wire line.
func directive(decl ast.Decl) (name string, args []string, ok bool) {
	gen, ok := decl.(*ast.GenDecl)
	if !ok || gen.Tok != token.TYPE || gen.Doc == nil {
		return "", nil, false
	}
	for _, comment := range gen.Doc.List {
		rest, found := strings.CutPrefix(comment.Text, "//ib:wire ")
		if spec, isType := gen.Specs[0].(*ast.TypeSpec); found && isType {
			return spec.Name.Name, strings.Fields(rest), true
		}
	}
	return "", nil, false
}

func newWireType(object types.Object, args []string) (wireType, error) {
	t := wireType{name: object.Name()}
	for _, arg := range args {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "size":
			t.size, _ = strconv.Atoi(value)
		case "id":
			t.id = value
		default:
			return t, fmt.Errorf("unknown argument %q", arg)
		}
	}
	structure, ok := object.Type().Underlying().(*types.Struct)
	if !ok || t.size <= 0 {
		return t, errors.New("a wire type is a struct with a size")
	}
	reserved := 0
	for i := range structure.NumFields() {
		v := structure.Field(i)
		if array, ok := v.Type().(*types.Array); ok && v.Name() == "reserved" {
			reserved = int(array.Len())
			continue
		}
		if structure.Tag(i) == `ib:"-"` {
			continue
		}
		f, err := newField(v, structure.Tag(i))
		if err != nil {
			return t, err
		}
		t.fields = append(t.fields, f)
	}
	if err := t.findGaps(); err != nil {
		return t, err
	}
	if reserved != len(t.gaps) {
		return t, fmt.Errorf("the gaps between its fields need \"reserved [%d]byte\"", len(t.gaps))
	}
	return t, nil
}

func newField(v *types.Var, tag string) (field, error) {
	f := field{name: v.Name(), typ: v.Type(), tag: reflect.StructTag(tag)}
	if n, _ := fmt.Sscanf(f.tag.Get("ib"), "%d,%d,%s", &f.offset, &f.width, &f.option); n < 2 {
		return f, fmt.Errorf(`field %s needs a tag ib:"offset,width"`, f.name)
	}
	if f.option != "" && f.option != "nonzero" && f.option != "cut" {
		return f, fmt.Errorf("field %s has the unknown option %q", f.name, f.option)
	}
	return f, nil
}

func (t *wireType) findGaps() error {
	covered := make([]byte, t.size)
	for _, f := range t.fields {
		if f.offset < 0 || f.width <= 0 || f.offset+f.width > 8*t.size {
			return fmt.Errorf("field %s lies outside the type's %d bytes", f.name, t.size)
		}
		for bit := f.offset; bit < f.offset+f.width; bit++ {
			mask := byte(0x80) >> (bit % 8)
			if covered[bit/8]&mask != 0 {
				return fmt.Errorf("field %s overlaps another at bit %d", f.name, bit)
			}
			covered[bit/8] |= mask
		}
	}
	for i, mask := range covered {
		if mask != 0xff {
			t.gaps = append(t.gaps, gap{i, ^mask})
		}
	}
	return nil
}
