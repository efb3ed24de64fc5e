package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testutil.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheREADMEShowsThisProgramAndItsOutput(t *testing.T) {
	for _, block := range []string{
		"```go\n" + read(t, "examples/quickstart/main.go") + "```",
		"```text\n" + testutil.RunCommand(t, "quickstart").Stdout + "```",
	} {
		if !strings.Contains(read(t, "README.md"), block) {
			t.Errorf("README.md lacks\n%s", block)
		}
	}
}

func TestMissingDeviceIsNotSimulated(t *testing.T) {
	result := testutil.RunCommand(t, "quickstart", "-C", "no-such-device")
	if result.Exit == 0 || strings.Contains(result.Stdout, "simulated") || result.Stderr == "" {
		t.Errorf("exit %d with\n%s%s", result.Exit, result.Stdout, result.Stderr)
	}
}
