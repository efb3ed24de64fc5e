package smp

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/ibkit/ibkit/internal/lists"
)

// numberedName is a name that is cut at its last number.
type numberedName struct {
	before, after string
	number, width int
}

var lastNumber = regexp.MustCompile(`^(|.*\D)(\d{1,4})(\D*)$`)

// namesLeftOut returns the names that the numbering of a level's switches skips, as
// leaf-03 among leaf-01, leaf-02 and leaf-04. Numbers after a row's last are not skipped.
// Names of a form that another level has too, such as a place in a rack, show nothing.
func (t *treeSurvey) namesLeftOut(level int) (names []string) {
	var numbered []numberedName
	taken, elsewhere := map[string]bool{}, map[string]bool{}
	for _, v := range t.graph {
		name := v.node.ShortName()
		taken[name] = true
		if v.level != level {
			elsewhere[stemOf(name)] = true
		} else if parts := lastNumber.FindStringSubmatch(name); parts != nil {
			number, _ := strconv.Atoi(parts[2])
			numbered = append(numbered, numberedName{parts[1], parts[3], number, len(parts[2])})
		}
	}
	numbered = slices.DeleteFunc(numbered, func(n numberedName) bool { return elsewhere[stemOf(n.before+n.after)] })
	byNumber := func(a, b numberedName) int { return a.number - b.number }
	for _, alike := range lists.Group(numbered, func(n numberedName) string { return stemOf(n.before) + "#" + n.after }) {
		first := slices.MinFunc(alike, byNumber)
		rows := lists.Group(alike, func(n numberedName) string { return n.before })
		if first.number == 2 && len(rows) == 1 {
			first.number = 1
		}
		for _, row := range rows {
			for number := range slices.MaxFunc(row, byNumber).number {
				name := fmt.Sprintf("%s%0*d%s", row[0].before, first.width, number, row[0].after)
				if number >= first.number && !taken[name] {
					names = append(names, name)
				}
			}
			if len(names) > len(numbered) { // these numbers are no sequence
				return nil
			}
		}
	}
	return names
}
