package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
)

func TestCaptureOverwritesNothing(t *testing.T) {
	const names = "0x1 \"one\"\n"
	input, empty := testutil.WriteFile(t, "names", names), testutil.WriteFile(t, "empty", "")
	got := testutil.RunCommand(t, "discover", "--demo", "--node-name-map", input, "--capture", input)
	after, err := os.ReadFile(input)
	if err != nil || string(after) != names || got.Exit != 2 || !strings.Contains(got.Stderr, input+" exists") {
		t.Errorf("the input holds %q, %v: %+v", after, err, got)
	}
	for _, exit := range []int{0, 2} { // as from mktemp, and then with a capture in it
		if got := testutil.RunCommand(t, "discover", "--demo", "--capture", empty); got.Exit != exit {
			t.Errorf("want exit status %d: %+v", exit, got)
		}
	}
}
