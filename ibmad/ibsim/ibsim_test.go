//go:build linux

package ibsim_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func Example() {
	port, err := ibsim.Dial("", "") // $IBSIM_SOCKNAME, $SIM_HOST
	if err != nil {
		log.Print(err)
		return
	}
	client := ibmad.NewClient(port)
	defer client.Close() // gives the slot back

	info, err := smp.Get[smp.NodeInfo](context.Background(), client, smp.ByRoute(ibmad.Route{}), 0)
	fmt.Println(info.NodeGUID, err)
}

func TestLocalPortIsWhatSMPsSay(t *testing.T) {
	subnet := sim.FatTree(8, 4)
	fabric := testutil.StartIBSim(t, subnet)
	fabric.StartOpenSM(t, "-l", "1")
	for _, node := range []*smp.Node{subnet.Origin.Node, subnet.Origin.Peer.Node} {
		t.Run(node.Type.String(), func(t *testing.T) {
			at := fabric.Fabric
			at.Host = testutil.NodeID(node)
			got, err := at.Client(t).LocalPort()
			if err != nil {
				t.Fatal(err)
			}
			own := at.Discover(t).Origin
			want := ibmad.LocalPort{
				Num: own.Num, GID: ibmad.NewGID(own.Info.GIDPrefix, own.GUID), LID: own.LID(), LMC: own.LMC(),
				SMLID: own.Info.SMLID, SMSL: own.Info.SMSL, PKey: ibmad.DefaultPKey,
			}
			if got != want || own.Node.GUID != node.GUID || !got.SMLID.IsUnicast() {
				t.Errorf("at %v: got %+v, want %+v", own, got, want)
			}
		})
	}
}

func TestSlots(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(2, 4))
	for range 3 {
		var ports []ibmad.Transport
		for range 10 {
			port, err := ibsim.Dial(fabric.Socket, "")
			if err != nil {
				t.Fatal(err)
			}
			ports = append(ports, port)
		}
		if _, err := ibsim.Dial(fabric.Socket, ""); err == nil || !strings.Contains(err.Error(), "10 slots are taken") {
			t.Fatalf("an eleventh client: %v", err)
		}
		for _, port := range ports {
			if err := errors.Join(port.Close(), port.Close()); err != nil {
				t.Fatal(err)
			}
			if _, err := port.Receive(); !errors.Is(err, ibmad.ErrClosed) {
				t.Errorf("Receive after Close: %v", err)
			}
			if _, err := port.LocalPort(); !errors.Is(err, ibmad.ErrClosed) {
				t.Errorf("LocalPort after Close: %v", err)
			}
		}
	}
}

func TestDialErrors(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(2, 4))
	for _, tc := range []struct{ socket, node, want string }{
		{fabric.Socket + "-not", "", "set IBSIM_SOCKNAME"},
		{fabric.Socket, "nobody", `no node "nobody"`},
		{fabric.Socket, strings.Repeat("n", 32), "up to 31 bytes"},
	} {
		if _, err := ibsim.Dial(tc.socket, tc.node); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("Dial(%q, %q) = %v, want %q", tc.socket, tc.node, err, tc.want)
		}
	}
}

func TestAPortIsClosedOnceIBSimHasGone(t *testing.T) {
	var port ibmad.Transport
	t.Run("while it runs", func(t *testing.T) {
		var err error
		if port, err = ibsim.Dial(testutil.StartIBSim(t, sim.FatTree(2, 4)).Socket, ""); err != nil {
			t.Fatal(err)
		}
	})
	if port == nil {
		t.SkipNow()
	}
	for range 2 { // the kernel's error is another one the second time
		if _, err := port.LocalPort(); !errors.Is(err, ibmad.ErrClosed) {
			t.Errorf("LocalPort gave %v", err)
		}
	}
	if err := port.Close(); err != nil {
		t.Errorf("Close gave %v, though there is no slot to give back", err)
	}
}

