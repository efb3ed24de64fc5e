package lft_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestCheckFindsPlantedFaults(t *testing.T) {
	const pair = "host-001 mlx5_0[1] to host-003 mlx5_0[1] (LID 3): "
	for _, c := range []struct {
		sw    string
		port  ibmad.PortNum
		paths int
		want  string
	}{
		{"leaf-02", smp.NoRoute, 4, "no route: " + pair + "leaf-02 (LID 7) has no entry"},
		{"leaf-02", 3, 4, "forwarding loop: " +
			pair + "spine-01[2] -> leaf-02[3] (LID 9 -> 7), leaf-02[3] -> spine-01[2] (LID 7 -> 9)"},
		{"leaf-02", 2, 4, "misdelivered: " + pair + "leaf-02[2] -> host-004 mlx5_0[1] (LID 7 -> 4)"},
		{"leaf-01", 0, 2, "misdelivered: " + pair + "leaf-01 (LID 6) takes it for its own"},
		{"leaf-01", 200, 2, "bad port: " + pair + "leaf-01 (LID 6) has no port 200"},
		{"leaf-03", 2, 1, "bad port: host-005 mlx5_0[1] to host-003 mlx5_0[1] (LID 3): leaf-03 (LID 8) has no link on port 2"},
	} {
		subnet := sim.FatTree(5, 4)
		tables := must(lft.Route(subnet, lft.WithMinHop()))(t)
		tables.Of(node(subnet, c.sw))[3] = c.port
		result := must(tables.Check())(t)
		if result.OK() || len(result.Faults) != 1 || result.Faults[0].Error() != c.want || result.Faults[0].Paths != c.paths ||
			!strings.Contains(result.String(), c.want) {
			t.Errorf("want %s for %d paths, got\n%v", c.want, c.paths, result)
		}
	}
}

func TestManyFaultsDoNotHideALoop(t *testing.T) {
	subnet := sim.FatTree(200, 20)
	tables := lft.New(subnet)
	for _, sw := range []string{"leaf-20", node(subnet, "leaf-20").Port(11).Peer.Node.Name()} {
		set(t, tables, sw, 200, map[bool]ibmad.PortNum{true: 11, false: 20}[sw == "leaf-20"])
	}
	result := must(tables.Check())(t)
	if result.Unreachable != 200*199 || result.Looping != 9 || len(result.Faults) != lft.MaxFaults+1 ||
		!strings.Contains(result.String(), "forwarding loop: ") {
		t.Error(len(result.Faults), result)
	}
}

// expected is a check done the slow way, one path at a time.
type expected struct {
	paths, unreachable, looping, longer int64

	loads    map[*smp.Port]int64
	waits    map[[2]lft.Channel]bool
	crossing map[*smp.Port][]lft.Pair
}

func checkEachPath(tables *lft.Tables, switches bool, sls lft.SLs, vls lft.VLs) expected {
	subnet := tables.Subnet()
	hops := minHops(subnet)
	e := expected{loads: map[*smp.Port]int64{}, waits: map[[2]lft.Channel]bool{}, crossing: map[*smp.Port][]lft.Pair{}}
	ends := slices.DeleteFunc(slices.Collect(subnet.EndPorts()), func(p *smp.Port) bool { return p.Num == 0 && !switches })
	for _, source := range ends {
		for _, dest := range ends {
			for lid := range dest.LIDs() {
				if source != dest {
					e.add(tables, hops, lft.Pair{Source: source, Dest: dest, LID: lid}, sls, vls)
				}
			}
		}
	}
	return e
}

