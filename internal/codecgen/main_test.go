package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func generate(dir string) ([]byte, error) {
	pkg, err := load(dir)
	if err != nil {
		return nil, err
	}
	return emit(pkg)
}

func generateFrom(t *testing.T, source string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	source = "package p\n" + strings.ReplaceAll(source, "'", "`")
	if err := os.WriteFile(filepath.Join(dir, "p.go"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	code, err := generate(dir)
	return strings.Join(strings.Fields(string(code)), " "), err
}

// What that code does is tested against C, in internal/libibmad.
func TestGeneratedCodeIsCurrent(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join("..", "..", "*", output))
	files = append(files, filepath.Join("signed", output))
	if len(files) < 4 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			have, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if want, err := generate(filepath.Dir(file)); err != nil || !bytes.Equal(bytes.ReplaceAll(have, []byte("\r"), nil), want) {
				t.Errorf("run go generate ./... (error: %v)", err)
			}
		})
	}
}

func TestComponents(t *testing.T) {
	code, err := generateFrom(t, `
//ib:wire size=4
type Inner struct {
	A uint8 'ib:"0,4"'
	B uint8 'ib:"8,8"'
	New uint8 'ib:"16,8"'
	C uint8 'ib:"24,8"'
	reserved [1]byte
}

//ib:wire size=9
type Record struct {
	One uint8 'ib:"0,8" sa:"0"'
	Two uint8 'ib:"8,8" sa:"1-2"'
	List [2]uint8 'ib:"16,16" sa:"3+"'
	Inner 'ib:"32,32" sa:"5+,-New"'
	None uint8 'ib:"64,8"'
}`)
	if err != nil {
		t.Fatal(err)
	}
	for field, mask := range map[string]string{
		"One": "1 << 0", "Two": "0b11 << 1", "List[0]": "1 << 3", "List[1]": "1 << 4",
		"Inner.A": "1 << 5", "Inner.B": "1 << 7", "Inner.C": "1 << 9", "Inner.New": "noComponent", "None": "noComponent",
	} {
		differs := "if v." + field + " != w." + field + " { m |= " + mask + " }"
		if !strings.Contains(code, differs) || strings.Contains(code, "case &v."+field+": return "+mask) == (mask == "noComponent") {
			t.Errorf("%s does not have the mask %s in %s", field, mask, code)
		}
	}
	if strings.Contains(code, "func (v *Inner) differences") {
		t.Error("a type with no sa tag has components")
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for _, test := range []struct{ directive, fields, want string }{
		{"size=0", ``, "a struct with a size"},
		{"size=1 colour=red", ``, `unknown argument "colour=red"`},
		{"size=1", `A uint8`, "field A needs a tag"},
		{"size=1", `A uint8 'ib:"0,8,odd"'`, `unknown option "odd"`},
		{"size=1", `A uint8 'ib:"4,8"'`, "lies outside"},
		{"size=1", `A uint8 'ib:"0,5"'; B uint8 'ib:"4,4"'`, "field B overlaps another at bit 4"},
		{"size=2", `A uint8 'ib:"0,4"'`, `"reserved [2]byte"`},
		{"size=2", `A uint8 'ib:"0,16"'`, "cannot hold 16 bits"},
		{"size=2", `A int8 'ib:"0,16"'`, "cannot hold 16 bits"},
		{"size=1", `A int 'ib:"0,8"'`, "cannot hold 8 bits"},
		{"size=1 id=1", `A uint8 'ib:"0,8"'`, "package p has no class"},
		{"size=1", `A [3]uint8 'ib:"0,8"'`, "not a multiple"},
		{"size=1", `A uint8 'ib:"0,8,nonzero"'`, "needs room"},
		{"size=1", `A uint8 'ib:"0,8" sa:"x"'`, "cannot read the tag"},
		{"size=1", `A uint8 'ib:"0,8" sa:"3-2"'`, "cannot read the tag"},
		{"size=1", `A uint8 'ib:"0,8" sa:"3+"'`, "only an array or a wire type"},
		{"size=2", `A [2]uint8 'ib:"0,16" sa:"62+"'`, "at most 62"},
	} {
		_, err := generateFrom(t, "//ib:wire "+test.directive+"\ntype T struct {"+test.fields+"}")
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.fields, err, test.want)
		}
	}
}
