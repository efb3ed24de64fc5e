package lft_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// playByTracing plays shifts the slow way.
func playByTracing(tables *lft.Tables, hosts []*smp.Port, shifts []int) (c lft.Congestion) {
	for _, k := range shifts {
		flows, most := map[*smp.Port]int{}, 1
		var paths []lft.Path
		for i, source := range hosts {
			path, err := tables.Trace(source, hosts[(i+k)%len(hosts)].LID())
			if err != nil {
				c.Lost++
				continue
			}
			paths = append(paths, path[1:len(path)-1])
			for _, out := range path[1 : len(path)-1] {
				flows[out]++
			}
		}
		for _, path := range paths {
			shared := 1
			for _, out := range path {
				shared = max(shared, flows[out])
			}
			most, c.Bandwidth = max(most, shared), c.Bandwidth+1/float64(shared*len(hosts)*len(shifts))
		}
		c.Worst, c.Mean = max(c.Worst, most), c.Mean+float64(most)/float64(len(shifts))
	}
	return c
}

func TestCongestionEqualsTracingEachFlow(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		tables := damagedTables(t)
		hosts := slices.DeleteFunc(slices.Collect(tables.Subnet().EndPorts()), func(p *smp.Port) bool { return p.Num == 0 })
		hosts = rapid.Permutation(hosts).Draw(t, "order")[:rapid.IntRange(2, len(hosts)).Draw(t, "job")]
		var all []int
		for k := 1; k < len(hosts); k++ {
			all = append(all, k)
		}
		for pattern, shifts := range map[lft.Pattern][]int{lft.Shift: all, lft.Ring: {1, len(hosts) - 1}} {
			got, want := must(tables.Congestion(pattern, hosts...))(t), playByTracing(tables, hosts, shifts)
			if got.Worst != want.Worst || got.Lost != want.Lost || math.Abs(got.Mean-want.Mean)+math.Abs(got.Bandwidth-want.Bandwidth) > 1e-9 {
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

func TestCongestionRefusals(t *testing.T) {
	subnet := sim.FatTree(4, 4)
	one, two := subnet.PortByLID(1), subnet.PortByLID(2)
	for want, hosts := range map[string][]*smp.Port{
		"needs two hosts": {one}, "given twice": {one, two, one}, "no host": {one, one.Peer}, "no such port": {one, nil},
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
		"host-003\n":           "[host-003 mlx5_0[1] host-003 mlx5_1[1]]",
		"host-003\tmlx5_1\n":   "[host-003 mlx5_1[1]]",
		"host-001\nhost-009\n": `line 2: "host-009" is not`,
		"leaf-01\n":            "line 1: leaf-01 is no host",
		"\n":                   "names no host",
	} {
		if got := fmt.Sprint(lft.LoadHosts(strings.NewReader(file), subnet)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func FuzzLoadHosts(f *testing.F) {
	tables := routed(f, sim.FatTree(4, 4, sim.WithAggregationNodes()))
	f.Add("host-001 slots=2 # first\n0x2\nhost-004[1]\n")
	f.Fuzz(func(t *testing.T, file string) {
		if hosts, _ := lft.LoadHosts(strings.NewReader(file), tables.Subnet()); len(hosts) > 1 {
			must(tables.Congestion(lft.Ring, hosts...))(t)
		}
	})
}
