package lft_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// playByTracing plays shifts the slow way. shift returns that of a round on a rail of n ports.
func playByTracing(tables *lft.Tables, rails [][]*smp.Port, rounds int, shift func(round, n int) int) (c lft.Congestion) {
	ports := len(slices.Concat(rails...))
	for round := range rounds {
		flows, most := map[*smp.Port]int{}, 1
		var paths []lft.Path
		for _, rail := range rails {
			for i, source := range rail {
				path, err := tables.Trace(source, rail[(i+shift(round, len(rail)))%len(rail)].LID())
				if err != nil {
					c.Lost++
					continue
				}
				paths = append(paths, path[1:len(path)-1])
				for _, out := range path[1 : len(path)-1] {
					flows[out]++
				}
			}
		}
		for _, path := range paths {
			shared := 1
			for _, out := range path {
				shared = max(shared, flows[out])
			}
			most, c.Bandwidth = max(most, shared), c.Bandwidth+1/float64(shared*ports*rounds)
		}
		c.Worst, c.Mean = max(c.Worst, most), c.Mean+float64(most)/float64(rounds)
	}
	return c
}

func TestCongestionEqualsTracingEachFlow(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		tables := damagedTables(t)
		hosts := slices.DeleteFunc(slices.Collect(tables.Subnet().EndPorts()), func(p *smp.Port) bool { return p.Num == 0 })
		hosts = rapid.Permutation(hosts).Draw(t, "order")[:rapid.IntRange(2, len(hosts)).Draw(t, "job")]
		rails, numbers := [][]*smp.Port{hosts}, tables.Subnet().RailNumbers()
		if len(lists.Group(hosts, func(p *smp.Port) *smp.Node { return p.Node })) < len(hosts) {
			rails = lists.Group(hosts, func(p *smp.Port) int { return numbers[p] })
		}
		if rails = slices.DeleteFunc(rails, func(rail []*smp.Port) bool { return len(rail) < 2 }); len(rails) == 0 {
			t.Skip("the job is one host")
		}
		most := len(slices.MaxFunc(rails, func(a, b []*smp.Port) int { return len(a) - len(b) }))
		for pattern, want := range map[lft.Pattern]lft.Congestion{
			lft.Shift: playByTracing(tables, rails, most-1, func(round, n int) int { return round%(n-1) + 1 }),
			lft.Ring:  playByTracing(tables, rails, 2, func(round, n int) int { return []int{1, n - 1}[round] }),
		} {
			got := must(tables.Congestion(pattern, hosts...))(t)
			if got.Worst != want.Worst || got.Lost != want.Lost ||
				math.Abs(got.Mean-want.Mean)+math.Abs(got.Bandwidth-want.Bandwidth) > 1e-9 {
				t.Fatalf("got %+v, want %+v", *got, want)
			}
		}
	})
}

// Of the six cycles of four hosts, two send both hosts of a switch over the one cable.
func TestRandomTraffic(t *testing.T) {
	got := must(routed(t, cabled("h1-A1 i1-A2 A3-B3 j1-B1 k1-B2")).Congestion(lft.Random))(t)
	if got.Worst != 2 || got.Busiest.Num != 3 || math.Abs(got.Mean-4.0/3) > 0.15 || math.Abs(got.Bandwidth-(1.5-got.Mean/2)) > 1e-9 {
		t.Error(got)
	}
}

// Only a few cores join these rails, so traffic that leaves its rail is slow.
func TestJobsTalkRailByRail(t *testing.T) {
	f := shapes.New(shapes.Spec{Kind: shapes.ThinRails, Hosts: 128, Rails: 4, Radix: 16})
	hosts, _ := f.Subnet.GroupByHost()
	for _, host := range hosts[:8] { // one rack has other names for the same rails
		for i, adapter := range host.Adapters {
			adapter.Description = smp.Description(fmt.Sprintf("%s HCA-%d", host.Name, i+1))
		}
	}
	tables := routed(t, f.Subnet)
	for _, pattern := range []lft.Pattern{lft.Ring, lft.Shift} {
		if got := must(tables.Congestion(pattern))(t); got.Bandwidth != 1 || !strings.Contains(got.String(), "128 ports on 4 rails") {
			t.Error(got)
		}
	}
	random, anywhere := must(tables.Congestion(lft.Random))(t), must(tables.Congestion(lft.Anywhere))(t)
	if anywhere.Rails != 1 || anywhere.Bandwidth > random.Bandwidth*0.8 {
		t.Errorf("%v%v", random, anywhere)
	}
	across := must(lft.HostPorts(f.Subnet, []string{hosts[0].Adapters[0].Name(), hosts[1].Adapters[1].Name()}))(t)
	if got := must(tables.Congestion(lft.Ring, across...))(t); got.Hosts != 2 || got.Busiest == nil {
		t.Errorf("one adapter of each host, on two rails: %v", got)
	}
	if _, err := tables.Congestion(lft.Ring, must(lft.HostPorts(f.Subnet, []string{hosts[0].Name}))(t)...); err == nil {
		t.Error("one host had traffic")
	}
}

func TestCongestionRefusals(t *testing.T) {
	subnet := sim.FatTree(4, 4)
	one, two := subnet.PortByLID(1), subnet.PortByLID(2)
	for want, hosts := range map[string][]*smp.Port{
		"needs two hosts": {one}, "given twice": {one, two, one}, "not a host": {one, one.Peer}, "no such port": {one, nil},
	} {
		if _, err := routed(t, subnet).Congestion(lft.Ring, hosts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLoadHosts(t *testing.T) {
	subnet := sim.FatTree(4, 4)
	node(subnet, "host-004").Description = "host-003 mlx5_1"
	for file, want := range map[string]string{
		"host-002\nhost-001\n": "[host-002 mlx5_0[1] host-001 mlx5_0[1]]",
		"\ufeff# job 7\r\n\r\n\tHOST-002 slots=8\r\nhost-002\r\n1 # a LID": "[host-002 mlx5_0[1] host-001 mlx5_0[1]]",
		"host-[002,001]:4\n":   "[host-002 mlx5_0[1] host-001 mlx5_0[1]]",
		"host-001\nhost-[2\n":  "line 2",
		"host-003\n":           "[host-003 mlx5_0[1] host-003 mlx5_1[1]]",
		"host-003\tmlx5_1\n":   "[host-003 mlx5_1[1]]",
		"host-001\nhost-009\n": "no host host-009",
		"leaf-01\n":            "no host leaf-01",
		"\n":                   "names no host",
	} {
		if got := fmt.Sprint(lft.LoadHosts(strings.NewReader(file), subnet)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func TestALIDNamesOnePortOfAnAdapter(t *testing.T) {
	subnet := cabled("h1-A1 h2-A2 i1-A3 i2-A4") // LIDs: h 1 and 3, i 4 and 5
	if got := fmt.Sprint(lft.HostPorts(subnet, []string{"i", "3"})); got != "[i[1] i[2] h[2]] <nil>" {
		t.Error(got)
	}
}

func FuzzLoadHosts(f *testing.F) {
	tables := routed(f, sim.FatTree(4, 4, sim.WithAggregationNodes()))
	f.Add("host-001 slots=2 # first\n0x2\nhost-00[3-4]\n")
	f.Fuzz(func(t *testing.T, file string) {
		if hosts, _ := lft.LoadHosts(strings.NewReader(file), tables.Subnet()); len(hosts) > 1 {
			must(tables.Congestion(lft.Ring, hosts...))(t)
		}
	})
}
