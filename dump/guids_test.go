package dump_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
)

func TestReadGUIDs(t *testing.T) {
	const both = "[0x0002c90300200010 0x0002c90300200020] <nil>"
	for file, want := range map[string]string{
		"0x0002c90300200010\n0x0002c90300200020\n":                         both,
		"\ufeffRoots\r\n 0X2C90300200010 # a\r\n\r\n0002c90300200020\tb":   both,
		"0x2c90300200010 \"spine-1\"\n0x2c90300200020 \"spine-2\"\n":       both,
		"0x2c90300200010 # 0x2c90300200030\n0x2c90300200020 #0002c9030020": both,
		"# none\n":                           "[] <nil>",
		"0x2c90300200010\n0x2c9030020002g\n": "2: ",
		"0x2c90300200010 0x2c90300200020 0x2c90300200030\n": "one GUID on each line",
		"spine-1\nspine-2\n": "a list of GUIDs",
	} {
		if got := fmt.Sprintln(dump.ReadGUIDs(strings.NewReader(file))); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func FuzzReadGUIDs(f *testing.F) {
	f.Add("0x0002c90300200010 # a\n784964329472032\n")
	f.Fuzz(func(t *testing.T, file string) {
		guids, _ := dump.ReadGUIDs(strings.NewReader(file))
		var text strings.Builder
		for _, guid := range guids {
			fmt.Fprintln(&text, guid)
		}
		if again, err := dump.ReadGUIDs(strings.NewReader(text.String())); len(guids) > 0 && !slices.Equal(again, guids) {
			t.Errorf("%v became %v, %v", guids, again, err)
		}
	})
}
