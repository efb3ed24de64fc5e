package change

import (
	"errors"
	"testing"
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
		options []Option
		want    error
		text    string
	}{
		"no hazards":  {NewGate(nil), nil, nil, ""},
		"zero":        {Gate{}, []Option{Force()}, ErrNoPlan, ErrNoPlan.Error()},
		"refused":     {gate, []Option{nil}, ErrUnsafe, "the plan is unsafe: credit-loop: credit loops: 1; subnet-manager: one runs"},
		"one allowed": {gate, []Option{Allow(loop.Kind)}, ErrUnsafe, "the plan is unsafe: subnet-manager: one runs"},
		"all allowed": {gate, []Option{Allow(loop.Kind), Allow("other", manager.Kind)}, nil, ""},
		"forced":      {gate, []Option{Force()}, nil, ""},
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
	if err := gate.Pass([]Option{Allow(manager.Kind)}); !errors.Is(err, ErrUnsafe) {
		t.Errorf("got %v, want a refusal", err)
	}
}
