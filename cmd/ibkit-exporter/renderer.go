package main

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
)

// renderer writes Prometheus's text format to memory, so no write can fail. A collector
// would build an object for each of millions of samples, and sort them.
type renderer struct {
	*bufio.Writer
	name string // of the family under way
}

func (r *renderer) family(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	r.name = "infiniband_" + name
	fmt.Fprintf(r, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", r.name, help, kind)
}

func (r *renderer) series(labels string) []byte {
	line := append(append(r.AvailableBuffer(), r.name...), '{')
	return append(append(line, labels...), "} "...)
}

func (r *renderer) sample(labels string, value uint64) {
	_, _ = r.Write(append(strconv.AppendUint(r.series(labels), value, 10), '\n'))
}

func (r *renderer) number(labels string, value float64) {
	_, _ = r.Write(append(strconv.AppendFloat(r.series(labels), value, 'g', -1, 64), '\n'))
}

func (r *renderer) text(parts ...string) {
	for _, part := range parts {
		_, _ = r.WriteString(part)
	}
}

func (r *renderer) single(name, help string, value float64) {
	r.family(name, help)
	fmt.Fprintln(r, r.name, strconv.FormatFloat(value, 'f', -1, 64))
}

// Node names and the texts of package mlx are valid UTF-8 with no control characters,
// which leaves these two to escape.
var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// label returns a label that follows another.
func label(name, value string) string { return "," + name + `="` + escaper.Replace(value) + `"` }
