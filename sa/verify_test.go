package sa_test

import (
	"errors"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestVerify(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 4))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	moved, ousted := fabric.Node("host-002 mlx5_0").Port(1), fabric.Node("host-003 mlx5_0").Port(1)
	fabric.SetLID(ousted, 99)
	fabric.SetLID(moved, ousted.LID())

	for port, want := range map[*smp.Port]error{
		fabric.Node("host-004 mlx5_0").Port(1): nil,
		fabric.Node("leaf-02").Port(3):         nil,
		moved:                                  smp.ErrWrongNode,
		ousted:                                 smp.ErrWrongNode,
	} {
		if err := sa.Verify(t.Context(), client, port); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", port, err, want)
		}
	}
}
