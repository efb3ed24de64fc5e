package lists

import (
	"fmt"
	"testing"
)

func TestGroup(t *testing.T) {
	for want, items := range map[string][]int{"[]": nil, "[[5 8 2] [3] [4 1]]": {5, 3, 8, 4, 2, 1}} {
		if got := fmt.Sprint(Group(items, func(n int) int { return n % 3 })); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRuns(t *testing.T) {
	for want, items := range map[string][]int{"[]": nil, "[[7]]": {7}, "[[1 2 3] [5] [4 5]]": {1, 2, 3, 5, 4, 5}} {
		if got := fmt.Sprint(Runs(items, func(a, b int) bool { return b == a+1 })); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
