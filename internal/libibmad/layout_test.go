package libibmad_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/libibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/internal/wiretest"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

var wireTypes = wiretest.All(
	slices.Concat(ibmad.Attributes(), smp.Attributes(), sa.Attributes(), pma.Attributes()),
	new(ibmad.Header), new(smp.VLArbEntry), new(sa.Header),
)

func maskOf(codec wiretest.Codec, field any) (mask sa.Mask) {
	record, _ := codec.(ibmad.Attribute)
	for _, table := range sa.Tables() {
		mask |= table.MaskOf(record, field)
	}
	return mask
}

// unjudged lists what neither C library has.
var unjudged = []string{
	"smp.PortInfo LinkSpeedExt2Active", "smp.PortInfo LinkSpeedExt2Supported", "smp.PortInfo LinkSpeedExt2Enabled",
	"sa.PortInfoRecord LinkSpeedExt2Active", "sa.PortInfoRecord LinkSpeedExt2Supported", "sa.PortInfoRecord LinkSpeedExt2Enabled",
	"sa.PathRecord mask:Preference",
}

func TestRandomBytesDecodeAsInC(t *testing.T) {
	const blocks = 64
	input := make([]byte, blocks*ibmad.Size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	cmd := exec.Command(libibmad.Build(t, "decode"))
	cmd.Stdin = bytes.NewReader(input)
	result := testutil.Run(t, cmd)
	outputs := strings.Split(strings.TrimSpace(result.Stdout), "\n\n")
	if result.Exit != 0 || len(outputs) != blocks {
		t.Fatalf("exit %d after %d blocks: %s", result.Exit, len(outputs), result.Stderr)
	}
	for _, codec := range wireTypes {
		// A new attribute needs no C lines, but the lack of them shows.
		if name := reflect.TypeOf(codec).Elem().String(); !strings.Contains("\n"+outputs[0], "\n"+name+" id ") {
			t.Run(name, func(t *testing.T) { t.Skipf("%s has no outside judge: testdata/*.inc has no lines for it", name) })
		}
	}
	faults := map[string]string{}
	for i, output := range outputs {
		theirs := values{}
		for line := range strings.Lines(output) {
			split := strings.LastIndexByte(line, ' ')
			theirs[line[:split]] = strings.TrimSpace(line[split:])
		}
		ours := decodeAll(t, input[i*ibmad.Size:][:ibmad.Size], theirs)
		for name, value := range ours {
			if want, judged := theirs[name]; judged == slices.Contains(unjudged, name) {
				faults[name] = "it must be either in testdata/*.inc or in unjudged"
			} else if judged && value != want {
				faults[name] = fmt.Sprintf("we have %s, and C has %s", value, want)
			}
		}
		for name := range theirs {
			if _, ok := ours[name]; !ok {
				faults[name] = "only C has it"
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		t.Errorf("%s: %s", name, faults[name])
	}
}

// values holds numbers by "TYPE FIELD".
type values map[string]string

// decodeAll returns our values for a block. It drops from theirs the bytes that
// follow the NUL of a text.
func decodeAll(t *testing.T, block []byte, theirs values) values {
	t.Helper()
	ours := values{}
	for _, codec := range wireTypes {
		if err := codec.UnmarshalBinary(block); err != nil {
			t.Fatal(err)
		}
		whole := reflect.ValueOf(codec).Elem()
		prefix := whole.Type().String() + " "
		if theirs[prefix+"id"] == "" {
			continue // the C libraries have no layout for it
		}
		ours[prefix+"id"] = "0"
		if attribute, ok := codec.(ibmad.Attribute); ok {
			ours[prefix+"id"] = fmt.Sprint(uint16(attribute.AttributeID()))
		}
		walk("", whole, func(name string, v reflect.Value) {
			if mask := maskOf(codec, v.Addr().Interface()); mask != 0 {
				ours[prefix+"mask:"+name] = fmt.Sprint(uint64(mask))
			}
			switch v.Kind() {
			case reflect.Array, reflect.Struct:
			case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
				ours[prefix+name] = fmt.Sprint(uint64(v.Int()))
			case reflect.Bool:
				ours[prefix+name] = map[bool]string{false: "0", true: "1"}[v.Bool()]
			case reflect.String:
				text := v.String() + "\x00"
				for i := range 64 {
					if key := fmt.Sprintf("%s%s[%d]", prefix, name, i); i < len(text) {
						ours[key] = fmt.Sprint(text[i])
					} else {
						delete(theirs, key)
					}
				}
			default:
				ours[prefix+name] = fmt.Sprint(v.Uint())
			}
		})
	}
	return ours
}

// walk visits a value and all that it holds, named as Go code would name them.
func walk(name string, v reflect.Value, visit func(string, reflect.Value)) {
	visit(name, v)
	switch v.Kind() {
	case reflect.Array:
		for i := range v.Len() {
			walk(fmt.Sprintf("%s[%d]", name, i), v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Anonymous {
				walk(name, value, visit)
			} else if field.IsExported() {
				walk(strings.TrimPrefix(name+"."+field.Name, "."), value, visit)
			}
		}
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	data := bytes.Repeat([]byte{0x5a}, ibmad.Size)
	for _, codec := range []wiretest.Codec{new(smp.PortInfo), new(pma.PortCounters), new(sa.PathRecord)} {
		if n := testing.AllocsPerRun(10, func() { _ = codec.UnmarshalBinary(data) }); n != 0 {
			t.Errorf("%T: %v allocations", codec, n)
		}
	}
}
