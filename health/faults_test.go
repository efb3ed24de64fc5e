package health_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// fabric is a simulated fat tree of 8 leaves with 8 hosts each, and aggregation nodes.
type fabric struct {
	*sim.Subnet
	t       *testing.T
	client  *ibmad.Client
	writing atomic.Bool         // the test is, and not the code under test
	edits   []func(*lft.Tables) // made last, since other changes reroute
}

func tree() *smp.Subnet { return sim.FatTree(64, 16, sim.WithAggregationNodes()) }

func start(t *testing.T, topology *smp.Subnet, options ...ibmad.Option) *fabric {
	t.Helper()
	f := &fabric{Subnet: sim.New(topology), t: t}
	f.client = ibmad.NewClient(f.Attach(), options...)
	t.Cleanup(func() { f.client.Close() })
	f.Intercept(func(r sim.Request) sim.Fault {
		if r.Method == ibmad.MethodSet && !f.writing.Load() || r.WrongSL {
			t.Errorf("%v got a %v %v on SL %d", r.Port, r.Class, r.Method, r.To.SL)
		}
		return sim.Fault{}
	})
	return f
}

func (f *fabric) judge(options ...health.Option) *health.Report {
	f.t.Helper()
	return judgeTwice(f.t, f.gather(options...))
}

func (f *fabric) gather(options ...health.Option) *health.Facts {
	f.t.Helper()
	if len(f.edits) > 0 {
		subnet, _ := smp.Discover(f.t.Context(), f.client)
		tables, _ := lft.Read(f.t.Context(), f.client, subnet)
		for _, edit := range f.edits {
			edit(tables)
		}
		f.SetTables(tables)
	}
	facts, err := health.Gather(f.t.Context(), f.client, options...)
	if err != nil {
		f.t.Fatal(err)
	}
	return facts
}

func (f *fabric) drop(which func(sim.Request) bool) {
	f.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: which(r)} })
}

// setPKeys writes the first keys of a port, as a subnet manager would.
func (f *fabric) setPKeys(port *smp.Port, keys ...ibmad.PKey) {
	f.edits = append(f.edits, func(tables *lft.Tables) {
		var block smp.PKeyBlock
		copy(block.PKeys[:], keys)
		f.writing.Store(true)
		defer f.writing.Store(false)
		if _, err := smp.Set(f.t.Context(), f.client, tables.Subnet().PortByGUID(port.GUID).Address(), 0, block); err != nil {
			f.t.Fatal(err)
		}
	})
}

func (f *fabric) route(sw *smp.Node, to *smp.Port, out ibmad.PortNum) {
	f.edits = append(f.edits, func(tables *lft.Tables) {
		if err := tables.Set(sw, to.LID(), out); err != nil {
			f.t.Fatal(err)
		}
	})
}

// culprits returns the severity, kind and place of each error and warning, sorted.
func culprits(report *health.Report) []string {
	var list []string
	for _, f := range report.Findings {
		if f.Severity > health.Note {
			list = append(list, fmt.Sprint(f.Severity, " ", f.Kind, " ", place(f.Node, f.Port)))
		}
	}
	slices.Sort(list)
	return list
}

func place(node *smp.Node, port *smp.Port) string {
	switch {
	case port != nil:
		return port.String()
	case node != nil:
		return node.Name()
	}
	return "subnet"
}

