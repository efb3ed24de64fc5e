package main

import (
	"context"
	"errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

func attribute[A any, P smp.Attribute[A]](ctx context.Context, t *target) error {
	return show(smp.Get[A, P](ctx, t.client, t.address, t.port))
}

func counters[A any, P smp.Attribute[A]](ctx context.Context, t *target) error {
	return show(pma.Get[A, P](ctx, t.client, t.sls, t.node.LID, t.port))
}

// allCounters shows those that the port has, each in its widest form.
func allCounters(ctx context.Context, t *target) error {
	const all = pma.ErrorCounters | pma.TrafficCounters | pma.DetailCounters | pma.FECCounters
	return show(pma.Read(ctx, t.client, t.sls, t.node.LID, t.port, all))
}

// extendedSpeeds picks the layout by the link's error correction, which only an SMP tells.
func extendedSpeeds(ctx context.Context, t *target) error {
	const firstReedSolomon = 2
	agent, err := pma.Get[ibmad.ClassPortInfo](ctx, t.client, t.sls, t.node.LID, 0)
	var link smp.PortInfoExtended
	if err == nil && pma.CapabilitiesOf(agent).Has(pma.CapRSFEC) {
		if link, err = smp.Get[smp.PortInfoExtended](ctx, t.client, t.address, t.port); errors.Is(err, errors.ErrUnsupported) {
			err = nil // such a port has no choice of error correction
		}
	}
	switch {
	case err != nil:
		return err
	case link.FECModeActive >= firstReedSolomon:
		return counters[pma.PortExtendedSpeedsCountersRSFEC](ctx, t)
	}
	return counters[pma.PortExtendedSpeedsCounters](ctx, t)
}

// The tables below take several SMPs. Each block is shown as the SA's record for it.

func guids(ctx context.Context, t *target) error {
	port, err := smp.Get[smp.PortInfo](ctx, t.client, t.address, 0)
	for block := 0; err == nil && 8*block < int(port.GUIDCap); block++ {
		info, failure := smp.Get[smp.GUIDInfo](ctx, t.client, t.address, block)
		err = show(sa.GUIDInfoRecord{LID: port.LID, Block: uint8(block), GUIDs: info.GUIDs}, failure)
	}
	return err
}

func pkeys(ctx context.Context, t *target) error {
	node, lid, err := t.identify(ctx)
	size := node.PartitionCap
	if err == nil && node.Type == smp.Switch && t.port != 0 {
		var info smp.SwitchInfo
		info, err = smp.Get[smp.SwitchInfo](ctx, t.client, t.address, 0)
		size = info.PartitionEnforcementCap
	}
	for block := uint16(0); err == nil && 32*int(block) < int(size); block++ {
		keys, failure := smp.Get[smp.PKeyBlock](ctx, t.client, t.address, smp.PKeyModifier(t.port, block))
		err = show(sa.PKeyRecord{LID: lid, Block: block, Port: t.port, PKeyBlock: keys}, failure)
	}
	return err
}

func sl2vl(ctx context.Context, t *target) error {
	node, lid, err := t.identify(ctx)
	for in := 0; err == nil && (in == 0 || node.Type == smp.Switch && in <= int(node.NumPorts)); in++ {
		table, failure := smp.Get[smp.SL2VLTable](ctx, t.client, t.address, smp.SL2VLModifier(ibmad.PortNum(in), t.port))
		err = show(sa.SL2VLRecord{LID: lid, InPort: ibmad.PortNum(in), OutPort: t.port, SL2VLTable: table}, failure)
	}
	return err
}

func vlarb(ctx context.Context, t *target) error {
	_, lid, err := t.identify(ctx)
	if err != nil {
		return err
	}
	port, err := smp.Get[smp.PortInfo](ctx, t.client, t.address, t.port)
	if err == nil && port.VLArbLowCap == 0 && port.VLArbHighCap == 0 {
		return errors.New("the port has no VL arbitration tables")
	}
	for i, present := range []bool{port.VLArbLowCap > 0, port.VLArbLowCap > 32, port.VLArbHighCap > 0, port.VLArbHighCap > 32} {
		if part := smp.VLArbLowFirst + smp.VLArbPart(i); present && err == nil {
			block, failure := smp.Get[smp.VLArbBlock](ctx, t.client, t.address, smp.VLArbModifier(t.port, part))
			err = show(sa.VLArbRecord{LID: lid, Port: t.port, Block: part, VLArbBlock: block}, failure)
		}
	}
	return err
}

func (t *target) identify(ctx context.Context) (smp.NodeInfo, ibmad.LID, error) {
	node, err := smp.Get[smp.NodeInfo](ctx, t.client, t.address, 0)
	if err != nil {
		return node, 0, err
	}
	end, err := smp.Get[smp.PortInfo](ctx, t.client, t.address, 0)
	return node, end.LID, err
}
