package mlx

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/smp"
)

// registerWait is the least wait for a register. The firmware may have to read a
// module over a slow bus, and a retry would be a second request to it.
const registerWait = time.Second

// reader gathers the facts of one device, a request at a time.
type reader struct {
	agent
	*settings
	node *smp.Node

	device  *Device          // nil until the device has answered
	unread  []*smp.NodeError // registers that failed without stopping the rest
	lacks   []register       // registers that the device does not support
	failure error            // once it is set, nothing more is sent
}

// register is a register, or one page of it.
type register struct {
	name   string
	id     ibmad.Modifier
	offset int // of what is decoded
}

var (
	msgi          = register{"MSGI", mlxreg.IDMSGI, 0}
	mtcap         = register{"MTCAP", mlxreg.IDMTCAP, 0}
	mtmp          = register{"MTMP", mlxreg.IDMTMP, 0}
	statusPage    = register{"PDDR (status)", mlxreg.IDPDDR, mlxreg.PageOffset}
	linkDownPage  = register{"PDDR (link down)", mlxreg.IDPDDR, mlxreg.PageOffset}
	modulePage    = register{"PDDR (module)", mlxreg.IDPDDR, mlxreg.PageOffset}
	bitErrorsPage = register{"PPCNT", mlxreg.IDPPCNT, mlxreg.PageOffset}
)

// read returns an error if it had to give up on the device. The facts read until then are kept.
func (r *reader) read(ctx context.Context) error {
	var info GeneralInfo
	if err := r.get(ctx, &info); err != nil {
		return err
	}
	r.device = &Device{GUID: r.node.GUID, DeviceID: info.DeviceID,
		Uptime: time.Duration(info.Uptime) * time.Second, Firmware: info.Firmware()}
	if !info.HasRegisters {
		return nil
	}
	var product mlxreg.MSGI
	if r.facts&FactProduct != 0 && r.register(ctx, msgi, 0, &product, &product) {
		r.device.Product = productOf(&product)
	}
	if r.facts&FactTemperatures != 0 {
		r.readSensors(ctx)
	}
	if r.facts&FactFans != 0 && r.node.Type == smp.Switch {
		r.readFans(ctx)
	}
	for p := range r.node.Ports() {
		hasCage := p.Num != 0 && (p.Peer == nil || !p.Peer.Node.IsAggregationNode())
		if !hasCage || r.ports != nil && !r.ports(p) {
			continue
		}
		if port := r.readPort(ctx, p.Num); port != (Port{Num: p.Num}) {
			r.device.Ports = append(r.device.Ports, port)
		}
	}
	return r.failure
}

func (r *reader) readSensors(ctx context.Context) {
	var have mlxreg.MTCAP
	if !r.register(ctx, mtcap, 0, &have, &have) {
		return
	}
	if have.Map == 0 { // older firmware only counts them
		have.Map = 1<<have.Count - 1
	}
	for index := range 64 {
		if have.Map>>index&1 == 0 {
			continue
		}
		if sensor := (mlxreg.MTMP{Index: uint16(index)}); r.register(ctx, mtmp, 0, &sensor, &sensor) {
			r.device.Sensors = append(r.device.Sensors, sensorOf(index, &sensor))
		}
	}
}

func (r *reader) readPort(ctx context.Context, num ibmad.PortNum) Port {
	page := func(page uint8) *mlxreg.PDDR {
		return &mlxreg.PDDR{Port: num, Numbering: mlxreg.ByIBNumber, Page: page}
	}
	var (
		port   = Port{Num: num}
		status mlxreg.StatusPage
		down   mlxreg.LinkDownPage
		module mlxreg.ModulePage
		counts mlxreg.BitErrorsPage
	)
	if r.facts&FactLinkStatus != 0 && r.register(ctx, statusPage, num, page(mlxreg.PageStatus), &status) {
		port.Status = &LinkStatus{StatusCode(status.Code), text(status.Message)}
	}
	if r.facts&FactLinkStatus != 0 && r.register(ctx, linkDownPage, num, page(mlxreg.PageLinkDown), &down) {
		port.LastDown = linkDownOf(&down)
	}
	if StatusCode(status.Code) == StatusUnplugged {
		return port
	}
	inMicrowatts := page(mlxreg.PageModule)
	inMicrowatts.LightUnit = mlxreg.Microwatts
	if r.facts&FactModules != 0 && r.register(ctx, modulePage, num, inMicrowatts, &module) {
		port.Module = moduleOf(&module)
	}
	group := &mlxreg.PPCNT{Port: num, Numbering: mlxreg.ByIBNumber, Group: mlxreg.GroupBitErrors}
	if r.facts&FactBitErrors != 0 && r.register(ctx, bitErrorsPage, num, group, &counts) {
		port.BitErrors = bitErrorsOf(&counts)
	}
	return port
}

// register reads the instance of a register that index picks, and reports whether it
// succeeded. It records a failure in r.failure, r.lacks or r.unread.
func (r *reader) register(ctx context.Context, which register, port ibmad.PortNum,
	index encoding.BinaryAppender, into encoding.BinaryUnmarshaler,
) bool {
	if r.failure != nil || slices.Contains(r.lacks, which) {
		return false
	}
	data, err := index.AppendBinary(make([]byte, mlxreg.HeaderSize))
	if err == nil {
		data, err = r.ask(ctx, mlxreg.Access, which.id, data, registerWait)
	}
	if err == nil {
		err = into.UnmarshalBinary(data[mlxreg.HeaderSize+which.offset:])
	}
	if err == nil {
		return true
	}
	err = fmt.Errorf("read %s at LID %d: %w", which.name, r.to.LID, err)
	switch status, refused := errors.AsType[ibmad.Status](err); {
	case !refused || status&ibmad.StatusBusy != 0:
		r.failure = err
	case status == mlxreg.StatusNoRegister || errors.Is(status, errors.ErrUnsupported):
		r.lacks = append(r.lacks, which)
	case status != ibmad.StatusInvalidField: // that status means that only this port or sensor lacks the register
		r.unread = append(r.unread, &smp.NodeError{Node: r.node, Port: port, Err: err})
	}
	return false
}
