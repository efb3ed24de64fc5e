package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/smp"
)

// Writing has the flags of a command that changes the fabric.
type Writing struct {
	Undo string // the saved state to go back to, if any

	write, force      bool
	allowed           []smp.HazardKind
	flags             *pflag.FlagSet
	save, defaultName string
}

// WritingFlags adds --write, --force and --allow, which takes the given kinds.
func WritingFlags(flags *pflag.FlagSet, kinds ...smp.HazardKind) *Writing {
	w := &Writing{flags: flags}
	flags.BoolVar(&w.write, "write", false, "carry out the plan")
	flags.Func("allow", "accept a `KIND` of hazard, which the refusal names; may be repeated", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			kind := smp.HazardKind(strings.ToLower(strings.TrimSpace(name)))
			if !slices.Contains(kinds, kind) {
				return fmt.Errorf("the kinds of hazard are %v", kinds)
			}
			w.allowed = append(w.allowed, kind)
		}
		return nil
	})
	flags.BoolVar(&w.force, "force", false, "accept every hazard")
	return w
}

// UndoFlags adds --save and --undo. Without --save, the old state goes to a file
// with a name such as "lfts-before-TIME.dump", in which TIME is replaced.
func (w *Writing) UndoFlags(name string) *Writing {
	w.defaultName = name
	w.flags.StringVar(&w.save, "save", "", "new `FILE` for the old state (default "+name+")")
	w.flags.StringVar(&w.Undo, "undo", "", "go back to the state that was saved in `FILE`")
	return w
}

// Change is a plan, as [Writing.CarryOut] needs to know it.
type Change struct {
	Shown    fmt.Stringer // printed as text, or as a JSON object
	Warnings []string     // printed on the standard error
	Needed   bool         // there is something to write
	Hazards  []smp.Hazard

	// Save writes the old state, for --undo. It is nil without [Writing.UndoFlags].
	Save func(io.Writer) error
	// Apply writes the changes. Its report, which may be nil, is printed as Shown is.
	Apply func(...smp.ApplyOption) (report fmt.Stringer, err error)
}

// Writes reports whether --write was given.
func (w *Writing) Writes() bool { return w.write }

// CarryOut prints a plan. With --write it saves the old state, applies the plan and
// prints the report. Without, it returns [ErrFound] if the plan has changes or
// hazards. With --json, the plan and the report are one object.
func (w *Writing) CarryOut(live *Live, plan Change) (err error) {
	if !live.JSON {
		// Write nothing that the operator has not been shown.
		fmt.Fprint(Stdout, plan.Shown)
		if err := Stdout.Flush(); err != nil {
			return err
		}
	}
	for _, warning := range plan.Warnings {
		Warn("%s", warning)
	}
	var report fmt.Stringer
	switch {
	case w.write:
		report, err = w.apply(plan)
	case plan.Needed:
		Warn("nothing was written; --write carries out the plan")
		err = ErrFound
	case len(plan.Hazards) > 0:
		err = ErrFound
	}
	if live.JSON {
		return errors.Join(err, printAsOne(plan.Shown, report))
	}
	if report != nil && plan.Needed {
		fmt.Fprint(Stdout, report)
	}
	return err
}

func (w *Writing) apply(plan Change) (fmt.Stringer, error) {
	options := []smp.ApplyOption{smp.WithAllow(w.allowed...)}
	if w.force {
		options = append(options, smp.WithForce())
	}
	if missing := w.missingFlags(plan.Hazards); missing != "" {
		report, refusal := plan.Apply(options...)
		return report, fmt.Errorf("%w; nothing was written; to accept that, add %s", refusal, missing)
	}
	if w.save == "-" {
		return nil, Usagef("--save needs the name of a file")
	}
	if plan.Save != nil && plan.Needed {
		name := cmp.Or(w.save, strings.Replace(w.defaultName, "TIME", time.Now().Format("20060102-150405.000"), 1))
		if err := wholefile.Create(name, plan.Save); err != nil {
			return nil, fmt.Errorf("nothing was written, as the old state could not be saved: %w", err)
		}
		Warn("the old state is saved in %s; give that file to --undo to go back", name)
	}
	return plan.Apply(options...)
}

// missingFlags returns what the command line lacks for these hazards to be accepted.
func (w *Writing) missingFlags(hazards []smp.Hazard) string {
	var flags []string
	for _, h := range hazards {
		flag := "--allow " + string(h.Kind)
		if !w.force && !slices.Contains(w.allowed, h.Kind) && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return strings.Join(flags, " ")
}

// printAsOne prints one JSON object with the members of several.
func printAsOne(objects ...fmt.Stringer) error {
	members := map[string]json.RawMessage{}
	for _, object := range objects {
		if object == nil {
			continue
		}
		text, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &members); err != nil {
			return err
		}
	}
	return PrintJSON(members)
}
