package query

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/smp"
)

// attribute makes the query for one SMP attribute.
func attribute(of ibmad.AttributeType) query {
	read := func(ctx context.Context, t *target) error {
		value := of.New()
		return t.show(value, smp.GetInto(ctx, t.client, t.address, t.modifier, value))
	}
	if strings.Contains(of.Name, "PortInfo") {
		return targeted(withPort, ibmad.ClassSMP, read)
	}
	return targeted("ADDRESS [MODIFIER]", ibmad.ClassSMP, read)
}

// counters makes the query for one attribute of the performance agent.
func counters(of ibmad.AttributeType) query {
	return targeted(withPort, ibmad.ClassPMA, func(ctx context.Context, t *target) error {
		value := of.New()
		return t.show(value, pma.GetInto(ctx, t.client, t.sls, t.node.LID, t.port, value))
	})
}

// allCounters shows the counters that the port has, each in its widest form.
func allCounters(ctx context.Context, t *target) error {
	const all = pma.ErrorCounters | pma.TrafficCounters | pma.DetailCounters | pma.FECCounters
	if t.wholeNode && t.node.Type == smp.Switch { // port 0 has no cable, and its zeros would pass for the switch's
		return cli.Usagef("name a port of the switch, or read all its ports with ibkit queryerrors NODE")
	}
	return t.show(pma.Read(ctx, t.client, t.sls, t.node.LID, t.port, all))
}

func extendedSpeeds(ctx context.Context, t *target) error {
	return t.show(pma.GetExtendedSpeeds(ctx, t.client, t.sls, t.node.LID, t.port, t.address))
}

// ofTable makes the query for a table that takes several SMPs. Each block is shown as
// the SA's record for it, which has the node's LID.
func ofTable(arguments string, read reader) query {
	return targeted(arguments, ibmad.ClassSMP, func(ctx context.Context, t *target) (err error) {
		t.node.NodeInfo, err = smp.Get[smp.NodeInfo](ctx, t.client, t.address, 0)
		if err := cmp.Or(err, t.checkPort()); err != nil {
			return err
		}
		end, err := smp.Get[smp.PortInfo](ctx, t.client, t.address, 0)
		if err != nil {
			return err
		}
		t.node.LID = end.LID
		return read(ctx, t)
	})
}

func guids(ctx context.Context, t *target) error {
	all, err := smp.ReadGUIDs(ctx, t.client, t.address)
	for record := (sa.GUIDInfoRecord{LID: t.node.LID}); err == nil && len(all) > 0; record.Block++ {
		clear(record.GUIDs[:])
		all = all[copy(record.GUIDs[:], all):]
		err = t.show(record, nil)
	}
	return err
}

func pkeys(ctx context.Context, t *target) error {
	size, err := smp.PKeyTableSize(ctx, t.client, t.address, t.port)
	if err != nil {
		return err
	}
	all, err := smp.ReadPKeys(ctx, t.client, t.address, t.port, size)
	for record := (sa.PKeyRecord{LID: t.node.LID, Port: t.port}); err == nil && len(all) > 0; record.Block++ {
		clear(record.PKeys[:])
		all = all[copy(record.PKeys[:], all):]
		err = t.show(record, nil)
	}
	return err
}

func sl2vl(ctx context.Context, t *target) (err error) {
	for in := 0; err == nil && (in == 0 || t.node.Type == smp.Switch && in <= int(t.node.NumPorts)); in++ {
		table, failure := smp.Get[smp.SL2VLTable](ctx, t.client, t.address, smp.SL2VLModifier(ibmad.PortNum(in), t.port))
		err = t.show(sa.SL2VLRecord{LID: t.node.LID, InPort: ibmad.PortNum(in), OutPort: t.port, SL2VLTable: table}, failure)
	}
	return err
}

func vlarb(ctx context.Context, t *target) error {
	port, err := smp.Get[smp.PortInfo](ctx, t.client, t.address, t.port)
	if err == nil && port.VLArbLowCap == 0 && port.VLArbHighCap == 0 {
		return errors.New("the port has no VL arbitration tables")
	}
	parts := []bool{port.VLArbLowCap > 0, port.VLArbLowCap > 32, port.VLArbHighCap > 0, port.VLArbHighCap > 32}
	for i, present := range parts {
		if part := smp.VLArbLowFirst + smp.VLArbPart(i); present && err == nil {
			block, failure := smp.Get[smp.VLArbBlock](ctx, t.client, t.address, smp.VLArbModifier(t.port, part))
			err = t.show(sa.VLArbRecord{LID: t.node.LID, Port: t.port, Block: part, VLArbBlock: block}, failure)
		}
	}
	return err
}
