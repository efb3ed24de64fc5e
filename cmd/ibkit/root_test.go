package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ibkit/ibkit/internal/testutil"
)

func TestCommandLine(t *testing.T) {
	for _, tc := range []struct {
		args           string
		exit           int
		stdout, stderr string
		absent         string
	}{
		{"--help", 0, "Find what is wrong:\n  health ", "", "man "},
		{"--version", 0, "ibkit version ", "", "Usage"},
		{"completion bash", 0, "__start_ibkit", "", "Usage:"},
		{"__complete route tr", 0, "trace\t", "NoFileComp", "compute"},
		{"route compute --help", 0, "--write-matrix", "", "--demo"},
		{"route read --help", 0, "--demo", "", "--engine"},
		{"route --demo --json read", 0, "{", "", "Usage"},
		{"helth", 2, "", "Did you mean this? health", "Usage"},
		{"route", 2, "", "name a command", "Usage"},
	} {
		args := strings.Fields(tc.args)
		got := testutil.RunCommand(t, args[0], args[1:]...)
		if got.Exit != tc.exit || !strings.Contains(got.Stdout, tc.stdout) || !strings.Contains(got.Stderr, tc.stderr) ||
			strings.Contains(got.Stdout, tc.absent) {
			t.Errorf("%s: %+v", tc.args, got)
		}
	}
}

func TestEachCommandHasAnExampleAndAManPage(t *testing.T) {
	folder := t.TempDir()
	if got := testutil.RunCommand(t, "man", folder); got.Exit != 0 {
		t.Fatal(got.Stderr)
	}
	var visit func(*cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if !strings.Contains(cmd.Example, cmd.CommandPath()) {
				t.Errorf("%s has the examples %q", cmd.CommandPath(), cmd.Example)
			}
			page, err := os.ReadFile(filepath.Join(folder, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"))
			if err != nil || !strings.Contains(string(page), ".SH EXAMPLES") ||
				!cmd.HasSubCommands() && !strings.Contains(string(page), ".SH OPTIONS") {
				t.Errorf("%s: %v\n%s", cmd.CommandPath(), err, page)
			}
			visit(cmd)
		}
	}
	visit(newRoot())
}
