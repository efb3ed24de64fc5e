package smp_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// An SMP that queues at a device wastes its place in the client's window.
func TestDiscoveryKeepsManyDevicesBusy(t *testing.T) {
	const deviceTime = 200 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.FatTree(2048, 64))
		fabric.SetResponseTime(deviceTime)
		client := ibmad.NewClient(fabric.Attach())
		defer client.Close()
		began := time.Now()
		if _, err := smp.Discover(t.Context(), client); err != nil {
			t.Fatal(err)
		}
		busy := time.Duration(client.Stats().Sent) * deviceTime / time.Since(began)
		if busy < ibmad.DefaultMaxSMPs*2/3 {
			t.Errorf("%d devices were at work on average, with a window of %d", busy, ibmad.DefaultMaxSMPs)
		}
	})
}
