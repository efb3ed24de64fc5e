package local_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/local"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// This example needs an InfiniBand port, or ibsim.
func Example() {
	port, err := local.Open("", 0)
	if err != nil {
		log.Fatal(err) // it says what to do
	}
	client := ibmad.NewClient(port)
	defer client.Close()

	info, err := smp.Get[smp.NodeInfo](context.Background(), client, smp.ByRoute(ibmad.Route{}), 0)
	fmt.Println(info.NodeGUID, err)
}

func TestOpenOnIBSim(t *testing.T) {
	subnet := sim.FatTree(2, 4)
	t.Setenv("IBSIM_SOCKNAME", testutil.StartIBSim(t, subnet).Socket)
	for _, device := range []string{"", "ibsim0"} {
		port, err := local.Open(device, 1)
		if err != nil {
			t.Fatal(err)
		}
		got, err := port.LocalPort()
		if err := errors.Join(err, port.Close()); err != nil || got.GID.GUID() != subnet.Origin.GUID {
			t.Errorf("%q: got %+v, %v", device, got, err)
		}
	}
	if port, err := local.Open("mlx5_0", 0); port != nil || err == nil || !strings.Contains(err.Error(), "unset one") {
		t.Errorf("a real device: got %v, %v", port, err)
	}
}

func TestOpenWithoutIBSim(t *testing.T) {
	t.Setenv("IBSIM_SOCKNAME", "")
	port, err := local.Open("no-such-device", 0)
	if port != nil || !errors.Is(err, umad.ErrNoPort) && !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, %v", port, err)
	}
}
