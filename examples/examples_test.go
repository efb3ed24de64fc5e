package examples_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

func TestEachIsShortAndRunsWithNoArguments(t *testing.T) {
	shows := map[string][]string{
		"engines":    {"torus, DOR ", " 20 credit loops", "tree with LMC 2, auto      496 paths on the busiest link,  0 credit loops"},
		"flapguard":  {"up: spine-01[2] to leaf-02[3], 4xHDR\ndisable spine-01[2]"},
		"oldtables":  {"leaf-02 sends LID 40 out of port 1\n", "24 of 240 paths do not arrive"},
		"owncheck":   {"warning  host-on-spine: host-024 mlx5_0[1] to spine-01[16]"},
		"pathcache":  {"leaf-04: SL 3, MTU 4096, 200 Gb/s", "Queries to the SA for these paths: 0\n"},
		"planqos":    {"25%     75%", "Written: low table on 35 ports"},
		"quickstart": {"leaf-03[6] -> spine-01[6] SymbolErrorCounter 1274"},
		"unittest":   {"leaf-03[6] to spine-01[6]\n"},
	}
	files, _ := filepath.Glob("*/main.go")
	if len(files) != len(shows) {
		t.Fatalf("found %v", files)
	}
	for _, file := range files {
		name := filepath.Dir(file)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if text, err := os.ReadFile(file); err != nil || bytes.Count(text, []byte("\n")) >= 100 {
				t.Errorf("it is too long to learn from, or unread: %v", err)
			}
			got := testutil.RunCommand(t, name)
			for _, want := range shows[name] {
				if got.Exit != 0 || got.Stderr != "" || !strings.Contains(got.Stdout, want) {
					t.Errorf("want %q: %+v", want, got)
				}
			}
		})
	}
}
