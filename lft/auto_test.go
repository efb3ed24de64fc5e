package lft_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// damagedSubnet returns any small subnet. It may be in several parts.
func damagedSubnet(random *rand.Rand) *smp.Subnet {
	options := []sim.TopologyOption{sim.WithLMC(ibmad.LMC(max(0, random.IntN(5)-2)))}
	if random.IntN(3) == 0 {
		options = append(options, sim.WithAggregationNodes())
	}
	var subnet *smp.Subnet
	switch random.IntN(6) {
	case 0:
		subnet = sim.Torus([]int{1 + random.IntN(5), 1 + random.IntN(4)}, 1, options...)
	case 1:
		subnet = sim.Dragonfly(1+random.IntN(5), 1+random.IntN(3), 1, options...)
	case 2:
		subnet = sim.Random(random.Uint64(), 1+random.IntN(16), random.IntN(20), options...)
	default:
		radix := 4 + 2*random.IntN(2)
		subnet = sim.FatTree(1+random.IntN(radix*radix*radix/4), radix, options...)
	}
	subnet = sim.Worn(subnet, random.Uint64(), random.Float64()*random.Float64()/2)

	// Cables and hosts end up where they should not, and some links are slow.
	var free, hosts []*smp.Port
	for p := range subnet.Ports() {
		if p.Peer == nil && p.Num > 0 {
			free = append(free, p)
		} else if p.Node.IsHost() {
			hosts = append(hosts, p)
		}
	}
	random.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	for n := random.IntN(4); n > 0 && len(free) >= 2; n, free = n-1, free[2:] {
		if len(hosts) > 0 && random.IntN(2) == 0 {
			free[1] = hosts[random.IntN(len(hosts))]
			free[1].Peer.Peer = nil
		}
		smp.Connect(free[0], free[1])
		free[0].SetLink(smp.Link{Width: smp.Width1x, Speed: smp.SDR})
	}
	return subnet
}

// holdsItsPromises fails unless all that cables join reach each other, with no credit loop.
func holdsItsPromises(t *testing.T, tables *lft.Tables) {
	t.Helper()
	got := must(tables.Check(lft.WithSwitchPaths()))(t)
	cabled := must(routed(t, tables.Subnet(), lft.WithMinHop()).Check(lft.WithSwitchPaths()))(t)
	if got.Unreachable != cabled.Unreachable || got.Looping > 0 || len(got.CreditLoops) > 0 {
		t.Fatalf("%s: want %d unreachable, got\n%v", tables.Engine(), cabled.Unreachable, got)
	}
}

var hundredsOfSubnets = 40

// IBKIT_SEEDS asks for more hundreds of subnets.
func TestAutoOnDamagedSubnets(t *testing.T) {
	hundreds, _ := strconv.Atoi(os.Getenv("IBKIT_SEEDS"))
	for hundred := range uint64(max(hundreds, hundredsOfSubnets)) {
		t.Run(fmt.Sprint(hundred), func(t *testing.T) {
			t.Parallel()
			random, took := rand.New(rand.NewPCG(hundred, 0)), map[lft.Engine]int{}
			for i := range 100 {
				subnet := damagedSubnet(random)
				tables := routed(t, subnet, lft.WithAuto())
				took[tables.Engine()]++
				holdsItsPromises(t, tables)
				if i%4 > 0 {
					continue
				}
				if i%8 == 0 {
					tables = routed(t, subnet, lft.WithDOR())
				}
				holdsItsPromises(t, routed(t, sim.Worn(subnet, random.Uint64(), 0.1), lft.WithAuto(), lft.WithKeep(tables)))
			}
			if took[lft.AutoTree] < 10 || took[lft.AutoGeneral] < 10 {
				t.Errorf("want both kinds, got %v", took)
			}
		})
	}
}

// recabled shuffles the ports by which switches are cabled to each other.
func recabled(subnet *smp.Subnet) *smp.Subnet {
	random := rand.New(rand.NewPCG(1, 1))
	for sw := range subnet.Switches() {
		ports := slices.DeleteFunc(slices.Collect(sw.Ports()), func(p *smp.Port) bool { return p.Peer == nil })
		random.Shuffle(len(ports), func(i, j int) {
			a, b := ports[i].Peer, ports[j].Peer
			smp.Connect(ports[i], b)
			smp.Connect(ports[j], a)
		})
		sw.GUID = ibmad.GUID(random.Uint64())
	}
	return smp.NewSubnet(subnet.Nodes)
}