func (e *expected) add(tables *lft.Tables, hops *lft.Hops, pair lft.Pair, sls lft.SLs, vls lft.VLs) {
	e.paths++
	path, err := tables.Trace(pair.Source, pair.LID)
	for _, out := range path {
		e.crossing[out] = append(e.crossing[out], pair)
	}
	if fault := new(lft.Fault); errors.As(err, &fault) {
		if e.unreachable++; fault.Kind == lft.ForwardingLoop {
			e.looping++
		}
		return
	}
	in := pair.Source
	if in.Num != 0 {
		in, path = in.Peer, path[1:]
	}
	if least, _ := hops.Count(in.Node, pair.Dest); len(path) > least {
		e.longer++
	}
	for _, out := range path {
		e.loads[out]++
	}
	if sls != nil {
		sl, err := sls(pair.Source, pair.LID)
		if err != nil {
			return
		}
		if table, _ := vls(pair.Source, pair.Source); pair.Source.Num != 0 && table.VLs[sl] == ibmad.VL15 {
			e.unreachable++
			return
		}
	}
	var last lft.Channel
	for _, out := range path {
		next := lft.Channel{Port: out}
		if sls != nil {
			sl, _ := sls(pair.Source, pair.LID)
			table, _ := vls(in, out)
			if next.VL = table.VLs[sl]; next.VL == ibmad.VL15 {
				e.unreachable++
				return
			}
		}
		if last.Port != nil {
			e.waits[[2]lft.Channel{last, next}] = true
		}
		in, last = out.Peer, next
	}
}

// hasCycle takes away the waits for channels that wait for nothing, while there are any.
func hasCycle(waits map[[2]lft.Channel]bool) bool {
	waits = maps.Clone(waits)
	for before := -1; len(waits) != before; {
		before = len(waits)
		waiting := map[lft.Channel]bool{}
		for w := range waits {
			waiting[w[0]] = true
		}
		maps.DeleteFunc(waits, func(w [2]lft.Channel, _ bool) bool { return !waiting[w[1]] })
	}
	return len(waits) > 0
}

func damagedTables(t *rapid.T) *lft.Tables {
	subnet := anySubnet(t)
	tables, switches := must(lft.Route(subnet, lft.WithMinHop()))(t), slices.Collect(subnet.Switches())
	for range rapid.IntRange(0, 30).Draw(t, "damage") {
		sw := rapid.SampledFrom(switches).Draw(t, "switch")
		lid := rapid.IntRange(1, int(subnet.MaxLID())).Draw(t, "lid")
		tables.Of(sw)[lid] = ibmad.PortNum(rapid.IntRange(-1, int(sw.NumPorts())+1).Draw(t, "port"))
	}
	return tables
}

func anySLsAndVLs(t *rapid.T) (lft.SLs, lft.VLs) {
	salt, dropping := rapid.IntRange(1, 1000).Draw(t, "salt"), rapid.Bool().Draw(t, "dropping")
	sls := func(source *smp.Port, lid ibmad.LID) (ibmad.SL, error) {
		if (int(source.LID())+int(lid)+salt)%11 == 0 {
			return 0, lft.ErrNoPath
		}
		return ibmad.SL((int(source.LID())*salt/7 + int(lid)) % 3 * 7), nil
	}
	return sls, func(in, out *smp.Port) (table smp.SL2VLTable, ok bool) {
		for sl := range table.VLs {
			n := (int(in.Num)*salt/5 + int(out.Num)*3 + int(in.LID()) + sl) % 23
			if table.VLs[sl] = ibmad.VL(n % 2 * 14); n == 0 && dropping {
				table.VLs[sl] = ibmad.VL15
			}
		}
		return table, true
	}
}

