package main_test

import (
	"fmt"
	"os"
	"os/exec"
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
		"```text\n" + testutil.RunExample(t, "quickstart").Stdout + "```",
	} {
		if !strings.Contains(read(t, "README.md"), block) {
			t.Errorf("README.md lacks\n%s", block)
		}
	}
}

func TestCopiedIntoAnotherModule(t *testing.T) {
	const ibkit = "github.com/ibkit/ibkit"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.go": read(t, "examples/quickstart/main.go"),
		"go.sum":  read(t, "go.sum"),
		"go.mod": strings.Replace(read(t, "go.mod"), ibkit, "example.com/mine", 1) +
			fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", ibkit, testutil.Root()),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("go", "run", ".")
	cmd.Dir = dir
	result := testutil.Run(t, cmd)
	for _, want := range []string{"simulated subnet", "leaf-03[6] -> spine-01[6] SymbolErrorCounter 1274", "LinkErrorRecoveryCounter >=255"} {
		if result.Exit != 0 || !strings.Contains(result.Stdout, want) {
			t.Errorf("exit %d, and want %q in\n%s%s", result.Exit, want, result.Stdout, result.Stderr)
		}
	}
}

func TestMissingDeviceIsNotSimulated(t *testing.T) {
	result := testutil.RunExample(t, "quickstart", "-C", "no-such-device")
	if result.Exit == 0 || strings.Contains(result.Stdout, "simulated") || result.Stderr == "" {
		t.Errorf("exit %d with\n%s%s", result.Exit, result.Stdout, result.Stderr)
	}
}
