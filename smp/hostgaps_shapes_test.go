package smp_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/internal/shapes"
	"github.com/ibkit/ibkit/smp"
)

const hostShapes = 360

// railFabric returns a generated subnet. Every other tree gets rails.
func railFabric(seed uint64, wear float64) *shapes.Fabric {
	spec := shapes.Draw(seed, shapes.Kinds(), 64, 600)
	if spec.Wear = wear; spec.Kind.IsTree() && seed/uint64(len(shapes.Kinds()))%2 == 1 {
		spec.Rails = 2 << (seed % 3)
	}
	return shapes.New(spec)
}

func TestSoundShapesHaveNoHostFaults(t *testing.T) {
	for seed := range uint64(hostShapes) {
		f := railFabric(seed, 0)
		if faults := hostFaults(f.Subnet); faults != nil {
			t.Errorf("%v: %q", f.Spec, faults)
		}
	}
}

func TestRailsOfWornShapes(t *testing.T) {
	for seed := range uint64(hostShapes) {
		f := railFabric(seed, 0.05)
		for p, rail := range f.Subnet.RailNumbers() {
			if want, isCompute := f.Rail[p.Node.GUID]; isCompute && f.Kind != shapes.DualPort && rail != want {
				t.Errorf("%v: %v is on rail %d, not %d", f.Spec, p, rail, want)
				break
			}
		}
	}
}

func TestGapsOfWornShapes(t *testing.T) {
	lost, named, likely := 0, 0, 0
	for seed := range uint64(hostShapes) {
		f := railFabric(seed, 0.02)
		lostOf := map[string][]smp.Cable{}
		for _, cable := range f.LostAdapters {
			host := cable.A.Node.HostName()
			if hosts, _ := f.Subnet.FindHosts([]string{host}); hosts != nil {
				lostOf[host], lost = append(lostOf[host], cable), lost+1
			}
		}
		for _, gap := range f.Subnet.HostGaps() {
			for _, m := range gap.Missing {
				if !slices.ContainsFunc(lostOf[gap.Host.Name], func(cable smp.Cable) bool {
					return cable.A.Node.DeviceName() == m.Like.Node.DeviceName() && cable.A.Num == m.Like.Num &&
						(m.Leaf == nil || m.Leaf.GUID == cable.B.Node.GUID)
				}) {
					t.Errorf("%v: %s never had %v on %v", f.Spec, gap.Host.Name, m.Like, m.Leaf)
				}
				if named++; gap.Likely {
					likely++
				}
			}
		}
		if faults := f.Subnet.RailFaults(); faults != nil {
			t.Errorf("%v: %v", f.Spec, faults)
		}
	}
	t.Logf("of %d lost adapters, %d are named, and %d as likely", lost, named, likely)
	if lost < 500 || 100*likely < 95*lost {
		t.Error("too few")
	}
}

func TestCrossedCablesInShapes(t *testing.T) {
	crossed, likely := 0, 0
	for seed := range uint64(hostShapes) {
		f := railFabric(seed, 0.02)
		hosts, _ := f.Subnet.GroupByHost()
		random := rand.New(rand.NewPCG(seed, 0))
		adapters := hosts[random.IntN(len(hosts))].Adapters
		if len(adapters) < 2 {
			continue
		}
		pair := random.Perm(len(adapters))
		a, b := adapters[pair[0]].Port(1), adapters[pair[1]].Port(1)
		toA, toB := a.Peer, b.Peer
		if toA.Node == toB.Node {
			continue
		}
		smp.Connect(a, toB)
		smp.Connect(b, toA)
		crossed++
		for _, fault := range f.Subnet.RailFaults() {
			if !fault.Crossed || slices.ContainsFunc(fault.Strays, func(s smp.StrayPort) bool { return s.Port != a && s.Port != b }) {
				t.Errorf("%v: %v and %v are crossed, and not %v", f.Spec, a, b, fault)
			} else if fault.Likely {
				likely++
			}
		}
	}
	t.Logf("of %d crossed pairs, %d are named as likely", crossed, likely)
	if crossed < 100 || 100*likely < 90*crossed {
		t.Error("too few")
	}
}

func TestLostLeavesInShapes(t *testing.T) {
	lost, likely := 0, 0
	for seed := range uint64(60) {
		spec := shapes.Draw(seed, []shapes.Kind{shapes.Rails, shapes.ThinRails}, 300, 900)
		spec.Wear = 0
		subnet := shapes.New(spec).Subnet
		hosts, _ := subnet.GroupByHost()
		adapters := hosts[len(hosts)/3].Adapters
		leaf := adapters[int(seed/2)%len(adapters)].Port(1).Peer.Node
		gone := map[string]bool{}
		for p := range leaf.Ports() {
			if p.Peer != nil && p.Peer.Node.IsHost() {
				gone[p.Peer.Node.HostName()], p.Peer.Peer = true, nil
			}
		}
		lost += len(gone)
		for _, gap := range subnet.HostGaps() {
			if !gone[gap.Host.Name] || len(gap.Missing) != 1 || gap.Missing[0].Leaf != nil {
				t.Errorf("%v: %v", spec, gap)
			} else if gap.Likely {
				likely++
			}
		}
	}
	t.Logf("of %d hosts that lost a leaf, %d are named as likely", lost, likely)
	if 100*likely < 90*lost {
		t.Error("too few")
	}
}

// Adapters for storage go into any leaf that has room. By chance that looks like a rule, but rarely.
func TestCablingWithoutARule(t *testing.T) {
	const subnets = 100
	alarms := 0
	for seed := range uint64(subnets) {
		random, plan := rand.New(rand.NewPCG(seed, 0)), ""
		for host := range 12 + random.IntN(16) {
			storage := random.Perm(3)
			plan += fmt.Sprintf("n%d mlx5_0:A%d mlx5_1:B%[2]d mlx5_2:S%d mlx5_3:S%d\n", host, host/8, storage[0], storage[1])
		}
		if slices.ContainsFunc(cabled(t, plan).RailFaults(), func(f smp.RailFault) bool { return f.Likely }) {
			alarms++
		}
	}
	if alarms > 1 {
		t.Errorf("%d of %d subnets have a likely fault", alarms, subnets)
	}
}