func TestCheckEqualsTracingEachPath(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		tables, switches := damagedTables(t), rapid.Bool().Draw(t, "all")
		var sls lft.SLs
		var vls lft.VLs
		if rapid.Bool().Draw(t, "VLs") {
			sls, vls = anySLsAndVLs(t)
		}
		options := []lft.CheckOption{lft.WithLanes(sls, vls)}
		if switches {
			options = append(options, lft.WithSwitchPaths())
		}
		got, want := must(tables.Check(options...))(t), checkEachPath(tables, switches, sls, vls)
		var listed int64
		for _, f := range got.Faults {
			listed += int64(f.Paths)
		}
		if got.Paths != want.paths || got.Unreachable != want.unreachable || got.Looping != want.looping || got.Longer != want.longer ||
			listed != want.unreachable || hasCycle(want.waits) != (len(got.CreditLoops) > 0) {
			t.Fatalf("got\n%v\nwant %d %d %d %d %v", got, want.paths, want.unreachable, want.looping, want.longer, hasCycle(want.waits))
		}
		for _, load := range got.Loads {
			if load.Paths != want.loads[load.Port] {
				t.Fatalf("%v: %d paths, want %d", load.Port, load.Paths, want.loads[load.Port])
			}
		}
		for _, loop := range got.CreditLoops {
			for i, channel := range loop {
				if !want.waits[[2]lft.Channel{channel, loop[(i+1)%len(loop)]}] {
					t.Fatalf("no path takes link %d and the next of\n%v", i, loop)
				}
			}
		}
	})
}

func TestCrossingEqualsTracingEachPath(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		tables := damagedTables(t)
		crossing := checkEachPath(tables, false, nil, nil).crossing
		port := rapid.SampledFrom(slices.Collect(tables.Subnet().Ports())).Draw(t, "port")
		pairs, err := tables.Crossing(port)
		if (err != nil) != (port.Peer == nil) {
			t.Fatalf("%v: %v", port, err)
		} else if err != nil {
			return
		}
		got, want := slices.Collect(pairs), slices.Concat(crossing[port], crossing[port.Peer])
		for _, pairs := range [][]lft.Pair{got, want} {
			slices.SortFunc(pairs, func(a, b lft.Pair) int { return strings.Compare(a.String(), b.String()) })
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%v: got %v, want %v", port, got, want)
		}
	})
}

