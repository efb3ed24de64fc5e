package shapes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/smp"
)

func cables(s *smp.Subnet) int { return len(slices.Collect(s.Cables())) }

func text(t *testing.T, s *smp.Subnet) string {
	t.Helper()
	var out strings.Builder
	if err := dump.WritePorts(&out, s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTruthFitsTheSubnet(t *testing.T) {
	for seed := range uint64(180) {
		spec := shapes.Draw(seed, shapes.Kinds(), 150, 400)
		f := shapes.New(spec)
		if err := f.Subnet.Conflicts(); err != nil {
			t.Errorf("%v: %v", spec, err)
		}
		if lost := cables(f.Whole) - cables(f.Subnet); lost != len(f.LostLinks)+len(f.LostAdapters) || (lost > 0) != (spec.Wear > 0) {
			t.Errorf("%v lost %d cables", spec, lost)
		}
		ports := 0
		for c := range f.Whole.Cables() {
			if c.A.Node.IsHost() {
				ports++
			} else if step := f.Level[c.A.Node.GUID] - f.Level[c.B.Node.GUID]; step < -1 || step > 1 {
				t.Errorf("%v: %v skips a level", spec, c)
			}
		}
		if ports < spec.Hosts/2 || ports > 2*spec.Hosts || (f.Roots != nil) != spec.Kind.IsTree() {
			t.Errorf("%v has %d adapter ports and %d roots", spec, ports, len(f.Roots))
		}
		if seed < 18 && text(t, f.Subnet) != text(t, shapes.New(spec).Subnet) {
			t.Errorf("%v is not the same twice", spec)
		}
	}
}

func TestRadixGivesAnExactSize(t *testing.T) {
	f := shapes.New(shapes.Spec{Kind: shapes.SharedCores, Hosts: 8192, Radix: 64})
	if adapters := len(slices.Collect(f.Subnet.Adapters())); adapters != 8192 || len(f.Level) != 768 {
		t.Errorf("%d adapters and %d switches", adapters, len(f.Level))
	}
}

func TestIBSimLoadsEveryKind(t *testing.T) {
	for seed := range uint64(len(shapes.Kinds())) {
		f := shapes.New(shapes.Draw(seed, shapes.Kinds(), 30, 100))
		t.Run(f.String(), func(t *testing.T) {
			t.Parallel()
			found := testutil.StartIBSim(t, f.Subnet).Discover(t)
			if len(found.Nodes) != len(f.Subnet.Nodes) || cables(found) != cables(f.Subnet) {
				t.Errorf("found %d nodes and %d cables", len(found.Nodes), cables(found))
			}
			for sw := range found.Switches() {
				if _, known := f.Level[sw.GUID]; !known {
					t.Errorf("%v has no level", sw.GUID)
				}
			}
		})
	}
}
