package lft

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/internal/lines"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// hazardComment starts each line of a saved state that names one of its hazards.
const hazardComment = "# hazard: "

// SaveOld writes the tables that the switches had before the plan, for [NewUndoPlan].
// It is what [WriteTables] writes, which OpenSM can load, under a comment line for
// each hazard that those tables have.
func (p *Plan) SaveOld(w io.Writer) error {
	if p.old == nil {
		return errs.NoPlan
	}
	r := newReview(p.old, nil, p.settings)
	if p.settings.sl != nil || p.settings.switchPaths { // the undo may be planned without the options
		r.judgeRoutes(checkSettings{})
	}
	if p.oldIsForeign {
		r.add(HazardSubnetManager, managerText(p.old.Subnet()))
	}
	if _, err := io.WriteString(w, words.Lines(hazardComment, r.hazards)); err != nil {
		return err
	}
	return WriteTables(w, p.old)
}

// NewUndoPlan is like [NewPlan], for going back to what [Plan.SaveOld] wrote, after a
// plan that was carried out whole or in part. The hazards that the saved tables had
// become warnings, such as the credit loops that LASH has on one VL. Those that have
// arisen since, as from a lost cable, still stop the plan.
func NewUndoPlan(current *Tables, saved io.Reader, options ...CheckOption) (*Plan, error) {
	if current == nil || saved == nil {
		return nil, errNoTables
	}
	file := namedReader{bufio.NewReaderSize(saved, 1<<16), lines.NameOf(saved)}
	head, _ := file.Peek(file.Size()) // if this fails, Load reports the same error
	shorten := shortNames(current.Subnet())
	had := convert(strings.Split(strings.TrimPrefix(shorten.Replace(string(head)), "\ufeff"), "\n"), strings.TrimSpace)
	wanted, warnings, err := Load(file, current.Subnet())
	if err != nil {
		return nil, err
	}
	p, err := NewPlan(current, wanted, options...)
	if err != nil {
		return nil, err
	}
	p.Warnings = append(p.Warnings, convert(warnings, (*dump.Error).Error)...)
	var fresh []smp.Hazard
	for _, hazard := range p.Hazards {
		if slices.Contains(had, hazardComment+shorten.Replace(hazard.String())) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("as in the saved state: %v", hazard))
		} else {
			fresh = append(fresh, hazard)
		}
	}
	p.setHazards(fresh)
	return p, nil
}

// shortNames replaces the full name of a managed switch by its short one. A saved state may have either.
func shortNames(subnet *smp.Subnet) *strings.Replacer {
	var pairs []string
	for sw := range subnet.Switches() {
		if sw.Name() != sw.String() {
			pairs = append(pairs, sw.Name(), sw.String())
		}
	}
	return strings.NewReplacer(pairs...)
}

// namedReader keeps a file's name for its errors.
type namedReader struct {
	*bufio.Reader
	name string
}

func (r namedReader) Name() string { return r.name }
