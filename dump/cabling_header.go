package dump

import (
	"errors"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
)

// sheetColumns says where the two ends of a cable are in a row.
type sheetColumns [2]sheetEnd

type sheetEnd struct{ name, port int }

// The words of a header.
var (
	portWords   = []string{"port", "interface", "intf", "if", "termination", "terminations"}
	deviceWords = []string{"hca", "nic", "adapter"}
	nameWords   = strings.Fields(
		"name device dev node nodename host hostname switch description desc system server leaf spine core")
	// otherWords say nothing of what a column holds, but may tell which end it is about.
	otherWords = strings.Fields("from to source src destination dest dst target local remote peer " +
		"neighbor neighbour near far " +
		"start end side up down left right first second a b z 1 2 number num no nr label id ib of the")
	headerWord = lazyPattern(`(?-i)\p{Lu}?\p{Ll}+|\p{Lu}+|\d+`)
)

// headerCell is the words of a cell, in lower case.
type headerCell []string

func newHeaderCell(text string) (cell headerCell) {
	if strings.HasPrefix(text, "dcim.") { // NetBox's rows say dcim.interface, which is not a heading
		return nil
	}
	text = strings.TrimPrefix(text, "#Fields:") // UFM's NDT files mark their first device so
	for _, word := range headerWord().FindAllString(text[:min(len(text), MaxNameLength)], -1) {
		word = strings.ToLower(word)
		// Words run together, as in srcport and APort.
		for _, last := range [...]string{"port", "name", "node", "device", "switch", "host"} {
			if first, ok := strings.CutSuffix(word, last); ok && slices.Contains(otherWords, first) {
				cell, word = append(cell, first), last
			}
		}
		cell = append(cell, word)
	}
	return cell
}

func (c headerCell) hasAny(words []string) bool {
	return slices.ContainsFunc(c, func(word string) bool { return slices.Contains(words, word) })
}

// without returns the words that are in none of the lists.
func (c headerCell) without(lists ...[]string) headerCell {
	words := slices.Concat(lists...)
	return slices.DeleteFunc(slices.Clone(c), func(word string) bool { return slices.Contains(words, word) })
}

// parseSheetHeader finds the ends in a row that has two columns of ports or more.
func parseSheetHeader(row []string) (columns sheetColumns, isHeader bool, err error) {
	if len(row) < 4 || len(row) > maxColumns {
		return columns, false, nil
	}
	cells := lists.Map(row, newHeaderCell)
	where := func(fits func(headerCell) bool) (found []int) {
		for i, cell := range cells {
			if len(cell) > 0 && fits(cell) {
				found = append(found, i)
			}
		}
		return found
	}
	isPlain := func(c headerCell) bool { return len(c.without(portWords, deviceWords, nameWords, otherWords)) == 0 }
	isPort := func(c headerCell) bool { return c.hasAny(portWords) }
	if len(where(isPort)) == 1 {
		isPort = func(c headerCell) bool { return c.hasAny(portWords) || c.hasAny(deviceWords) }
	}
	ports := where(isPort)
	if len(ports) < 2 && len(where(func(c headerCell) bool { return isPlain(c) && slices.Contains(c, "device") })) == 2 {
		// Beside a device, a name is that of its port, as in NetBox's side_a_device and side_a_name.
		isPort = func(c headerCell) bool {
			return len(c) > 1 && slices.Contains(c, "name") && !slices.Contains(c, "device")
		}
		ports = where(isPort)
	}
	if len(ports) < 2 {
		return columns, false, nil
	}
	if len(ports) > 2 { // such as "Port speed"
		ports = where(func(c headerCell) bool { return isPort(c) && isPlain(c) })
	}
	if len(ports) != 2 {
		return columns, true, errors.New(`cannot tell which two columns hold the ports: call them "From port" and "To port"`)
	}

	// The surest sign of a name is the heading of its port, as "Host" is for "Host port".
	var own []int
	for _, port := range ports {
		end := cells[port].without(portWords, []string{"number", "num", "no", "nr", "label", "id", "name"})
		found := where(func(c headerCell) bool {
			return len(end) > 0 && !isPort(c) &&
				len(end.without(c)) == 0 && len(c.without(end, nameWords, []string{"side"})) == 0
		})
		if len(found) == 1 {
			own = append(own, found[0])
		}
	}
	for _, names := range [][]int{
		own,
		where(func(c headerCell) bool { return !isPort(c) && isPlain(c) && c.hasAny(nameWords) }),
		where(func(c headerCell) bool { return !isPort(c) && (len(row) == 4 || c.hasAny(nameWords)) }),
	} {
		if len(names) == 2 && names[0] != names[1] {
			return sheetColumns{{names[0], ports[0]}, {names[1], ports[1]}}, true, nil
		}
	}
	return columns, true, errors.New(`cannot tell which two columns hold the nodes' names: ` +
		`call them "From" and "To", and their ports "From port" and "To port"`)
}