// faults each do one harm at or near a leaf, and return the one finding that it must give.
var faults = map[string]func(f *fabric, leaf *smp.Node) string{
	"dead host": func(f *fabric, leaf *smp.Node) string {
		host := leaf.Port(2).Peer.Node
		f.Kill(host)
		return "error unanswered " + host.Name()
	},
	"dead leaf": func(f *fabric, leaf *smp.Node) string {
		f.Kill(leaf)
		return "error unanswered " + leaf.Name()
	},
	"no counters": func(f *fabric, leaf *smp.Node) string {
		f.drop(func(r sim.Request) bool { return r.Node.GUID == leaf.GUID && r.Class == ibmad.ClassPMA })
		return "warning unanswered " + leaf.Name()
	},
	"no LID": func(f *fabric, leaf *smp.Node) string {
		f.SetLID(leaf.Port(2).Peer, 0)
		return "error inactive-link " + leaf.Port(2).Peer.String()
	},
	"a cable that makes no link": func(f *fabric, leaf *smp.Node) string {
		f.Disconnect(leaf.Port(2))
		f.SetLinkStatus(leaf.Port(2), mlx.LinkStatus{Code: mlx.StatusBadSignal})
		return "warning down-link " + leaf.Port(2).String()
	},
	"not in the default partition": func(f *fabric, leaf *smp.Node) string {
		f.setPKeys(leaf.Port(2).Peer, 0x8020)
		return "error partition " + leaf.Port(2).Peer.String()
	},
	"duplicate LID": func(f *fabric, leaf *smp.Node) string {
		f.SetLID(leaf.Port(3).Peer, leaf.Port(2).Peer.LID())
		return "error duplicate-lid " + leaf.Port(2).Peer.String()
	},
	"duplicate name": func(f *fabric, leaf *smp.Node) string {
		first := leaf.Port(2).Peer.Node
		f.SetDescription(leaf.Port(3).Peer.Node, first.Description)
		return "warning duplicate-name " + first.Name()
	},
	"slow link": func(f *fabric, leaf *smp.Node) string {
		f.SetLink(leaf.Port(2), smp.Link{Width: smp.Width1x, Speed: smp.HDR})
		return "warning slow-link " + leaf.Port(2).Peer.String()
	},
	"inactive link": func(f *fabric, leaf *smp.Node) string {
		f.SetState(leaf.Port(2), smp.StateInit)
		return "error inactive-link " + leaf.Port(2).Peer.String()
	},
	"a port that stays Armed": func(f *fabric, leaf *smp.Node) string {
		f.SetState(leaf.Port(2), smp.StateArmed)
		return "error inactive-link " + leaf.Port(2).Peer.String()
	},
	"many discards": func(f *fabric, leaf *smp.Node) string {
		f.SetRate(leaf.Port(2), pma.PortXmitDiscards, 60000)
		return "warning counter " + leaf.Port(2).String()
	},
	"errors at both ends": func(f *fabric, leaf *smp.Node) string {
		f.SetRate(leaf.Port(2), pma.SymbolErrorCounter, 50)
		f.SetRate(leaf.Port(2).Peer, pma.PortRcvErrors, 50)
		return "warning counter " + leaf.Port(2).String()
	},
	"flapping": func(f *fabric, leaf *smp.Node) string {
		f.SetRate(leaf.Port(2), pma.LinkDownedCounter, 3)
		return "error counter " + leaf.Port(2).String()
	},
	"stuck counter": func(f *fabric, leaf *smp.Node) string {
		f.SetPMA(leaf, pma.CapExtendedWidth)
		f.SetCounter(leaf.Port(4), pma.SymbolErrorCounter, 1<<20)
		return "warning counter " + leaf.Port(4).String()
	},
	"a cable that shows in every way": func(f *fabric, leaf *smp.Node) string {
		f.SetBitErrors(leaf.Port(10), mlx.BitErrors{Raw: 1e-4, Effective: 1e-7, Bits: 1e12})
		f.SetModule(leaf.Port(10).Peer, dim)
		f.SetRate(leaf.Port(10), pma.SymbolErrorCounter, 50)
		return "error bit-errors " + leaf.Port(10).String()
	},
	"weak light": func(f *fabric, leaf *smp.Node) string {
		f.SetModule(leaf.Port(9), dim)
		return "warning light " + leaf.Port(9).String()
	},
	"hot": func(f *fabric, leaf *smp.Node) string {
		f.SetTemperature(leaf, 118)
		return "error temperature " + leaf.Name()
	},
	"old firmware": func(f *fabric, leaf *smp.Node) string {
		host := leaf.Port(2).Peer
		device, err := mlx.Read(f.t.Context(), f.client, pma.FixedSL(0), f.Topology().Origin.LID(), f.Topology().Origin.NodeInfo())
		if err != nil {
			f.t.Fatal(err)
		}
		device.Firmware.Version.Minor--
		f.SetFirmware(host.Node, device.Firmware)
		return "warning firmware " + host.Node.Name()
	},
	"a switch drops some LIDs": func(f *fabric, leaf *smp.Node) string {
		for num := range ibmad.PortNum(3) {
			f.route(leaf, f.Node("leaf-01").Port(num+4).Peer, smp.NoRoute)
		}
		return "error unreachable " + leaf.Name()
	},
	"no switch routes to a host": func(f *fabric, leaf *smp.Node) string {
		for spine := range leaf.Neighbors() {
			if spine.Type == smp.Switch {
				f.route(spine, leaf.Port(2).Peer, smp.NoRoute)
			}
		}
		f.route(leaf, leaf.Port(2).Peer, smp.NoRoute)
		return "error unreachable " + leaf.Port(2).Peer.String()
	},
	"forwarding loop": func(f *fabric, leaf *smp.Node) string {
		dest, up := f.Node("leaf-01").Port(8).Peer, leaf.Port(9)
		f.route(leaf, dest, up.Num)
		f.route(up.Peer.Node, dest, up.Peer.Num)
		first := slices.MinFunc([]*smp.Port{up, up.Peer}, func(a, b *smp.Port) int { return int(a.Node.GUID - b.Node.GUID) })
		return "error forwarding-loop " + first.String()
	},
}

