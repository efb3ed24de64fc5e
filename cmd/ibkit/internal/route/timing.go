package route

import (
	"fmt"
	"os"
	"sync"
	"time"
)

var (
	spentMu sync.Mutex
	spent   = map[string]time.Duration{}
)

// phase starts a phase, or more of one, and returns the function that ends it.
func phase(name string) (end func()) {
	start := time.Now()
	return func() {
		spentMu.Lock()
		defer spentMu.Unlock()
		spent[name] += time.Since(start)
	}
}

func printTiming() {
	spentMu.Lock()
	defer spentMu.Unlock()
	for _, name := range []string{"read-topology", "read-tables", "compute", "check", "write"} {
		if d, ran := spent[name]; ran && *timing {
			fmt.Fprintf(os.Stderr, "%s %.3f\n", name, d.Seconds())
		}
	}
}
