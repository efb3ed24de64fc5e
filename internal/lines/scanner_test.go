package lines_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/property"
)

func scanAll(r io.Reader, want ...lines.Kind) (all []string, s *lines.Scanner) {
	for s = lines.NewScanner(r, want...); s.Scan(); {
		all = append(all, s.Text())
	}
	return all, s
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestScanner(t *testing.T) {
	longest := strings.Repeat("x", lines.MaxLength)
	for _, c := range []struct {
		name, text string
		want       []string
		terminated bool
		err        string
	}{
		{name: "empty"},
		{"one byte", "a", []string{"a"}, false, ""},
		{"LF", "a\n\nb\n", []string{"a", "", "b"}, true, ""},
		{"CRLF, also doubled", "a\r\nb\r\r\nc", []string{"a", "b", "c"}, false, ""},
		{"marks of joined files", "\ufeffa\n\ufeffb\n", []string{"a", "b"}, true, ""},
		{"UTF-16LE", utf16(unicode.LittleEndian, "é\r\nb\r\n"), []string{"é", "b"}, true, ""},
		{"UTF-16BE", utf16(unicode.BigEndian, "é\nb"), []string{"é", "b"}, false, ""},
		{"terminal log", "\x1b[?2004l\ra\r\n\x1b[1;32mb\x1b[0m\n", []string{"a", "b"}, true, ""},
		{"Latin-1", "\xe9\n", []string{"\xe9"}, true, ""},
		{"longest line", "a\n" + longest + "\nb\n", []string{"a", longest, "b"}, true, ""},
		{"longer line", "a\n" + longest + "x\nb\n", []string{"a"}, true, "line 2: line is longer than 65536 bytes"},
		{"CR alone", "a\rb\rc\r", nil, false, "line 1: lines end with CR alone: save the file with LF or CRLF"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, r := range []io.Reader{
				strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text)),
				iotest.DataErrReader(strings.NewReader(c.text)),
			} {
				got, s := scanAll(r)
				var message string
				if s.Err() != nil {
					message = s.Err().Error()
				}
				if !slices.Equal(got, c.want) || s.Line() != len(c.want) || s.Terminated() != c.terminated || message != c.err {
					t.Errorf("%T: %.40q, line %d, terminated %v, error %q", r, got, s.Line(), s.Terminated(), message)
				}
			}
		})
	}
}

func TestLinesSurviveEveryEncodingAndBuffer(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.StringMatching(`[a-z €𝄞]{0,90}`), 1, 8).Draw(t, "lines")
		want := slices.Repeat(some, rapid.IntRange(1, 600).Draw(t, "times"))
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		text := strings.Join(want, ending) + ending
		if rapid.Bool().Draw(t, "UTF-16") {
			text = utf16(unicode.LittleEndian, text)
		}
		if got, s := scanAll(iotest.HalfReader(strings.NewReader(text))); s.Err() != nil || !slices.Equal(got, want) {
			t.Fatalf("%d lines of %d: %v", len(got), len(want), s.Err())
		}
	})
}

type named struct{ io.Reader }

func (named) Name() string { return "a.txt" }

func TestFailedReadGivesNoHalfLine(t *testing.T) {
	broken := errors.New("broken")
	got, s := scanAll(named{io.MultiReader(strings.NewReader("a\nhal"), iotest.ErrReader(broken))})
	if !slices.Equal(got, []string{"a"}) || !errors.Is(s.Err(), broken) || s.Err().Error() != "a.txt: broken" {
		t.Errorf("%q, %v", got, s.Err())
	}
}

func TestSkip(t *testing.T) {
	s := lines.NewScanner(named{strings.NewReader("a\r\nb\nc\nd\n")})
	if s.Scan(); string(s.Raw()) != "a\r\n" || string(s.Ahead()) != "b\nc\nd\n" {
		t.Fatalf("%q, then %q", s.Raw(), s.Ahead())
	}
	s.Skip(4, 2)
	if s.Scan(); s.Errorf("%s", s.Bytes()).Error() != "a.txt:4: d" {
		t.Error(s.Errorf("%s", s.Bytes()))
	}
}

