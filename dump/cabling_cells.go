package dump

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/words"
)

// The forms of a port in a spreadsheet.
var (
	numberCell = lazyPattern(`^(?:ib)?\s*(?:p|port)?\s*(\d{1,3}|[1-9]\d?(?:/[1-9]\d?){1,3})(?:[.,]0+)?$`)
	cageCell   = lazyPattern(`^sw([1-9]\d?)p([12])$`) // as NVOS has it
	deviceCell = lazyPattern(
		`^((?:hca-|mlx\d_\w*?|hfi1_|mthca|qib|ib[pos]\w*?)\d{1,3})(?:\s*[/: ]\s*(?:p|port)?\s*(\d))?$`)
	bladeCell = lazyPattern(`^blade\s*(\d\d?)[_ ]port\s*(\d)/(\d\d?)$`)

	totalRow = lazyPattern(`^((grand |sub)?totals?|sum)\b`)
	dateLike = lazyPattern(`^\d+[-/.]\w+[-/.]\d+|^\d+[-. ]+\pL{3}\.?$|^\pL{3}[- ]\d+$`)
)

// These are what people write in a cell that is meant to be empty. The words for a spare port could
// also name a host.
var (
	blankCells = []string{"", "-", "--", "---", "–", "—", "n/a", "#n/a", "n.a."}
	spareCells = []string{"na", "none", "spare", "unused", "empty", "free", "reserved", "not connected", "not used"}
)

// sheetEndOf returns the end in two cells, and whether it has something that looks like a port.
// The end is empty if the cells say that there is none.
func sheetEndOf(name, port string) (end PlannedEnd, isPort bool) {
	isAmong := func(cell string, words []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(cell, word) })
	}
	if isAmong(port, blankCells) || isAmong(port, spareCells) {
		port = ""
	}
	if name != "" && isAmong(name, blankCells) || port == "" && isAmong(name, spareCells) {
		return PlannedEnd{}, false
	}
	// UFM repeats the host before its device, as in "oak mlx5_0".
	if host, device, ok := strings.Cut(port, " "); ok && deviceCell().MatchString(device) {
		if name == "" {
			name = host
		}
		if strings.EqualFold(withoutDomain(name), withoutDomain(host)) {
			port = device
		}
	}
	port, isPort = sheetPort(port)
	return PlannedEnd{Node: name, Port: port}, isPort
}

// withoutDomain returns "oak" for "oak.example.org", and an IP address as it is.
func withoutDomain(name string) string {
	short, _, _ := strings.Cut(name, ".")
	if prefix, _ := words.CutNumber(short); prefix == "" {
		return name
	}
	return short
}

// sheetPort returns the port in a cell, as for [PlannedEnd], and whether it is one.
func sheetPort(cell string) (string, bool) {
	prefix, digits := words.CutNumber(cell)
	if _, isInterface := interfaceNumber(cell); isInterface || prefix == "" && 0 < len(digits) && len(digits) <= 3 {
		return cell, true
	}
	if m := numberCell().FindStringSubmatch(cell); m != nil {
		return m[1], true
	}
	for _, m := range [...][]string{deviceCell().FindStringSubmatch(cell), cageCell().FindStringSubmatch(cell)} {
		if m != nil {
			return strings.TrimSuffix(m[1]+"/"+m[2], "/"), true
		}
	}
	return cell, bladeCell().MatchString(cell)
}

// interfaceNumber returns 0 for "ib0", which is Linux's name for a host's first port.
func interfaceNumber(port string) (int, bool) {
	digits, ok := strings.CutPrefix(port, "ib")
	if !ok {
		return 0, false
	}
	number, err := strconv.ParseUint(digits, 10, 8)
	return int(number), err == nil
}

// onBlade turns a director's "Blade 16_Port 2/20" into port 20 of its chip L16/U2, by that
// chip's [smp.Node.ShortName]. It returns any other end as it is.
func onBlade(end PlannedEnd) PlannedEnd {
	if !strings.Contains(end.Port, "/") {
		return end
	}
	m := bladeCell().FindStringSubmatch(end.Port)
	if m == nil {
		return end
	}
	chip := strings.TrimSuffix(fmt.Sprintf("L%02s/U%s", m[1], m[2]), "/U1")
	return PlannedEnd{Node: withoutDomain(end.Node) + "/" + chip, Port: m[3]}
}
