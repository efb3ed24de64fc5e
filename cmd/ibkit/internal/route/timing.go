package route

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// timing adds up how long each phase of a command takes, for --timing.
type timing struct {
	wanted bool
	mu     sync.Mutex
	spent  map[string]time.Duration
}

// phase starts a phase, or more of one, and returns the function that ends it.
func (t *timing) phase(name string) (end func()) {
	start := time.Now()
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.spent == nil {
			t.spent = map[string]time.Duration{}
		}
		t.spent[name] += time.Since(start)
	}
}

func (t *timing) print() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range []string{"read-topology", "read-tables", "compute", "check", "write"} {
		if d, ran := t.spent[name]; ran && t.wanted {
			fmt.Fprintf(os.Stderr, "%s %.3f\n", name, d.Seconds())
		}
	}
}
