package smp

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

// Verify makes sure that an address leads to the given port's node and, unless that is
// a switch, to that very port. If not, the error matches [ErrWrongNode]. Use it before
// trusting a LID or a route that may be out of date.
func Verify(ctx context.Context, client *ibmad.Client, to Address, port *Port) error {
	return verify(getterOf(ctx, client), to, port)
}

func verify(get getter, to Address, port *Port) error {
	var info NodeInfo
	switch err := get(to, 0, &info); {
	case err != nil:
		return err
	// Some files, such as those of ibnetdiscover -p, know a host by its port GUID alone.
	case info.NodeGUID != port.Node.GUID && (port.Node.GUID != port.GUID || info.PortGUID != port.GUID):
		return fmt.Errorf("%w: %v leads to %v", ErrWrongNode, to, info.NodeGUID)
	case info.Type == Switch || info.LocalPort == port.Num:
		return nil
	}
	// A LID leads to any of a port's planes.
	reached := port.Node.Port(info.LocalPort)
	if !to.directed && reached != nil && reached.FirstPlane() == port.FirstPlane() {
		return nil
	}
	return fmt.Errorf("%w: %v leads to its port %d", ErrWrongNode, to, info.LocalPort)
}

// ReadPort returns a copy of a port with the state, width and speed that it has now,
// for a subnet that is old or came from a file. Its Peer is still the subnet's, and
// its Node a copy that knows no other port. It trusts the address: see [Verify].
func ReadPort(ctx context.Context, client *ibmad.Client, port *Port) (*Port, error) {
	return readPortAt(ctx, client, port.Address(), port)
}

// ReadPort is [ReadPort] for one of the device's ports, at the address that
// [Device.Verify] has found. That works where SMPs by LID do not.
func (d *Device) ReadPort(ctx context.Context, port *Port) (*Port, error) {
	if d.visit == nil {
		return nil, errors.New("this Device was not made by NewVisit")
	}
	return readPortAt(ctx, d.visit.client, d.Address, port)
}

func readPortAt(ctx context.Context, client *ibmad.Client, to Address, port *Port) (_ *Port, err error) {
	node := NewNode(port.NodeInfo())
	node.Description, node.Alias, node.Switch = port.Node.Description, port.Node.Alias, port.Node.Switch
	now := node.AddPort(port.Num, port.GUID)
	end, was := now.EndPort(), port.EndPort()
	now.Peer, end.route, end.routed, end.key = port.Peer, was.route, was.routed, was.key

	if end.Info, err = Get[PortInfo](ctx, client, to, end.Num); err == nil && now != end {
		now.Info, err = Get[PortInfo](ctx, client, to, now.Num)
	}
	if err != nil {
		return nil, err
	}
	if now.mayBeFDR10() {
		info, err := Get[MellanoxPortInfo](ctx, client, to, now.Num)
		if err == nil {
			now.Mellanox = &info
		} else if !errors.As(err, new(ibmad.Status)) { // if the device refuses the attribute, the link is QDR
			return nil, err
		}
	}
	return now, nil
}
