//go:build linux

package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

func pages(t *testing.T) (names []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, _ := filepath.Glob(filepath.Join(testutil.Root(), pattern))
		names = append(names, found...)
	}
	if len(names) < 20 {
		t.Fatalf("found only %v", names)
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// command is one command of a page, with the lines that the page shows after it.
type command struct {
	line  string
	run   bool
	shown []string
}

var (
	block      = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	rootPrompt = regexp.MustCompile(`^# [a-z]`) // "# PortInfo" is output
)

func commandsOf(page string) (commands []command) {
	for _, b := range block.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(b[2], "\\\n", " ")) {
			line = strings.TrimRight(line, " \n")
			switch {
			case b[1] == "sh":
				commands = append(commands, command{line: line, run: strings.HasPrefix(line, "ibkit ") && strings.Contains(line, "--demo")})
			case b[1] != "console":
			case strings.HasPrefix(line, "$ "), rootPrompt.MatchString(line), len(commands) == 0:
				commands = append(commands, command{line: line[min(2, len(line)):], run: strings.HasPrefix(line, "$")})
			default:
				last := &commands[len(commands)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	return commands
}

// missing returns the first of the shown lines that the output does not have in its turn.
func missing(shown []string, output string) (string, bool) {
	lines := strings.Split(output, "\n")
	for _, want := range shown {
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + " *$")
		at := slices.IndexFunc(lines, pattern.MatchString)
		if want == "" || strings.TrimSpace(want) == "..." {
			continue
		} else if at < 0 {
			return want, true
		}
		lines = lines[at+1:]
	}
	return "", false
}

// ibkitCall matches a call of ibkit up to the end of its arguments.
var ibkitCall = regexp.MustCompile(`(?:^|\| |sudo )(ibkit (?:'[^']*'|"[^"]*"|[^|<>#&;])*)`)

func TestCommands(t *testing.T) {
	testutil.Need(t, "dot", "graphviz")
	path := "PATH=" + filepath.Dir(testutil.Command(t, "--version").Path) + ":" + os.Getenv("PATH")
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(filepath.Join(testutil.Root(), "deploy"))); err != nil {
				t.Fatal(err)
			}
			shell := func(line string) testutil.Result {
				cmd := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", "{ "+line+"\n} 2>&1")
				cmd.Dir, cmd.Env = dir, append(os.Environ(), path, "IBSIM_SOCKNAME=none") // so that no real port is opened
				return testutil.Run(t, cmd)
			}
			for _, c := range commandsOf(read(t, page)) {
				c.check(t, dir, shell)
			}
		})
	}
}

func (c command) check(t *testing.T, dir string, shell func(string) testutil.Result) {
	t.Helper()
	if !c.run {
		for _, call := range ibkitCall.FindAllStringSubmatch(c.line, -1) {
			if got := shell(strings.TrimSuffix(call[1], "2") + " --help"); got.Exit != 0 {
				t.Errorf("%s\n%s", c.line, got.Stdout)
			}
		}
		return
	}
	if name, ok := strings.CutPrefix(c.line, "cat "); ok && shell(c.line).Exit != 0 {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(c.shown, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got := shell(c.line)
	if line, lacks := missing(c.shown, got.Stdout); lacks || got.Exit > 1 {
		t.Errorf("%s\nexits with %d, and should print %q:\n%s", c.line, got.Exit, line, got.Stdout)
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^)#:\s]*)(#[^)]*)?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlugs = regexp.MustCompile(`[^a-z0-9_ -]`)
)

func TestLinks(t *testing.T) {
	prose := func(name string) string { return block.ReplaceAllString(read(t, name), "") }
	for _, page := range pages(t) {
		for _, l := range link.FindAllStringSubmatch(prose(page), -1) {
			target := page
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			_, err := os.Stat(target)
			if err != nil || l[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(prose(target), -1), func(h []string) bool {
				return "#"+strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == l[2]
			}) {
				t.Errorf("%s: the link to %s%s leads nowhere", filepath.Base(page), l[1], l[2])
			}
		}
	}
}
