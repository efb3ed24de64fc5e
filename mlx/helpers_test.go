package mlx_test

import (
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const sl0 = pma.FixedSL(0)

func attach(t *testing.T, fabric *sim.Subnet) *ibmad.Client {
	t.Helper()
	client := ibmad.NewClient(fabric.Attach())
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func read(t *testing.T, client *ibmad.Client, p *smp.Port, options ...mlx.Option) *mlx.Device {
	t.Helper()
	device, err := mlx.Read(t.Context(), client, sl0, p.LID(), p.NodeInfo(), options...)
	if err != nil {
		t.Fatal(err)
	}
	return device
}

// asked counts the requests of the class that a node has had.
func asked(log *sim.Log, n *smp.Node) int {
	return log.Count(func(r sim.Request) bool { return r.Class == mlx.Class && r.Node == n })
}

// tampered is a transport whose replies of the class pass through a function, for
// what sim would never say.
type tampered struct {
	ibmad.Transport
	edit func(header ibmad.Header, mad []byte)
}

func (t tampered) Receive() (ibmad.Packet, error) {
	packet, err := t.Transport.Receive()
	var header ibmad.Header
	if err == nil && header.UnmarshalBinary(packet.Data) == nil && header.Class == mlx.Class {
		t.edit(header, packet.Data)
	}
	return packet, err
}
