package health_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/smp"
)

func (f *fabric) disconnectAll(name string) {
	for p := range f.Node(name).Ports() {
		if p.Peer != nil && !p.Peer.Node.IsAggregationNode() {
			f.Disconnect(p)
		}
	}
}

func TestSince(t *testing.T) {
	module := func(serial string) *mlx.Module {
		return &mlx.Module{Vendor: "Acme", PartNumber: "P1", SerialNumber: serial, Cable: mlx.PassiveCopper}
	}
	for _, c := range []struct {
		name          string
		harm          func(f *fabric, leaf *smp.Node)
		want, mention string
	}{
		{"nothing", func(*fabric, *smp.Node) {}, "", "0 errors, 0 warnings"},
		{"a lost host", func(f *fabric, leaf *smp.Node) {
			f.AddCounter(leaf.Port(2), pma.LinkDownedCounter, 1)
			f.AddCounter(leaf.Port(2), pma.PortXmitDiscards, 1e7)
			f.Disconnect(leaf.Port(2))
		}, "warning missing-adapter host-010 mlx5_0", "the node has been lost since 2000-01-01 00:00 UTC; it was at leaf-02[2]"},
		{"a lost cable", func(f *fabric, leaf *smp.Node) {
			f.AddCounter(leaf.Port(9), pma.LinkDownedCounter, 1)
			f.Disconnect(leaf.Port(9))
		}, "warning missing-link spine-01[3]", "from spine-01[3] to leaf-02[9] has been lost"},
		{"a lost cable that is still routed to", func(f *fabric, leaf *smp.Node) {
			f.unplug(leaf.Port(9))
		}, "error unreachable leaf-02[9]; warning missing-link spine-01[3]", "has been lost since"},
		{"a lost leaf", func(f *fabric, _ *smp.Node) {
			for num := range ibmad.PortNum(8) {
				f.Disconnect(f.Node("leaf-02").Port(9 + num))
			}
		}, "warning missing-link leaf-02", "8 adapters went with it"},
		{"a lost spine", func(f *fabric, _ *smp.Node) { f.disconnectAll("spine-03") },
			"warning missing-link spine-03", "the switch has been lost"},
		{"a dead leaf", func(f *fabric, leaf *smp.Node) { f.Kill(leaf) }, "error unanswered leaf-02", ""},
		{"a dead host", func(f *fabric, leaf *smp.Node) { f.Kill(leaf.Port(2).Peer.Node) }, "error unanswered host-010 mlx5_0", ""},
		{"two swapped cables", func(f *fabric, leaf *smp.Node) {
			first, second := leaf.Port(2).Peer, leaf.Port(3).Peer
			f.Connect(leaf.Port(2), second)
			f.Connect(leaf.Port(3), first)
			f.AddCounter(leaf.Port(2), pma.LinkDownedCounter, 5)
		}, "warning cabling host-010 mlx5_0[1]; warning cabling host-011 mlx5_0[1]", "it led to leaf-02[2]"},
		{"a slower link", func(f *fabric, leaf *smp.Node) {
			f.SetLink(leaf.Port(2), smp.Link{Width: smp.Width2x, Speed: smp.HDR})
		}, "warning slow-link host-010 mlx5_0[1]", "slowed from 4xHDR to 2xHDR"},
		{"all links slower, as a fabric may be cabled", func(f *fabric, _ *smp.Node) {
			for host := range f.Topology().Adapters() {
				f.SetLink(host.Port(1), smp.Link{Width: smp.Width4x, Speed: smp.EDR})
			}
		}, "*", "64 warnings"},
		{"new firmware", func(f *fabric, _ *smp.Node) {
			for host := range f.Topology().Adapters() {
				f.SetFirmware(host, mlx.Firmware{Version: mlx.Version{Major: 20, Minor: 99}, PSID: "X"})
			}
		}, "", "to 20.99.0000 since"},
		{"a swapped module", func(f *fabric, leaf *smp.Node) { f.SetModule(leaf.Port(5), module("S2")) }, "", "from P1 S1 to P1 S2"},
		{"errors", func(f *fabric, leaf *smp.Node) {
			f.AddCounter(leaf.Port(9), pma.SymbolErrorCounter, 5000)
		}, "warning counter leaf-02[9]", "SymbolErrorCounter +5000 in 24h0m1s"},
		{"a few errors", func(f *fabric, leaf *smp.Node) { f.AddCounter(leaf.Port(9), pma.SymbolErrorCounter, 5) }, "",
			"SymbolErrorCounter +5 in 24h"},
		{"a cleared counter", func(f *fabric, leaf *smp.Node) {
			f.SetCounter(leaf.Port(9), pma.SymbolErrorCounter, 0)
			f.SetCounter(leaf.Port(9), pma.LinkDownedCounter, 0)
		}, "", "0 errors, 0 warnings and 0 notes"},
		{"a host's link that flaps", func(f *fabric, leaf *smp.Node) {
			f.AddCounter(leaf.Port(2), pma.LinkDownedCounter, 3)
		}, "error counter leaf-02[2]", "LinkDownedCounter +3"},
		{"a link between switches that went down", func(f *fabric, leaf *smp.Node) {
			f.AddCounter(leaf.Port(10), pma.LinkDownedCounter, 1)
		}, "error counter leaf-02[10]", "LinkDownedCounter +1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, tree())
				leaf := f.Node("leaf-02")
				f.SetModule(leaf.Port(5), module("S1"))
				f.SetCounter(leaf.Port(9), pma.SymbolErrorCounter, 1000)
				f.SetCounter(leaf.Port(9), pma.LinkDownedCounter, 9)
				yesterday := restored(t, f.gather())
				time.Sleep(24 * time.Hour)
				c.harm(f, leaf)
				report := f.judge(health.WithEarlier(yesterday))
				got := strings.Join(culprits(report), "; ")
				if got != c.want && c.want != "*" || !strings.Contains(report.String(), c.mention) || report.OK() != (got == "") {
					t.Errorf("want %q and %q, got\n%v", c.want, c.mention, report)
				}
			})
		})
	}
}

