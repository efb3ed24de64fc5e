package smp_test

import (
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestReadPort(t *testing.T) {
	fabric := sim.New(sim.FatTree(2, 4))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	host := fabric.Node("host-002 mlx5_0").Port(1)
	was := host.Link()
	for _, speed := range []smp.Speed{smp.QDR, smp.FDR10, smp.EDR} {
		link := smp.Link{Width: smp.Width1x, Speed: speed}
		fabric.SetLink(host, link)
		for _, port := range []*smp.Port{host, host.Peer} {
			now, err := smp.ReadPort(t.Context(), client, port)
			if err != nil || now.Link() != link || now.BestLink() != was || now.String() != port.String() || port.Link() != was {
				t.Fatalf("%v at %v: got %v, %v", port, link, now.Link(), err)
			}
		}
	}
	fabric.Disconnect(host)
	if now, err := smp.ReadPort(t.Context(), client, host.Peer); err != nil || now.Info.State != smp.StateDown || now.Peer != host {
		t.Errorf("with no cable: %+v, %v", now, err)
	}
}
