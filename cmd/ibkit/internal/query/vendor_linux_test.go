package query

import (
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
)

func TestDeviceShowsFansAndAdvice(t *testing.T) {
	fabric := sim.Demo()
	leaf := fabric.Node("leaf-03")
	fabric.SetFanSpeed(leaf, 2, 0)
	result := testutil.Run(t, testutil.Serve(t, fabric).Command(t, "query", "device", leaf.Port(0).LID().String(), "6"))
	for _, want := range []string{"9050 rpm (limits 4000 and 25000)\n", "fan 2 has stopped\n", "reseat and clean both plugs"} {
		if !strings.Contains(result.Stdout, want) {
			t.Errorf("no %q in %+v", want, result)
		}
	}
}