func TestCheckIsTheSameOnAnyNumberOfCPUs(t *testing.T) {
	subnet := sim.Random(5, 40, 300, sim.WithLMC(1))
	tables := must(lft.Route(subnet, lft.WithMinHop()))(t)
	for sw, table := range tables.All() {
		for lid := int(sw.GUID>>4) % 9; lid < 400; lid += 9 {
			table[lid] = ibmad.PortNum(lid % 7)
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := must(tables.Check())(t)
	runtime.GOMAXPROCS(7)
	if many := must(tables.Check())(t); !reflect.DeepEqual(one, many) ||
		len(one.Faults) < lft.MaxFaults || len(one.CreditLoops) == 0 {
		t.Errorf("on one:\n%v\non many:\n%v", one, many)
	}
}

func TestDiversity(t *testing.T) {
	// Between A and Z lie B and C, and two cables lead to B. z has LIDs 100 and 101.
	build := func() *smp.Subnet {
		subnet := cabled("a1-A1 b1-A9 A2-B1 A3-B2 A4-C1 B3-Z2 C2-Z3 Z1-z1")
		node(subnet, "z").Port(1).Info.LMC = 1
		return withLIDs(subnet, map[string]ibmad.LID{"z": 100})
	}
	for _, c := range []struct {
		second    ibmad.PortNum
		oneSystem bool
		want      string
	}{
		{4, false, "[{z[1] 2 2 0 0}]"}, {4, true, "[{z[1] 2 2 0 2}]"}, {3, false, "[{z[1] 2 2 2 2}]"}, {2, false, "[{z[1] 1 1 2 2}]"},
		{smp.NoRoute, false, "[]"},
	} {
		subnet := build()
		if c.oneSystem {
			node(subnet, "C").SystemGUID = node(subnet, "B").SystemGUID
		}
		tables := must(lft.Route(subnet, lft.WithMinHop()))(t)
		set(t, tables, "A", 100, 2)
		set(t, tables, "A", 101, c.second)
		if got := fmt.Sprint(must(tables.Check())(t).Diversity); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// On a ring of four, the two LIDs of the opposite host go a way round each.
func TestResultText(t *testing.T) {
	result := must(must(lft.Route(sim.Torus([]int{4}, 1, sim.WithLMC(1)), lft.WithMinHop()))(t).Check())(t)
	sameText(t, result.String(), `paths: 24
unreachable: 0
in forwarding loops: 0
credit loops: 2
  credit loop 1:
    switch-0[1] -> switch-1[2] (LID 10 -> 11) VL 0
    switch-1[1] -> switch-2[2] (LID 11 -> 12) VL 0
    switch-2[1] -> switch-3[2] (LID 12 -> 13) VL 0
    switch-3[1] -> switch-0[2] (LID 13 -> 10) VL 0
  credit loop 2:
    switch-0[2] -> switch-3[1] (LID 10 -> 13) VL 0
    switch-3[2] -> switch-2[1] (LID 13 -> 12) VL 0
    switch-2[2] -> switch-1[1] (LID 12 -> 11) VL 0
    switch-1[2] -> switch-0[1] (LID 11 -> 10) VL 0
longer than needed: 0
paths through 2 switches: 16
paths through 3 switches: 8
paths on each link between switches, one way: least 4, mean 4.0, most 4
  busiest: switch-0[1] -> switch-1[2] (LID 10 -> 11), with 3 LIDs
  unused: 0 of 8
different paths to the LIDs of a port: fewest 1 (to host-001 mlx5_0[1]), most 2
  pairs whose paths all share a switch on the way: 0
  pairs whose paths all share a system on the way: 0
`)
}

func TestSLsAndVLsAreNeverGuessed(t *testing.T) {
	tables := must(lft.Route(sim.Torus([]int{5}, 1), lft.WithMinHop()))(t)
	lost := errors.New("lost")
	slOr := func(err error) lft.SLs { return func(*smp.Port, ibmad.LID) (ibmad.SL, error) { return 0, err } }
	vlOr := func(ok bool) lft.VLs {
		return func(_, _ *smp.Port) (smp.SL2VLTable, bool) { return smp.SL2VLTable{}, ok }
	}
	for _, c := range []struct {
		option lft.CheckOption
		loops  int
		err    string
	}{
		{lft.WithLanes(slOr(nil), vlOr(true)), 2, "<nil>"},
		{lft.WithLanes(slOr(lft.ErrNoPath), vlOr(true)), 0, "<nil>"},
		{lft.WithLanes(slOr(lost), vlOr(true)), 0, "the SL to LID 2: lost"},
		{lft.WithLanes(slOr(nil), vlOr(false)), 0, "table for packets from port 3 is not known"},
	} {
		if result, err := tables.Check(c.option); len(result.CreditLoops) != c.loops || !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("want %d loops and %q, got %v and\n%v", c.loops, c.err, err, result)
		}
	}
	if result, err := tables.Check(lft.WithLanes(slOr(nil), nil)); result != nil || err == nil {
		t.Errorf("SLs without VLs: %v, %v", result, err)
	}
}

func TestPortsOfAnotherSnapshot(t *testing.T) {
	subnet, again := sim.FatTree(8, 4), sim.FatTree(8, 4)
	tables, hops := must(lft.Route(subnet, lft.WithMinHop()))(t), minHops(subnet)
	answers := func(s *smp.Subnet) string {
		leaf := node(s, "leaf-01")
		count, _ := hops.Count(leaf, s.PortByLID(3))
		return fmt.Sprintf("%v %v %d %d", must(tables.Trace(s.PortByLID(1), 3))(t),
			slices.Collect(must(tables.Crossing(leaf.Port(3)))(t)), hops.Ports(leaf, s.PortByLID(3)), count)
	}
	sameText(t, answers(again), answers(subnet))
	for _, port := range []*smp.Port{nil, cabled("h1-A1").PortByLID(1)} {
		if _, err := tables.Crossing(port); err == nil {
			t.Errorf("Crossing took %v", port)
		}
		if path, err := tables.Trace(port, 3); err == nil || path != nil {
			t.Errorf("Trace took %v", port)
		}
	}
}
