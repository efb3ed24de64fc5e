package query

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

// inHex picks the fields that are bits or codes, not counts.
var inHex = regexp.MustCompile(
	`^ID$|Capabilit|CounterSelect|Prefix|(Device|Vendor|Service)ID|Revision|QKey|^MLID|PortMasks|FECMode[SE]`)

// show prints a value, unless it came with an error. Keys hide themselves, in
// text and in JSON alike.
func (c *command) show(value any, err error) error {
	switch {
	case err != nil:
		return err
	case c.live.JSON:
		return cli.PrintJSON(value)
	}
	v := reflect.Indirect(reflect.ValueOf(value))
	fmt.Fprintln(cli.Stdout, "#", v.Type().Name())
	if counters, ok := value.(pma.Counters); ok {
		for counter, count := range counters.All() {
			printLine(counter.String(), count.String())
		}
	} else {
		printFields(v)
	}
	return nil
}

func printFields(v reflect.Value) {
	for i := range v.NumField() {
		if field := v.Type().Field(i); field.Anonymous {
			printFields(v.Field(i))
		} else if field.IsExported() {
			printLine(field.Name, format(v.Field(i), isHex(field.Name)))
		}
	}
}

// isHex remembers its answers, since a table can have a million fields.
func isHex(name string) bool {
	hex, known := hexFields[name]
	if !known {
		hex = inHex.MatchString(name)
		hexFields[name] = hex
	}
	return hex
}

var hexFields = map[string]bool{}

func format(v reflect.Value, hex bool) string {
	if hex && v.CanUint() {
		return fmt.Sprintf("%#x", v.Uint())
	}
	switch value := v.Interface().(type) {
	case fmt.Stringer:
		return value.String()
	case string: // a device chose the text, so make it safe to print
		return smp.Description(value).String()
	case smp.VLArbEntry:
		return fmt.Sprintf("%d:%d", value.VL, value.Weight)
	}
	if v.Kind() != reflect.Array {
		return fmt.Sprint(v)
	}
	each := make([]string, v.Len())
	for i := range each {
		each[i] = format(v.Index(i), hex)
	}
	return strings.Join(each, " ")
}

func printLine(name, value string) {
	const dots = "................................"
	_, _ = cli.Stdout.WriteString(name + ":" + dots[min(len(name), len(dots)-1):] + value + "\n")
}
