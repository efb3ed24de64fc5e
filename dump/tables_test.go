package dump_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/smp"
)

// A rewriter reads one kind of dump and writes it again. It counts the tables or
// blocks, and their entries.
type rewriter func(w io.Writer, r io.Reader) (tables, entries int, err error)

func rewriteLFTs(w io.Writer, r io.Reader) (tables, entries int, err error) {
	all, _, err := dump.ReadLFTs(r)
	for _, t := range all {
		for _, port := range t.Ports {
			if port != 255 {
				entries++
			}
		}
	}
	return len(all), entries, errors.Join(err, dump.WriteLFTs(w, all))
}

func rewriteMatrix(w io.Writer, r io.Reader) (tables, entries int, err error) {
	all, err := dump.ReadLIDMatrix(r)
	for _, t := range all {
		entries += len(t.Rows)
	}
	return len(all), entries, errors.Join(err, dump.WriteLIDMatrix(w, all))
}

func rewriteSL2VL(w io.Writer, r io.Reader) (tables, entries int, err error) {
	all, err := dump.ReadSL2VL(r)
	for _, p := range all {
		entries += len(slices.Concat(p.Tables...))
	}
	return len(all), entries, errors.Join(err, dump.WriteSL2VL(w, all))
}

func rewritePaths(w io.Writer, r io.Reader) (tables, entries int, err error) {
	writeErr := dump.WritePaths(w, func(yield func(*dump.PathBlock) bool) {
		var block *dump.PathBlock
		for block, err = range dump.ReadPaths(r) {
			if err != nil || !yield(block) {
				return
			}
			tables, entries = tables+1, entries+len(block.Paths)
		}
	})
	return tables, entries, errors.Join(err, writeErr)
}

func (rewrite rewriter) text(in string) (string, error) {
	var out strings.Builder
	_, _, err := rewrite(&out, strings.NewReader(in))
	return out.String(), err
}

// tableFiles has a reader for each file in testdata/tables.
var tableFiles = map[string]rewriter{
	"opensm-lfts.dump": rewriteLFTs, "dump_fts.txt": rewriteLFTs, "opensm.fdbs": rewriteLFTs,
	"opensm-lid-matrix.dump": rewriteMatrix, "opensm-sl2vl.dump": rewriteSL2VL, "opensm-path-records.dump": rewritePaths,
}

