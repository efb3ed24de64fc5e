package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/smp"
)

// vendorAttribute makes the query for one attribute of NVIDIA's class.
func vendorAttribute(of ibmad.AttributeType) query {
	return targeted(noPort, mlx.Class, func(ctx context.Context, t *target) error {
		value := of.New()
		return t.show(value, mlx.GetInto(ctx, t.client, t.sls, t.node.LID, t.vsKeys.Of(t.node.PortGUID), value))
	})
}

// device shows all that package mlx reads, of all ports or of the one that was named.
func device(ctx context.Context, t *target) error {
	if err := t.checkPort(); err != nil {
		return err
	}
	d, err := mlx.Read(ctx, t.client, t.sls, t.node.LID, t.node.NodeInfo, mlx.WithKeys(t.vsKeys),
		mlx.WithPorts(func(p *smp.Port) bool { return t.port == 0 || p.Num == t.port }))
	switch {
	case d == nil:
		return err
	case t.live.JSON:
		return cmp.Or(cli.PrintJSON(d), err)
	}
	fmt.Fprintln(cli.Stdout, "# Device")
	printLine("GUID", d.GUID.String())
	printLine("DeviceID", fmt.Sprintf("%#x", d.DeviceID))
	printLine("Uptime", d.Uptime.String())
	printLine("Firmware", d.Firmware.Version.String())
	printLine("PSID", d.Firmware.PSID)
	if p := d.Product; p != (mlx.Product{}) {
		printLine("Product", fmt.Sprintf("%s, part %s %s, serial %s", p.Name, p.PartNumber, p.Revision, p.SerialNumber))
	}
	for _, s := range d.Sensors {
		text := fmt.Sprintf("%g °C", s.Temperature)
		if s.Highest != 0 {
			text += fmt.Sprintf(", highest %g", s.Highest)
		}
		if s.Limit != 0 {
			text += fmt.Sprintf(", limit %g", s.Limit)
		}
		printLine(strings.TrimSpace(fmt.Sprint("Sensor ", s.Index, " ", s.Name)), text)
	}
	for _, fan := range d.Fans {
		text := fmt.Sprint(fan.RPM, " rpm")
		if fan.Min != 0 || fan.Max != 0 {
			text += fmt.Sprintf(" (limits %d and %d)", fan.Min, fan.Max)
		}
		printLine(fmt.Sprint("Fan ", fan.Index), text)
		if fan.TooSlow() {
			printLine("  Alarm", fan.String())
		}
	}
	for _, p := range d.Ports {
		printPort(p)
		if p.Status != nil && p.Status.Code.IsFault() {
			printLine("  Advice", p.Status.Code.Advice())
		}
	}
	return err
}

func printPort(p mlx.Port) {
	fmt.Fprintln(cli.Stdout, "Port", p.Num)
	if p.Status != nil {
		printLine("  Status", p.Status.String())
	}
	if p.LastDown != nil {
		printLine("  LastDown", p.LastDown.String())
	}
	if e := p.BitErrors; e != nil {
		printLine("  BitErrorRate",
			fmt.Sprintf("raw %.0e, effective %.0e, symbol %.0e, over %v", e.Raw, e.Effective, e.Symbol, e.Over))
	}
	m := p.Module
	if m == nil {
		return
	}
	printLine("  Module", fmt.Sprintf("%s, part %s %s, serial %s", m.Vendor, m.PartNumber, m.Revision, m.SerialNumber))
	printLine("  Cable", fmt.Sprintf("%v %v, %g m", m.Form, m.Cable, m.Length))
	if m.Temperature != nil {
		printLine("  Temperature", levels("°C", *m.Temperature))
	}
	if m.Voltage != nil {
		printLine("  Voltage", levels("V", *m.Voltage))
	}
	var rx, tx []mlx.Level
	for _, lane := range m.Lanes {
		rx, tx = append(rx, lane.Rx), append(tx, lane.Tx)
	}
	if len(m.Lanes) > 0 {
		printLine("  RxLight", levels("dBm", rx...))
		printLine("  TxLight", levels("dBm", tx...))
	}
	for _, alarm := range m.Alarms() {
		printLine("  Alarm", alarm.String())
	}
}

// levels shows measurements that share their limits.
func levels(unit string, all ...mlx.Level) string {
	var text strings.Builder
	for _, l := range all {
		fmt.Fprintf(&text, "%.2f ", l.Value)
	}
	return fmt.Sprintf("%s%s (limits %.2f and %.2f)", &text, unit, all[0].Low, all[0].High)
}