var samples = map[lines.Kind]string{
	lines.Topology:    "Switch\t36 \"S-0002c90000000a00\"\t# \"elm\" lid 1\n",
	lines.LFTs:        "Unicast lids [0-1] of switch Lid 1 guid 0x0002c90000000a00 ('elm'):\n",
	lines.MFTs:        "Switch 0x0002c90000000a00\nLID    : Out Port(s)\n0xC000 : 0x001 \n",
	lines.LIDMatrix:   "Switch: guid 0x0002c90000000a00\n",
	lines.SL2VL:       "Switch 0x0002c90000000a00, base LID 1, \"elm\"\n#in out : 0  1  2\n",
	lines.PathRecords: "Switch 0x0002c90000000a00, base LID 1, \"elm\", port 0\n# LID  : SL : MTU : RATE\n",
	lines.PeerPaths: "Channel Adapter 0x0002c90000000011, base LID 2, LMC 0, \"oak\", port 1\n" +
		"# LID  : MTU : RATE\n0x0001 : 4   : 7   \n",
	lines.SwitchPaths: "version: 1\nrouting_engine: torus-2QoS\nSwitch 0x0002c90000000a00, base LID 1, \"elm\", port 0\n" +
		"# LID  : SL : MTU : RATE\n",
	lines.NameMap:    "0x0002c90000000a00 \"elm\"\n",
	lines.GUID2LID:   "0x0002c90000000a00 0x0001 0x0001\n",
	lines.GUID2MKey:  "0x0002c90000000a00 0x0000000000000007\n",
	lines.Neighbors:  "0x0002c90000000a00:1 0x0002c90000000011:1\n",
	lines.GUIDList:   "0x0002c90000000a00\n",
	lines.OpenSMConf: "qos TRUE\n",
	lines.Partitions: "Default=0x7fff, ipoib : ALL=full;\n",
	lines.Thresholds: "SymbolErrorCounter=10\n",
}

func TestKinds(t *testing.T) {
	for kind, text := range samples {
		for want := range samples {
			_, s := scanAll(strings.NewReader("$ cat file\n"+text), want)
			if want == kind && s.Err() != nil {
				t.Errorf("%v: %v", kind, s.Err())
			}
			if want != kind && (!errors.Is(s.Err(), lines.ErrWrongKind) ||
				!strings.Contains(s.Err().Error(), "it is "+string(kind)+", not "+string(want))) {
				t.Errorf("%v as %v: %v", kind, want, s.Err())
			}
		}
	}
	for text, want := range map[string]string{
		"\x1f\x8b\x08\x00": "compressed", "\xd4\xc3\xb2\xa1\x02\x00": "packet capture", "S\x00w\x00i\x00": "UTF-16",
	} {
		if _, s := scanAll(strings.NewReader(text), lines.LFTs); s.Err() == nil || !strings.Contains(s.Err().Error(), want) {
			t.Errorf("%q: %v", text, s.Err())
		}
	}
	if _, s := scanAll(strings.NewReader(samples[lines.Topology]+samples[lines.LFTs]), lines.LFTs); s.Err() != nil {
		t.Errorf("a log of two tools: %v", s.Err())
	}
}

func FuzzScanner(f *testing.F) {
	f.Add("a\r\n\ufeffb")
	f.Add(utf16(unicode.BigEndian, "a\nb\n"))
	f.Fuzz(func(t *testing.T, text string) {
		whole, s1 := scanAll(strings.NewReader(text), lines.LFTs)
		dripped, s2 := scanAll(iotest.OneByteReader(strings.NewReader(text)), lines.LFTs)
		if len(text) < lines.MaxLength/2 && (!slices.Equal(whole, dripped) || (s1.Err() == nil) != (s2.Err() == nil)) {
			t.Errorf("%q, %v; a byte at a time: %q, %v", whole, s1.Err(), dripped, s2.Err())
		}
	})
}