func TestAutoHasNoCongestionUnderShiftsOnWholeTrees(t *testing.T) {
	for _, size := range [][2]int{{32, 8}, {16, 8}, {72, 12}, {36, 12}, {54, 6}, {128, 8}, {64, 8}, {96, 8}, {250, 10}, {216, 12}} {
		for _, subnet := range []*smp.Subnet{
			sim.FatTree(size[0], size[1]), recabled(sim.FatTree(size[0], size[1], sim.WithAggregationNodes(), sim.WithLMC(1))),
		} {
			if got := must(routed(t, subnet, lft.WithAuto()).Congestion(lft.Shift))(t); got.Worst != 1 || got.Bandwidth != 1 {
				t.Errorf("%d hosts at radix %d: %v", size[0], size[1], got)
			}
		}
	}
}

// Each host has an adapter on each of four rails: on leaves side by side, or each in a pod of its own.
func TestAutoHasNoCongestionUnderShiftsOnRails(t *testing.T) {
	for _, c := range []struct{ ports, radix, rail int }{{128, 16, 8}, {128, 8, 4}, {128, 8, 16}, {128, 8, 32}} {
		subnet := sim.FatTree(c.ports, c.radix)
		for i, n := range slices.Collect(subnet.Hosts()) {
			n.Description = smp.Description(fmt.Sprintf("gpu-%d mlx5_%d", i/c.rail/4*c.rail+i%c.rail, i/c.rail%4))
		}
		if got := must(routed(t, subnet, lft.WithAuto()).Congestion(lft.Shift))(t); got.Worst != 1 {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestAutoBalances(t *testing.T) {
	slow := sim.FatTree(128, 16)
	uplink := node(slow, "leaf-02").Port(9)
	for _, p := range []*smp.Port{uplink, uplink.Peer} {
		p.SetLink(smp.Link{Width: smp.Width1x, Speed: smp.HDR})
	}
	for _, load := range must(routed(t, slow, lft.WithAuto()).Check())(t).Loads {
		if (load.Port == uplink || load.Port == uplink.Peer) && load.Paths > 40 {
			t.Errorf("%v has a quarter of the speed, but %d paths of the usual 120", load.Port, load.Paths)
		}
	}
	for name, c := range map[string]struct {
		subnet  *smp.Subnet
		busiest int64
		tree    bool
	}{
		"a tree worn 1%": {sim.Worn(sim.FatTree(1024, 16), 1, 0.01), 1450, true},
		"a tree worn 5%": {sim.Worn(sim.FatTree(1024, 16), 1, 0.05), 1700, true},
		"torus":          {sim.Torus([]int{8, 8}, 4), 1900, false},
		"dragonfly":      {sim.Dragonfly(17, 8, 4), 1900, false},
	} {
		if got := must(routed(t, c.subnet, lft.WithAuto()).Check())(t); got.Busiest().Paths > c.busiest || c.tree && got.Longer > 0 {
			t.Errorf("%s:\n%v", name, got)
		}
	}
}

func TestAutoPartsTheLIDsOfAPort(t *testing.T) {
	director := sim.FatTree(32, 8, sim.WithLMC(1))
	node(director, "spine-02").SystemGUID = node(director, "spine-01").SystemGUID
	node(director, "spine-04").SystemGUID = node(director, "spine-03").SystemGUID
	for name, subnet := range map[string]*smp.Subnet{
		"two levels": sim.FatTree(32, 8, sim.WithLMC(2)), "parallel cables": sim.FatTree(16, 8, sim.WithLMC(1)), "systems": director,
		"worn": sim.Worn(sim.FatTree(250, 10, sim.WithLMC(1)), 1, 0.02),
	} {
		for _, d := range must(routed(t, subnet, lft.WithAuto()).Check())(t).Diversity {
			if d.Fewest != d.Port.LMC().Count() || d.SharedSwitch+d.SharedSystem > 0 {
				t.Fatalf("%s: %+v", name, d)
			}
		}
	}
}

func TestAutoKeeps(t *testing.T) {
	for name, subnet := range map[string]*smp.Subnet{
		"tree": sim.FatTree(128, 8), "worn": sim.Worn(sim.FatTree(72, 12), 1, 0.02), "torus": sim.Torus([]int{6, 6}, 2),
	} {
		whole, switches := routed(t, subnet, lft.WithAuto()), slices.Collect(subnet.Switches())
		for _, gone := range []*smp.Port{
			switches[0].Port(switches[0].NumPorts()/2 + 1), switches[len(switches)-1].Port(1), switches[len(switches)-1].Port(0),
		} {
			old := must(whole.Without(gone))(t)
			kept, fresh := routed(t, old.Subnet(), lft.WithAuto(), lft.WithKeep(old)), routed(t, old.Subnet(), lft.WithAuto())
			holdsItsPromises(t, kept)
			needless, entries := 0, len(switches)*int(subnet.MaxLID())
			for d := range lft.Diff(old, kept) {
				if _, err := old.Trace(d.Switch.Port(0), d.LID); err == nil {
					needless++
				}
			}
			got, want := must(kept.Check())(t).Busiest(), must(fresh.Check())(t).Busiest()
			if needless > entries/25 || got.Paths > want.Paths*12/10 {
				t.Errorf("%s without %v: %d of %d entries moved that were sound, and the busiest link has %d paths against %d",
					name, gone, needless, entries, got.Paths, want.Paths)
			}
		}
	}
}

// storageOnCores returns a tree on which the first try is poor. Its 32 storage hosts can
// reach each other only through leaves.
func storageOnCores(options ...sim.TopologyOption) *smp.Subnet {
	subnet := sim.FatTree(96, 8, options...) // its cores have two free ports
	hosts := slices.Collect(subnet.Hosts())
	for sw := range subnet.Switches() {
		for p := range sw.Ports() {
			if strings.HasPrefix(sw.Name(), "core") && p.Num > 0 && p.Peer == nil {
				host := hosts[len(hosts)-1].Port(1)
				host.Peer.Peer, hosts = nil, hosts[:len(hosts)-1]
				smp.Connect(host, p)
			}
		}
	}
	return smp.NewSubnet(subnet.Nodes)
}

func TestAutoWithHostsOnCores(t *testing.T) {
	for lmc := range ibmad.LMC(2) {
		subnet := storageOnCores(sim.WithLMC(lmc), sim.WithAggregationNodes())
		tables := routed(t, subnet)
		holdsItsPromises(t, tables)
		if got, bound := must(tables.Check())(t).Busiest().Paths, must(lft.LeastBusiest(subnet))(t); got > bound*13/10 {
			t.Errorf("LMC %d: the busiest link has %d paths, and the lower bound is %d", lmc, got, bound)
		}
		sameTables(t, routed(t, subnet, lft.WithKeep(tables)), tables)
		drained := must(tables.Without(node(subnet, "spine-01").Port(0)))(t)
		holdsItsPromises(t, routed(t, drained.Subnet(), lft.WithKeep(drained)))
	}
}

// Two sites that route one subnet must get the same tables, whatever their CPUs.
// A change to the engine changes these sums.
func TestAutoIsTheSameOnAnyMachine(t *testing.T) {
	for want, subnet := range map[uint32]*smp.Subnet{
		0xe244646e: sim.Worn(sim.FatTree(250, 10), 1, 0.03), 0x823f265f: sim.Random(1, 40, 100, sim.WithLMC(1)),
		0x3e5f1ad3: storageOnCores(),
	} {
		if got := crc32.ChecksumIEEE([]byte(dumpOf(t, routed(t, subnet, lft.WithAuto())))); got != want {
			t.Errorf("got sum %#x, want %#x", got, want)
		}
	}
}

func TestOpenSMRunsAuto(t *testing.T) {
	ibdmchk := testutil.Need(t, "ibdmchk", "ibutils")
	for name, model := range map[string]*smp.Subnet{
		"tree": sim.Worn(sim.FatTree(128, 8, sim.WithAggregationNodes()), 1, 0.05), "torus": sim.Torus([]int{5, 5}, 1),
		"dragonfly": sim.Dragonfly(7, 3, 1), "random": sim.Random(1, 20, 30),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := dumpOf(t, routed(t, model, lft.WithAuto()))
			m := manage(t, model, "file", "", "-U", testutil.WriteFile(t, "lfts", file))
			sameTables(t, m.tables(t), loaded(t, file, m.subnet))
			if compareWithIBDMChk(t, ibdmchk, m, true) {
				t.Error("ibdmchk finds a credit loop")
			}
		})
	}
}

func TestPublishedTrees(t *testing.T) {
	for _, name := range []string{
		"topology/topograph-example.topo", "topology/loginoff.topo",
		"topology-ports/hwloc-avakas.ports", "topology-ports/hwloc-plafrim2.ports",
	} {
		subnet := must(dump.ReadTopology(open(t, testutil.Shared(t, "public/"+name))))(t)
		plain, auto := must(lft.Route(subnet, lft.WithMinHop()))(t), must(lft.Route(subnet))(t)
		holdsItsPromises(t, auto)
		before, after := must(plain.Check())(t), must(auto.Check())(t)
		if plain.Engine() != lft.MinHop || !before.OK() || auto.Engine() != lft.AutoTree ||
			after.Longer > 0 || after.Busiest().Paths > before.Busiest().Paths {
			t.Errorf("%s by %s:\n%v\nby %s:\n%v", name, plain.Engine(), before, auto.Engine(), after)
		}
	}
}