var dim = &mlx.Module{
	Vendor: "Acme", Form: mlx.QSFP28, Cable: mlx.Transceiver,
	Temperature: &mlx.Level{Value: 40, High: 70}, Voltage: &mlx.Level{Value: 3.3, Low: 3, High: 3.6},
	Lanes: slices.Repeat([]mlx.Lane{{Rx: mlx.Level{Value: -14, Low: -10, High: 4}, Tx: mlx.Level{Value: 0, Low: -10, High: 4}}}, 4),
}

// inject does each harm at a leaf of its own, and compares the findings.
func inject(t *testing.T, names []string) (failure string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := start(t, tree())
		var want []string
		for i, name := range names {
			want = append(want, faults[name](f, f.Node(fmt.Sprintf("leaf-%02d", i+2))))
		}
		slices.Sort(want)
		facts := f.gather()
		if len(names) <= 1 { // the many mixes would take twice as long
			judgeTwice(t, facts)
		}
		if report := health.Judge(facts); !slices.Equal(culprits(report), want) || report.OK() != (len(want) == 0) {
			failure = fmt.Sprintf("%q: want\n%s\ngot\n%v", names, strings.Join(want, "\n"), report)
		}
	})
	return failure
}

func TestEachFaultAlone(t *testing.T) {
	if failure := inject(t, nil); failure != "" {
		t.Error(failure)
	}
	for name := range faults {
		if failure := inject(t, []string{name}); failure != "" {
			t.Error(failure)
		}
	}
}

func TestFaultsInRandomMixes(t *testing.T) {
	names := slices.Sorted(maps.Keys(faults))
	property.Check(t, func(r *rapid.T) {
		if failure := inject(t, rapid.SliceOfNDistinct(rapid.SampledFrom(names), 2, 7, rapid.ID).Draw(r, "faults")); failure != "" {
			r.Fatal(failure)
		}
	})
}

func notRun(report *health.Report) string {
	var kinds []string
	for _, outcome := range report.Checks {
		if !outcome.Ran {
			kinds = append(kinds, string(outcome.Kind))
		}
		if !outcome.Ran && outcome.Reason == "" {
			return "no reason for " + string(outcome.Kind)
		}
	}
	return strings.Join(kinds, " ")
}

