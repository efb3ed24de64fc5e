package lft_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// readDuring reads the tables of a fat tree, and calls change at each request for a block.
func readDuring(t *testing.T, hosts int, change func(*sim.Subnet) sim.Fault) (*smp.Subnet, *lft.Tables, error) {
	t.Helper()
	fabric := sim.New(sim.FatTree(hosts, 16))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	subnet, err := smp.Discover(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	fabric.Intercept(func(r sim.Request) sim.Fault {
		if r.Attribute != new(smp.LFTBlock).AttributeID() {
			return sim.Fault{}
		}
		return change(fabric)
	})
	tables, err := lft.Read(t.Context(), client, subnet)
	return subnet, tables, err
}

func TestReadGivesNoTableToAnotherSwitch(t *testing.T) {
	swapped := false
	subnet, tables, err := readDuring(t, 64, func(fabric *sim.Subnet) sim.Fault {
		const firstUplink = 9
		if a, b := fabric.Node("leaf-07").Port(firstUplink), fabric.Node("leaf-08").Port(firstUplink); !swapped {
			swapped = true
			fabric.Connect(a, b.Peer)
			fabric.Connect(b, a.Peer)
		}
		return sim.Fault{}
	})
	if !errors.Is(err, smp.ErrWrongNode) {
		t.Errorf("got %v", err)
	}
	for sw := range subnet.Switches() {
		if table := tables.Of(sw); table != nil && table.Port(sw.Port(0).LID()) != 0 {
			t.Errorf("%v has another's table", sw)
		}
	}
}

func TestReadWaitsOnceForSwitchesThatFallSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, _, err := readDuring(t, 1024, func(*sim.Subnet) sim.Fault { return sim.Fault{Drop: true} })
		if took := time.Since(began); !errors.Is(err, ibmad.ErrTimeout) || took > 4*time.Second {
			t.Errorf("%v after %v", errors.Unwrap(err), took)
		}
	})
}

func TestReadOverlapsTheWaitForADeadSwitch(t *testing.T) {
	onSubnet(t, sim.FatTree(1024, 16), func(b *bench) {
		b.fabric.SetResponseTime(25 * time.Millisecond) // so that the read takes about as long as a timeout
		timed := func() (time.Duration, error) {
			began := time.Now()
			_, err := lft.Read(b.Context(), b.client, b.subnet)
			return time.Since(began), err
		}
		sound, _ := timed()
		var last *smp.Node
		for sw := range b.read().All() {
			last = sw
		}
		b.fabric.Kill(last)
		took, err := timed()
		if wait := 2700 * time.Millisecond; !errors.Is(err, ibmad.ErrTimeout) || sound < wait/2 || took > max(sound, wait)+wait/10 {
			b.Errorf("%v after %v; with no dead switch it takes %v", err, took, sound)
		}
	})
}
