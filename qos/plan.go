package qos

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/smp"
)

// Parts is a set of the things that a port has in [Tables].
type Parts uint8

// The parts.
const (
	HighLimit Parts = 1 << iota
	HighTable
	LowTable
	SL2VL
)

var allParts = [...]Parts{HighLimit, HighTable, LowTable, SL2VL}

// Has reports whether all of the given parts are in the set.
func (p Parts) Has(parts Parts) bool { return p&parts == parts }

// pick returns the names of the parts in the set, given one for each of allParts.
func (p Parts) pick(all ...string) []string {
	names := []string{}
	for i, name := range all {
		if p.Has(allParts[i]) {
			names = append(names, name)
		}
	}
	return names
}

// String returns a form such as "high limit and SL2VL".
func (p Parts) String() string {
	return listed(p.pick("high limit", "high table", "low table", "SL2VL"))
}

// MarshalJSON returns a list of the keys that the parts have in the JSON of [Tables].
func (p Parts) MarshalJSON() ([]byte, error) {
	return json.Marshal(p.pick("high_limit", "vlarb_high", "vlarb_low", "sl2vl"))
}

// differences returns the parts in which two tables of one port differ.
func differences(from, to *Tables) Parts {
	var parts Parts
	if from.HighLimit != to.HighLimit {
		parts |= HighLimit
	}
	if !slices.Equal(from.High, to.High) {
		parts |= HighTable
	}
	if !slices.Equal(from.Low, to.Low) {
		parts |= LowTable
	}
	for before, after := range mappings(from, to) {
		if before != after {
			parts |= SL2VL
		}
	}
	return parts
}

// Change is what is to be written to one port.
type Change struct {
	Port     *smp.Port `json:"port"`
	Parts    Parts     `json:"parts"` // those that differ
	From, To *Tables   `json:"-"`
}

// String returns a form such as "leaf-1[7]: low table and SL2VL".
func (c Change) String() string { return fmt.Sprintf("%v: %v", c.Port, c.Parts) }

// Group is the ports of one class that get the same change.
type Group struct {
	Class Class       `json:"class"`
	Ports []*smp.Port `json:"ports"`
	Parts Parts       `json:"parts"` // none for ports that already have their tables

	// From is each of the different tables that the ports have today.
	From []*Tables `json:"from"`
	To   *Tables   `json:"to"`
	// Shares is what [Tables.Shares] gives for To.
	Shares [NumDataVLs]float64 `json:"shares"`
}

// Plan is what a config would do to a subnet. [Plan.String] prints it for an
// operator, and it marshals as JSON.
type Plan struct {
	// Changes has the ports whose tables differ, in the order of the subnet.
	Changes []Change `json:"changes"`
	// Groups has all ports that were read, those with no change too.
	Groups []Group `json:"groups"`
	// Unread has the ports whose tables are not known. They are left as they are.
	Unread []*smp.Port `json:"unread,omitempty"`

	// InUse is the SLs that the plan must keep apart.
	InUse SLSet `json:"sls_in_use"`
	// Protected is the SLs that the plan must not drop or starve.
	Protected SLSet `json:"sls_protected"`
	// Hazards shows why [Plan.Apply] would refuse the plan. Changing it does not affect
	// Apply.
	Hazards []Finding `json:"hazards,omitempty"`
	// Warnings are worth reading, but stop nothing.
	Warnings []Finding `json:"warnings,omitempty"`

	named SLSet
	state *State
	gate  smp.Gate
	undo  bool
}

// PlanOption changes what [NewPlan] protects.
type PlanOption func(*Plan)

// WithNoOtherSLs declares that no traffic has an SL outside those in use, so that a
// plan may drop or starve the others. The SA's path records cannot prove that.
func WithNoOtherSLs() PlanOption { return func(p *Plan) { p.Protected = p.InUse } }

// WithNamedSLs gives the SLs that a policy and partitions name, as from [UsedSLs]. They
// count as in use, with [WithNoOtherSLs] too. Tables that drop or starve one of them
// are a hazard even where the ports have such tables today.
func WithNamedSLs(sls SLSet) PlanOption { return func(p *Plan) { p.named |= sls } }

// NewPlan compares the tables that the ports have with those that a config gives
// them. It sends nothing.
//
// A change is a hazard if it drops or starves any SL that works today: a partition,
// a service or an application may use one that no path record shows. It is also a
// hazard to merge two SLs of inUse that are apart today, and to overwrite an external
// port whose SL2VL tables differ by input port.
//
// inUse is the SLs that paths are known to use. Every subnet uses some SL, so the empty
// set means "not known" and stands for [AllSLs].
func NewPlan(state *State, config *Config, inUse SLSet, options ...PlanOption) (*Plan, error) {
	if config == nil {
		return nil, errors.New("a QoS plan needs a config")
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	plan := &Plan{InUse: cmp.Or(inUse, AllSLs), Protected: AllSLs, state: state}
	for _, option := range options {
		option(plan)
	}
	plan.InUse, plan.Protected = plan.InUse|plan.named, plan.Protected|plan.named
	if err := (&planner{Plan: plan, config: config}).run(); err != nil {
		return nil, err
	}
	return plan, nil
}