func TestARebootOrAFlap(t *testing.T) {
	const day, unknown = 24 * time.Hour, 0
	for name, c := range map[string]struct {
		between, uptime time.Duration
		downs           uint64
		cleared, reboot bool // the host's counters; the verdict
	}{
		"within seconds":                   {time.Second, unknown, 2, false, false},
		"within seconds, and cleared":      {time.Second, time.Second, 2, true, false},
		"within minutes":                   {5 * time.Minute, unknown, 2, false, true},
		"the adapter has restarted":        {day, time.Hour, 2, false, true},
		"the adapter has run all the time": {day, 9 * day, 1, false, false},
		"only its counters start anew":     {day, 9 * day, 2, true, true},
		"too often for a reboot":           {day, time.Hour, 3, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			port := f.Node("leaf-02").Port(2)
			f.SetCounter(port.Peer, pma.LinkDownedCounter, 5)
			earlier := restored(t, f.gather())
			time.Sleep(c.between)
			f.AddCounter(port, pma.LinkDownedCounter, c.downs)
			f.AddCounter(port, pma.PortXmitDiscards, 1e7)
			if f.AddCounter(port.Peer, pma.LinkDownedCounter, 1); c.cleared {
				f.SetCounter(port.Peer, pma.LinkDownedCounter, 0)
			}
			facts := f.gather(health.WithEarlier(earlier))
			for _, d := range facts.Devices {
				if d.GUID == port.Peer.Node.GUID {
					d.Uptime = c.uptime
				}
			}
			report := health.Judge(facts)
			if report.OK() != c.reboot || (report.Count(health.Error) == 0) != c.reboot ||
				strings.Contains(report.String(), "as after a reboot") != c.reboot {
				t.Errorf("%s:\n%v", name, report)
			}
		})
	}
}

func TestSinceATopologyFile(t *testing.T) {
	before, err := health.Load(strings.NewReader(written(t, dump.WriteTopology, tree())))
	if err != nil {
		t.Fatal(err)
	}
	subnet := tree()
	host, _ := subnet.FindNode("host-020")
	host.GUID, host.Port(1).GUID = 1, 2
	report := health.Judge(&health.Facts{Subnet: smp.NewSubnet(subnet.Nodes), Earlier: before})
	if len(report.Findings) != 2 || !strings.Contains(report.Findings[0].Message, "has its place at leaf-03[4]") ||
		!strings.Contains(report.Findings[1].Message, "1 node is new") {
		t.Error(report)
	}
}

func TestEarlierFactsThatDoNotFit(t *testing.T) {
	other := tree()
	for _, n := range other.Nodes {
		n.GUID += 1 << 40
		for p := range n.Ports() {
			p.GUID += 1 << 40
		}
	}
	now := time.Now()
	for want, earlier := range map[string]*health.Facts{
		"another subnet":     {Subnet: smp.NewSubnet(other.Nodes)},
		"are the later ones": {Subnet: tree(), Taken: now.Add(time.Hour)},
		"no node in common":  {},
	} {
		report := health.Judge(&health.Facts{Subnet: tree(), Taken: now, Earlier: earlier})
		if report.OK() || report.Faulty() || !strings.Contains(report.String(), want) {
			t.Errorf("want %q, got\n%v", want, report)
		}
	}
}

func TestAnInterruptedWait(t *testing.T) {
	for _, early := range []health.Option{nil, health.WithEarlyEnd()} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, tree())
			f.SetRate(f.Node("leaf-02").Port(2), pma.SymbolErrorCounter, 2)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			facts, err := health.Gather(ctx, f.client, health.WithWait(time.Hour), early)
			if early == nil && facts == nil && errors.Is(err, context.DeadlineExceeded) {
				return
			}
			if report := health.Judge(facts); early == nil || err != nil || len(report.Unread) > 0 ||
				!strings.Contains(report.String(), "SymbolErrorCounter +1200 in 10m0s") {
				t.Error(err, report)
			}
		})
	}
}
