package lft

import (
	"iter"
	"slices"
	"strconv"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Difference is an entry in which two sets of tables differ.
type Difference struct {
	Switch *smp.Node     `json:"switch"`
	LID    ibmad.LID     `json:"lid"`
	Old    ibmad.PortNum `json:"old"`
	New    ibmad.PortNum `json:"new"`
}

// String returns the form "leaf-1 (LID 17): to LID 7: port 3 -> no route".
func (d Difference) String() string {
	// Without fmt, since two routings can differ in a hundred million entries.
	text := appendNode(make([]byte, 0, 128), d.Switch)
	text = strconv.AppendUint(append(text, ": to LID "...), uint64(d.LID), 10)
	text = appendEntry(append(text, ": "...), d.Old)
	return string(appendEntry(append(text, " -> "...), d.New))
}

// Diff yields the entries that differ, by switch and then by LID. Switches are
// matched by GUID. A missing table counts as one without routes.
func Diff(before, after *Tables) iter.Seq[Difference] {
	return func(yield func(Difference) bool) {
		for sw, table := range before.All() {
			if !diffTable(sw, table, after.Of(sw), yield) {
				return
			}
		}
		for sw, table := range after.All() {
			if before.Of(sw) == nil && !diffTable(sw, nil, table, yield) {
				return
			}
		}
	}
}

func diffTable(sw *smp.Node, before, after Table, yield func(Difference) bool) bool {
	if slices.Equal(before, after) {
		return true
	}
	for i := 1; i < max(len(before), len(after)); i++ {
		lid := ibmad.LID(i)
		if a, b := before.Port(lid), after.Port(lid); a != b && !yield(Difference{sw, lid, a, b}) {
			return false
		}
	}
	return true
}
