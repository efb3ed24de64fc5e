package lft

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/internal/change"
	"github.com/ibkit/ibkit/smp"
)

// hazardComment starts a line of a saved state that names one of its hazards.
const hazardComment = "# hazard: "

// SaveOld writes the tables that the switches had before the plan, for [NewUndoPlan].
// It is what [WriteTables] writes, which OpenSM can load, under a comment line for
// each hazard that those tables have.
func (p *Plan) SaveOld(w io.Writer) error {
	old := p.judged.old
	if old == nil {
		return change.ErrNoPlan
	}
	had := newReview(old, nil, p.settings).hazards
	if p.settings.sl != nil || p.settings.switchPaths { // the undo may be planned without the options
		had = append(had, newReview(old, nil, checkSettings{}).hazards...)
	}
	if p.oldIsForeign {
		had = append(had, managerHazards(old.Subnet())...)
	}
	var head strings.Builder
	for i, hazard := range had {
		if slices.Index(had, hazard) == i {
			fmt.Fprintf(&head, "%s%v\n", hazardComment, hazard)
		}
	}
	if _, err := io.WriteString(w, head.String()); err != nil {
		return err
	}
	return WriteTables(w, old)
}

// NewUndoPlan is like [NewPlan], for going back to what [Plan.SaveOld] wrote, after a
// plan that was carried out whole or in part. The hazards that the saved tables had
// become warnings, such as the credit loops that LASH has on one VL. Those that have
// arisen since, as from a lost cable, still stop the plan.
func NewUndoPlan(current *Tables, saved io.Reader, options ...CheckOption) (*Plan, error) {
	if current == nil || saved == nil {
		return nil, errNoTables
	}
	file := namedReader{Reader: bufio.NewReaderSize(saved, 1<<16)}
	if named, ok := saved.(interface{ Name() string }); ok {
		file.name = named.Name()
	}
	head, _ := file.Peek(file.Size()) // Load meets the same error
	var had []smp.Hazard
	for line := range strings.Lines(string(head)) {
		if hazard, ok := strings.CutPrefix(strings.TrimLeft(line, "\ufeff \t"), hazardComment); ok {
			kind, text, _ := strings.Cut(strings.TrimSpace(hazard), ": ")
			had = append(had, smp.Hazard{Kind: smp.HazardKind(kind), Text: text})
		}
	}
	wanted, warnings, err := Load(file, current.Subnet())
	if err != nil {
		return nil, err
	}
	p, err := NewPlan(current, wanted, options...)
	if err != nil {
		return nil, err
	}
	fresh, accepted := change.Undo(p.Hazards, had)
	p.setHazards(fresh)
	for _, warning := range warnings {
		p.Warnings = append(p.Warnings, warning.Error())
	}
	for _, hazard := range accepted {
		p.Warnings = append(p.Warnings, fmt.Sprintf("as in the saved state: %v", hazard))
	}
	return p, nil
}

// namedReader keeps a file's name for its errors.
type namedReader struct {
	*bufio.Reader
	name string
}

func (r namedReader) Name() string { return r.name }
