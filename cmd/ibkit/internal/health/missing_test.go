package health_test

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestWhatIsLostUnderOpenSM(t *testing.T) {
	for name, c := range map[string]struct{ gone, message string }{
		"a leaf":                {"leaf-03", "a leaf is missing, probably leaf-03"},
		"the last leaf":         {"leaf-08", "a leaf is missing"},
		"a spine":               {"spine-02", "a spine is missing, probably spine-02"},
		"the last spine":        {"spine-04", "a spine is missing"},
		"three of four uplinks": {"leaf-05[5] leaf-05[6] leaf-05[8]", "lacks 3 of 4 uplinks, or 75%"},
		"all spines":            {"spine-04 spine-03 spine-02 spine-01", "has lost all its uplinks"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tree := sim.FatTree(32, 8)
			ibsim := testutil.StartIBSim(t, tree)
			sm := ibsim.StartOpenSM(t)
			for gone := range strings.FieldsSeq(c.gone) {
				port, err := tree.FindPort(gone)
				if err != nil {
					t.Fatal(err)
				}
				if port.Num == 0 {
					ibsim.Console(t, "Unlink %q", testutil.NodeID(port.Node))
				} else {
					ibsim.Console(t, "Unlink %q[%d]", testutil.NodeID(port.Node), port.Num)
				}
			}
			// A new OpenSM says when it has routed around all that is gone.
			sm.Stop(t)
			ibsim.StartOpenSM(t)
			out := check(t, ibsim.Fabric)
			faults := out.faults() // the worst finding is first
			if len(faults) != 1 || !strings.HasPrefix(faults[0], "missing-link") || !strings.Contains(out.Findings[0].Message, c.message) {
				t.Errorf("%+v", out.Findings)
			}
		})
	}
}
