package smp

import (
	"errors"
	"testing"

	"github.com/ibkit/ibkit/internal/errs"
)

var (
	loop      = Hazard{"credit-loop", "credit loops: 1"}
	moreLoops = Hazard{"credit-loop", "credit loops: 2"}
	manager   = Hazard{"subnet-manager", "one runs"}
)

func TestGate(t *testing.T) {
	gate := NewGate([]Hazard{loop, moreLoops, manager})
	for name, c := range map[string]struct {
		gate    Gate
		options []ApplyOption
		want    error
		text    string
	}{
		"no hazards": {NewGate(nil), nil, nil, ""},
		"zero":       {Gate{}, []ApplyOption{WithForce()}, errs.NoPlan, errs.NoPlan.Error()},
		"refused": {gate, []ApplyOption{nil}, ErrUnsafe,
			"the plan is unsafe: credit-loop: credit loops: 1; subnet-manager: one runs"},
		"one allowed": {gate, []ApplyOption{WithAllow(loop.Kind)}, ErrUnsafe, "the plan is unsafe: subnet-manager: one runs"},
		"all allowed": {gate, []ApplyOption{WithAllow(loop.Kind), WithAllow("other", manager.Kind)}, nil, ""},
		"forced":      {gate, []ApplyOption{WithForce()}, nil, ""},
	} {
		if err := c.gate.Pass(c.options); !errors.Is(err, c.want) || err != nil && err.Error() != c.text {
			t.Errorf("%s: got %v, want %q", name, err, c.text)
		}
	}
}

func TestGateKeepsItsOwnHazards(t *testing.T) {
	shown := []Hazard{loop}
	gate := NewGate(shown)
	shown[0], gate.Hazards()[0] = manager, manager
	if err := gate.Pass([]ApplyOption{WithAllow(manager.Kind)}); !errors.Is(err, ErrUnsafe) {
		t.Errorf("got %v, want a refusal", err)
	}
}