func TestDroppedPacketIsATimeout(t *testing.T) {
	fabric := testutil.StartIBSim(t, sim.FatTree(2, 4))
	client := fabric.Client(t)
	_, err := smp.Get[smp.NodeInfo](t.Context(), client, smp.ByLID(999), 0)
	if sent := client.Stats().Sent; !errors.Is(err, ibmad.ErrTimeout) || sent != 1+ibmad.DefaultRetries {
		t.Errorf("%v after %d MADs", err, sent)
	}
}

func TestDiscoveryKeepsToTwoForAnAddress(t *testing.T) {
	subnet := sim.FatTree(128, 16)
	fabric := testutil.StartIBSim(t, subnet)
	relay := fabric.Relay(t, testutil.DeviceTime)
	if found := relay.Discover(t); len(found.Nodes) != len(subnet.Nodes) {
		t.Errorf("found %d nodes of %d", len(found.Nodes), len(subnet.Nodes))
	}
	if traffic := relay.Traffic(); traffic.PeakInFlight != 2 || traffic.Sets != 0 {
		t.Errorf("%+v", traffic)
	}
	if out := relay.RunTool(t, "ibnetdiscover"); strings.Count(out.Stdout, "\nCa\t") != 128 {
		t.Errorf("ibnetdiscover through the relay: %+v", out)
	}
}

func TestReportsFromOpenSM(t *testing.T) {
	const informInfo, notice = 0x0003, 0x0002
	subnet := sim.FatTree(4, 4)
	fabric := testutil.StartIBSim(t, subnet)
	fabric.StartOpenSM(t)
	client := fabric.Client(t)
	listener, err := client.Listen(ibmad.RequestKind{Class: ibmad.ClassSA, ClassVersion: 2, Method: ibmad.MethodReport})
	local, portErr := client.LocalPort()
	if err := errors.Join(err, portErr); err != nil {
		t.Fatal(err)
	}
	// Any LID, generic, subscribe, any type, any trap, QP and time 0, any producer.
	everything := append(make([]byte, 16), "\xff\xff\x00\x00\x00\x00\x01\x01\xff\xff\xff\xff\x00\x00\x00\x00\x00\xff\xff\xff"...)
	if _, err := client.Do(t.Context(), &ibmad.Request{
		To: ibmad.Endpoint{LID: local.SMLID}, Class: ibmad.ClassSA, ClassVersion: 2,
		Method: ibmad.MethodSet, Attribute: informInfo, Data: everything,
	}); err != nil {
		t.Fatal(err)
	}
	fabric.Console(t, "Unlink %q", testutil.NodeID(subnet.Nodes[3]))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := listener.Next(ctx)
	if err != nil || report.Attribute != notice || report.From.LID != local.SMLID {
		t.Fatalf("got %+v, %v", report, err)
	}
	if err := listener.Answer(report, 0, nil, report.Data); err != nil {
		t.Error(err)
	}
}

// It would reach OpenSM, and crash it.
func TestVendorClassIsNotSentToIBSim(t *testing.T) {
	subnet := sim.FatTree(2, 4)
	theirs := testutil.StartIBSim(t, subnet)
	theirs.StartOpenSM(t)
	for fabric, refused := range map[testutil.Fabric]bool{theirs.Fabric: true, testutil.Serve(t, sim.New(subnet)): false} {
		client := fabric.Client(t)
		local, err := client.LocalPort()
		if err == nil {
			_, err = client.Do(t.Context(), &ibmad.Request{To: ibmad.Endpoint{LID: local.SMLID},
				Class: 0x0a, ClassVersion: 1, Method: ibmad.MethodGet, Attribute: 0x17})
		}
		if got := errors.Is(err, errors.ErrUnsupported) && strings.Contains(err.Error(), "ibsim has no agent"); got != refused {
			t.Errorf("got %v; want it refused: %t", err, refused)
		}
	}
}