func tableFile(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "tables", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func forTableFiles(t *testing.T, test func(t *testing.T, name, text string, rewrite rewriter)) {
	t.Helper()
	for name, rewrite := range tableFiles {
		t.Run(name, func(t *testing.T) { test(t, name, tableFile(t, name), rewrite) })
	}
}

func TestOpenSMDumpsComeBackByteForByte(t *testing.T) {
	forTableFiles(t, func(t *testing.T, name, text string, rewrite rewriter) { //nolint:thelper // it is the test
		if got, err := rewrite.text(text); err != nil || strings.HasSuffix(name, ".dump") && got != text {
			t.Errorf("%v:\n%.1000s", err, got)
		}
	})
}

func TestReferenceDumps(t *testing.T) {
	type file struct {
		name            string
		rewrite         rewriter
		tables, entries int
		err             string
	}
	files := []file{
		{"opensm/qos/opensm-sl2vl.dump", rewriteSL2VL, 8, 64, ""},
		{"opensm/torus-lash/opensm-sl2vl.dump", rewriteSL2VL, 50, 4650, ""},
		{"public/path-records/dump_pr-notes.dump", rewritePaths, 5, 25, ""},
		{"public/lft/ibutils-osm.fdbs", rewriteLFTs, 62, 4030, ""},
		{"public/lft/hwloc-avakas", rewriteLFTs, 25, 7650, ""},
		{"public/lft/hwloc-plafrim2-b", rewriteLFTs, 1, 24, ""},
		{"public/lft/hwloc-plafrim2", rewriteLFTs, 7, 679, `lid60.ibroute:1: switch 0x00066a00e30076ab "TS-i12k00066a00e30076ab": ` +
			`cut short: the table ends at LID 63 of 106, with no "lids dumped" line, and LID 63 comes 22 times`},
	}
	for subnet, n := range map[string]struct{ switches, ports, lids int }{
		"fattree": {8, 24, 24}, "fattree-lmc2": {22, 43, 106}, "irregular-lmc1": {9, 21, 33},
		"torus-dor": {12, 24, 24}, "torus-lash": {25, 50, 50}, "torus-minhop": {25, 50, 50},
	} {
		dir := "opensm/" + subnet + "/"
		for _, name := range []string{"opensm-lfts.dump", "dump_fts.txt", "opensm.fdbs"} {
			files = append(files, file{dir + name, rewriteLFTs, n.switches, n.switches * n.lids, ""})
		}
		files = append(files, file{dir + "opensm-lid-matrix.dump", rewriteMatrix, n.switches, n.switches * n.switches, ""},
			file{dir + "opensm-path-records.dump", rewritePaths, n.ports, n.ports * n.lids, ""})
	}
	for _, c := range files {
		t.Run(c.name, func(t *testing.T) {
			f, err := os.Open(testutil.Shared(t, c.name))
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			var out bytes.Buffer
			tables, entries, err := c.rewrite(&out, f)
			if tables != c.tables || entries != c.entries || (err == nil) != (c.err == "") || !strings.HasSuffix(fmt.Sprint(err), c.err) {
				t.Errorf("%d tables, %d entries, %v", tables, entries, err)
			}
			if strings.HasPrefix(filepath.Base(c.name), "opensm-") {
				if original, _ := os.ReadFile(f.Name()); !bytes.Equal(out.Bytes(), original) {
					t.Error("not written as it was")
				}
			}
		})
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	replace := func(pattern, with string) func(string) string {
		return func(s string) string { return regexp.MustCompile(pattern).ReplaceAllString(s, with) }
	}
	changes := map[string]func(string) string{
		"CRLF": replace(`\n`, "\r\n"),
		"BOM":  replace(`^`, "\ufeff"),
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
		"terminal log":     func(s string) string { return "Last login: Mon\n2 files\nroot@sm:~# cat dump\n" + s + "root@sm:~# " },
		"warnings":         replace(`(?m)^0x0006`, "ibwarn: [4711] _do_madrpc: recv failed: Connection timed out\n$0"),
		"comments":         replace(`(?m)^0x0006`, "# 0x0005 007 was here\n$0"),
		"double spacing":   replace(`\n`, "\n \n"),
		"indented":         replace(`(?m)^`, "\t"),
		"tabs":             replace(`(?m)^(0x\w+:?|\d+) +`, "$1\t"),
		"trailing spaces":  replace(`\n`, "  \n"),
		"trimmed":          replace(` +\n`, "\n"),
		"no last newline":  replace(`\s+$`, ""),
		"no leading zeros": replace(`(?m)^0x00`, "0x"),
		"upper case":       strings.ToUpper,
		"lower case":       strings.ToLower,
	}
	forTableFiles(t, func(t *testing.T, _, text string, rewrite rewriter) { //nolint:thelper // it is the test
		want, _ := rewrite.text(text)
		for name, change := range changes {
			if got, err := rewrite.text(change(text)); err != nil || !strings.EqualFold(got, want) {
				t.Errorf("%s: %v:\n%.300s", name, err, got)
			}
		}
	})
}

func TestTablesOfAnotherKindAreNamed(t *testing.T) {
	kinds := map[string]string{
		"opensm-lfts.dump": "unicast forwarding tables", "dump_fts.txt": "unicast forwarding tables",
		"opensm.fdbs":            "unicast forwarding tables",
		"opensm-lid-matrix.dump": "lid matrix", "opensm-sl2vl.dump": "SL-to-VL tables", "opensm-path-records.dump": "path records",
	}
	forTableFiles(t, func(t *testing.T, name, _ string, rewrite rewriter) { //nolint:thelper // it is the test
		for other, kind := range kinds {
			_, err := rewrite.text(tableFile(t, other))
			if kind != kinds[name] && (!errors.Is(err, dump.ErrWrongKind) || !strings.Contains(err.Error(), kind+", not ")) {
				t.Errorf("%s: %v", other, err)
			}
		}
		for _, text := range []string{"", "\n", "Dear Sir\n"} {
			if _, err := rewrite.text(text); !errors.Is(err, dump.ErrWrongKind) {
				t.Errorf("%q: %v", text, err)
			}
		}
	})
}

// A cut inside the last table is an error, unless none of its data is lost.
func TestCutTablesAreNotTakenForWhole(t *testing.T) {
	header := regexp.MustCompile(`(?m)^(Unicast|dump_ucast|Switch|Channel)`)
	forTableFiles(t, func(t *testing.T, _, text string, rewrite rewriter) { //nolint:thelper // it is the test
		headers := header.FindAllStringIndex(text, -1)
		start := headers[len(headers)-1][0] + 1
		if !strings.HasPrefix(text, "Switch:") { // a lid matrix needs all its tables
			from := headers[len(headers)-2][0]
			text, start = text[from:], start-from
		}
		want, _ := rewrite.text(text)
		for size := start; size < len(text); size++ {
			if size > start+100 && size < len(text)-150 && text[size-1] != '\n' {
				continue
			}
			if got, err := rewrite.text(text[:size]); !errors.Is(err, dump.ErrTruncated) && (err != nil || got != want) {
				t.Errorf("cut after %q: %v", text[size-30:size], err)
			}
		}
	})
}

// A stray byte in an entry's numbers is an error at its line, also where lines
// are compared and not parsed.
func TestDamagedEntriesAreErrors(t *testing.T) {
	entry := regexp.MustCompile(`(?m)^(0x\w{4}[ :0-9a-f]{4,24}|\d+ +\d+ +: \d+ +\d)`)
	guid := regexp.MustCompile(`portguid 0x\w+`)
	forTableFiles(t, func(t *testing.T, _, text string, rewrite rewriter) { //nolint:thelper // it is the test
		entries := entry.FindAllStringIndex(text, -1)
		spans := [][]int{entries[0], entries[len(entries)/2], entries[len(entries)-2]}
		if guids := guid.FindAllStringIndex(text, -1); guids != nil {
			spans = append(spans, guids[len(guids)-2])
		}
		for _, span := range spans {
			for at := span[0]; at < span[1]; at++ {
				_, err := rewrite.text(text[:at] + "?" + text[at+1:])
				line := 1 + strings.Count(text[:at], "\n")
				if e, ok := errors.AsType[*dump.Error](err); !ok || e.Line != line {
					t.Errorf("%q at line %d: %v", text[span[0]:at]+"?"+text[at+1:span[1]], line, err)
				}
			}
		}
	})
}

// checkRewriter holds for any text. Indentation keeps a reader from comparing
// lines, and must change nothing; and what was read can be written and read again.
func checkRewriter(rewrite rewriter, text string) error {
	got, err := rewrite.text(text)
	if err != nil && !errors.As(err, new(*dump.Error)) {
		return fmt.Errorf("not a dump.Error: %w", err)
	}
	if got != "" && errors.Is(err, dump.ErrTruncated) && !smp.IsPartial(err) &&
		!strings.Contains(got, ": SL :") { // paths come one by one
		return fmt.Errorf("a result with an error that is not partial: %w", err)
	}
	slow, slowErr := rewrite.text(strings.ReplaceAll(text, "\n0", "\n 0"))
	plain := !strings.Contains(text, "\x00") && !strings.HasPrefix(text, "\xff") &&
		!strings.HasPrefix(text, "\xfe") && !strings.HasPrefix(text, "\n")
	if plain && (slow != got || fmt.Sprint(err) != fmt.Sprint(slowErr)) {
		return fmt.Errorf("error %w, but %w when indented; the same tables: %v", err, slowErr, slow == got)
	}
	if err == nil {
		if again, err := rewrite.text(got); err != nil || again != got {
			return fmt.Errorf("reading what was written: %w; the same tables: %v", err, again == got)
		}
	}
	return nil
}

func TestComparingAgreesWithParsing(t *testing.T) {
	forTableFiles(t, func(t *testing.T, _, text string, rewrite rewriter) { //nolint:thelper // it is the test
		property.Check(t, func(t *rapid.T) {
			lines := strings.SplitAfter(text, "\n")
			for range rapid.IntRange(1, 3).Draw(t, "edits") {
				i := rapid.IntRange(0, len(lines)-2).Draw(t, "line")
				switch rapid.IntRange(0, 3).Draw(t, "edit") {
				case 0:
					lines = slices.Delete(lines, i, i+1)
				case 1:
					lines = slices.Insert(lines, i, rapid.SampledFrom(lines).Draw(t, "copy"))
				default:
					line := []byte(lines[i] + " ")
					line[rapid.IntRange(0, len(line)-1).Draw(t, "column")] = rapid.SampledFrom([]byte("0123459af :\r\n")).Draw(t, "byte")
					lines[i] = string(line[:len(line)-1])
				}
			}
			if err := checkRewriter(rewrite, strings.Join(lines, "")); err != nil {
				t.Fatal(err)
			}
		})
	})
}

func fuzzRewriter(f *testing.F, rewrite rewriter, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := checkRewriter(rewrite, text); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzReadLFTs(f *testing.F) {
	fuzzRewriter(f, rewriteLFTs, elmTable+firTable, elmIBRoute+elmIBRoute, elmFDBS+elmFDBS)
}
func FuzzReadLIDMatrix(f *testing.F) { fuzzRewriter(f, rewriteMatrix, smallMatrix) }
func FuzzReadSL2VL(f *testing.F)     { fuzzRewriter(f, rewriteSL2VL, smallSL2VL) }
func FuzzReadPaths(f *testing.F)     { fuzzRewriter(f, rewritePaths, smallPaths) }

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestTableWritersReportAFailedWrite(t *testing.T) {
	forTableFiles(t, func(t *testing.T, _, text string, rewrite rewriter) { //nolint:thelper // it is the test
		if _, _, err := rewrite(fullDisk{}, strings.NewReader(text)); !errors.Is(err, io.ErrShortWrite) {
			t.Error(err)
		}
	})
}

// wantRefusals changes a text in one place for each case, and expects an error
// that starts as given.
func wantRefusals(t *testing.T, rewrite rewriter, text string, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		if _, err := rewrite.text(strings.Replace(text, c[0], c[1], 1)); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%q for %q: %v\nwant %s", c[1], c[0], err, c[2])
		}
	}
}

func TestTooManyTables(t *testing.T) {
	for form, rewrite := range map[string]rewriter{
		"dump_ucast_routes: Switch 0x%x\n":            rewriteLFTs,
		"Switch: guid 0x%x\n":                         rewriteMatrix,
		"Switch 0x%x, base LID 1, \"\"\n#---\n#---\n": rewriteSL2VL,
	} {
		var text strings.Builder
		for i := range 1<<16 + 1 {
			fmt.Fprintf(&text, form, i)
		}
		if _, err := rewrite.text(text.String()); err == nil || !strings.Contains(err.Error(), "more than 65536 tables") {
			t.Errorf("%q: %.200v", form, err)
		}
	}
}