func TestWholeSubnets(t *testing.T) {
	const noFiles, noDevices = "cabling", " down-link bit-errors light counter temperature fan firmware qos"
	withTwin := func(name, of string) func() *smp.Subnet {
		return func() *smp.Subnet {
			subnet := tree()
			twin, _ := subnet.FindNode(name)
			first, _ := subnet.FindNode(of)
			twin.GUID, twin.Description = first.GUID, first.Description // either may answer first
			for p := range twin.Ports() {
				p.GUID = first.Port(p.Num).GUID
			}
			return smp.NewSubnetFrom(subnet.Origin, subnet.Nodes)
		}
	}
	for _, c := range []struct {
		name         string
		topology     func() *smp.Subnet
		harm         func(*fabric)
		want, notRun string
	}{
		{"sound", tree, func(*fabric) {}, "", noFiles},
		{"an LMC", func() *smp.Subnet { return sim.FatTree(16, 8, sim.WithLMC(2)) }, func(*fabric) {}, "", noFiles},
		{"planes", func() *smp.Subnet { return sim.FatTree(24, 16, sim.WithPlanes(4)) }, func(*fabric) {}, "", noFiles},
		{"old counts, congestion and factory names", tree, func(f *fabric) {
			for p := range f.Topology().Ports() {
				f.SetCounter(p, pma.LinkDownedCounter, 4)
				f.SetCounter(p, pma.SymbolErrorCounter, 2)
				f.SetRate(p, pma.PortXmitWait, 1e6)
				f.SetRate(p, pma.PortXmitDiscards, 3)
			}
			for _, name := range []string{"leaf-02", "leaf-03"} {
				f.SetDescription(f.Node(name), "Quantum-2 Mellanox Technologies")
			}
		}, "", noFiles},
		{"every quirk", tree, func(f *fabric) { f.SetQuirks(sim.AllQuirks) }, "", "credit-loop balance " + noFiles},
		{"a dead spine", tree, func(f *fabric) { f.Kill(f.Node("spine-02")) }, "error unanswered spine-02", "balance " + noFiles},
		{"a dead spine that the SA does not tell of", tree, func(f *fabric) {
			f.MoveSM(nil)
			f.Kill(f.Node("spine-02"))
		}, "error subnet-manager subnet; error unanswered leaf-01[11]", "inactive-link balance " + noFiles + noDevices},
		{"no manager", tree, func(f *fabric) { f.MoveSM(nil) }, "error subnet-manager subnet", "inactive-link " + noFiles + noDevices},
		{
			"never set up", tree, func(f *fabric) { f.Unconfigure() }, "error subnet-manager subnet",
			"inactive-link unreachable forwarding-loop credit-loop balance multicast " + noFiles + noDevices,
		},
		{"a switch that was not set up", tree, func(f *fabric) {
			for p := range f.Node("leaf-02").Ports() {
				if p.Peer != nil {
					f.SetState(p, smp.StateInit)
				}
			}
		}, "error inactive-link leaf-02", noFiles},
		{
			"our own cable is out", tree, func(f *fabric) {
				f.MoveSM(f.Node("host-009 mlx5_0").Port(1))
				f.Disconnect(f.Node("leaf-01").Port(1))
			}, "error subnet-manager host-001 mlx5_0[1]",
			"inactive-link unreachable forwarding-loop credit-loop balance multicast " + noFiles + noDevices,
		},
		{"two masters", tree, func(f *fabric) { f.AddSM(f.Node("host-009 mlx5_0").Port(1), smp.SMMaster) },
			"error subnet-manager host-001 mlx5_0[1]", noFiles},
		{"a standby", tree, func(f *fabric) { f.AddSM(f.Node("host-009 mlx5_0").Port(1), smp.SMStandby) }, "", noFiles},
		{"no M_Key", tree, func(f *fabric) { f.SetKeys(smp.Keys{Default: 7}) }, "",
			"unreachable forwarding-loop credit-loop balance multicast partition " + noFiles + " qos"},
		{"no PM_Key", tree, func(f *fabric) { f.SetPMKeys(smp.Keys{Default: 7}) }, "", noFiles + " counter"},
		{"no vendor key", tree, func(f *fabric) { f.SetVendorKeys(smp.Keys{Default: 7}) }, "",
			noFiles + " down-link bit-errors light temperature fan firmware"},
		{"two hosts with one GUID", withTwin("host-020", "host-010"), func(*fabric) {},
			"error duplicate-guid host-010 mlx5_0", noFiles},
		{
			"two switches with one GUID", withTwin("leaf-05", "leaf-03"), func(*fabric) {}, "error duplicate-guid leaf-03",
			"unreachable forwarding-loop credit-loop balance multicast " + noFiles + " qos",
		},
		{"an SA that hangs", tree, func(f *fabric) { f.drop(func(r sim.Request) bool { return r.Class == ibmad.ClassSA }) },
			"error subnet-manager host-001 mlx5_0[1]", noFiles + noDevices},
		{"a manager that hangs", tree, func(f *fabric) {
			f.drop(func(r sim.Request) bool {
				return r.Class == ibmad.ClassSA || r.Attribute == new(smp.SMInfo).AttributeID()
			})
		}, "error subnet-manager host-001 mlx5_0[1]", "inactive-link " + noFiles + noDevices},
		{"a dead leaf, and no M_Key", tree, func(f *fabric) {
			f.SetKeys(smp.Keys{Default: 7})
			f.Kill(f.Node("leaf-03"))
		}, "warning unanswered leaf-03", "unreachable forwarding-loop credit-loop balance multicast partition " + noFiles + " qos"},
		{"a cable to a host that is switched off", tree, func(f *fabric) {
			port := f.Node("leaf-03").Port(2)
			f.Disconnect(port)
			f.SetLinkStatus(port, mlx.LinkStatus{Code: mlx.StatusNoPartner})
		}, "", noFiles},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, c.topology())
				c.harm(f)
				if report := f.judge(); strings.Join(culprits(report), "; ") != c.want || notRun(report) != c.notRun {
					t.Errorf("want %q, and not run %q; got\n%v", c.want, c.notRun, report)
				}
			})
		})
	}
}

func TestWithEveryKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, tree(), ibmad.WithSAKey(0x5a5a5a))
		m, pm, vendor := smp.Keys{Default: 0x1a1a1a}, smp.Keys{Default: 0x2a2a2a}, smp.Keys{Default: 0x3a3a3a}
		f.SetKeys(m)
		f.SetPMKeys(pm)
		f.SetVendorKeys(vendor)
		f.SetSAKey(0x5a5a5a)
		report := f.judge(health.WithKeys(m), health.WithPMKeys(pm), health.WithVendorKeys(vendor))
		if !report.OK() || notRun(report) != "cabling" {
			t.Error(report)
		}
	})
}

func TestBalance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, tree())
		leaf := f.Node("leaf-02")
		for host := range f.Topology().Adapters() {
			if host.Port(1).Peer.Node != leaf {
				f.route(leaf, host.Port(1), 9)
			}
		}
		report := f.judge()
		const want = "note balance: leaf-02[9] to spine-01[3]: " +
			"the busiest link carries 448 paths, 8.0 times as many as with our own routing"
		if len(report.Findings) != 1 || report.Findings[0].String() != want {
			t.Error(report)
		}
	})
}

// The trees are written to the switches, since sim's manager builds none.
func TestMulticast(t *testing.T) {
	for want, ports := range map[string]map[string][]ibmad.PortNum{
		"":                {"leaf-01": {2, 9}, "spine-01": {1, 3}, "leaf-02": {2, 9}},
		"error multicast": {"leaf-01": {2, 9, 10}, "spine-01": {1, 2, 3}, "leaf-02": {2, 9}},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := &fabric{Subnet: sim.New(tree()), t: t}
			f.client = ibmad.NewClient(f.Attach())
			defer f.client.Close()
			for name, numbers := range ports {
				var block smp.MFTBlock
				for _, num := range numbers {
					block.PortMasks[0] |= 1 << num
				}
				to := smp.ByLID(f.Node(name).Port(0).LID())
				info, err := smp.Get[smp.SwitchInfo](t.Context(), f.client, to, 0)
				info.MulticastFDBTop = 0xc000
				_, topErr := smp.Set(t.Context(), f.client, to, 0, info)
				if _, setErr := smp.Set(t.Context(), f.client, to, smp.MFTModifier(0, 0), block); errors.Join(err, topErr, setErr) != nil {
					t.Fatal(err, topErr, setErr)
				}
			}
			report := f.judge()
			if got := culprits(report); len(got) != min(len(want), 1) || !strings.HasPrefix(strings.Join(got, ""), want) ||
				strings.Contains(notRun(report), "multicast") {
				t.Errorf("want %q, got\n%v", want, report)
			}
		})
	}
}
