package lft_test

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// masks has the entries for MLID 0xc000, by the name of the switch.
type masks map[string][]ibmad.PortNum

func (m masks) text(t failer, subnet *smp.Subnet) string {
	var tables []*dump.MFT
	for sw := range subnet.Switches() {
		if ports := m[sw.Name()]; len(ports) > 0 {
			tables = append(tables, &dump.MFT{Switch: sw.GUID, Entries: []dump.MFTEntry{{MLID: 0xc000, Ports: ports}}})
		}
	}
	var text strings.Builder
	must(0, dump.WriteMFTs(&text, tables))(t)
	return text.String()
}

func loadedMulticast(t failer, text string, subnet *smp.Subnet) *lft.Multicast {
	t.Helper()
	tables, _, err := lft.LoadMulticast(strings.NewReader(text), subnet)
	return must(tables, err)(t)
}

func multicastText(t failer, tables *lft.Multicast) string {
	var text strings.Builder
	must(0, lft.WriteMulticast(&text, tables))(t)
	return text.String()
}

// groupOf returns a group of the hosts with these one-letter names. A capital only sends.
func groupOf(subnet *smp.Subnet, names string) []smp.MulticastGroup {
	group := smp.MulticastGroup{MLID: 0xc000}
	for name := range strings.SplitSeq(names, "") {
		member := smp.GroupMember{Port: node(subnet, strings.ToLower(name)).Port(1).GUID, JoinState: smp.JoinFull}
		if name != strings.ToLower(name) {
			member.JoinState = smp.JoinSendOnly
		}
		group.Members = append(group.Members, member)
	}
	return []smp.MulticastGroup{group}
}

func TestTreeFaults(t *testing.T) {
	// A triangle, with a host on port 3 of each switch.
	subnet := cabled("A1-B2 B1-C2 C1-A2 A3-a1 B3-b1 C3-c1")
	unicast := must(lft.Route(subnet))(t)
	for name, c := range map[string]struct {
		masks   masks
		members string
		want    string
	}{
		"a tree": {masks{"A": {1, 3}, "B": {1, 2, 3}, "C": {2, 3}}, "abc", "[]"},
		"a ring": {masks{"A": {1, 2, 3}, "B": {1, 2, 3}, "C": {1, 2, 3}}, "abc",
			"[loop: MLID 0xc000: packets from a[1] go round through A[1] -> B[2] (LID 1 -> 2)]"},
		"two ways to C": {masks{"A": {1, 2, 3}, "B": {1}, "C": {3}}, "Ac",
			"[duplicate: MLID 0xc000: packets from a[1] arrive a second time by A[2] -> C[1] (LID 1 -> 3)]"},
		"a forgotten member": {masks{"A": {1, 3}, "B": {2, 3}}, "abc",
			"[unreached: MLID 0xc000: packets from a[1] miss 1 member, such as c[1]]"},
		"the same, with no list": {masks{"A": {1, 3}, "B": {2, 3}}, "", "[]"},
		"the first member is left out": {masks{"A": {1}, "B": {2, 3}}, "ab",
			"[unreached: MLID 0xc000: packets from b[1] miss 1 member, such as a[1]]"},
		"it only sends": {masks{"A": {1}, "B": {2, 3}}, "Ab", "[]"},
		"a link that is one-way": {masks{"A": {1, 3}, "B": {3}}, "",
			"[unreached: MLID 0xc000: packets from b[1] miss 1 member, such as a[1]]"},
		"no tree":               {nil, "abc", "[unreached: MLID 0xc000: packets from a[1] miss 2 members, such as c[1]]"},
		"one member needs none": {nil, "a", "[]"},
	} {
		tables := loadedMulticast(t, c.masks.text(t, subnet), subnet)
		result := must(unicast.Check(lft.WithMulticast(tables, groupOf(subnet, c.members))))(t)
		if got := fmt.Sprint(result.Multicast.Faults); got != c.want || result.OK() != (got == "[]") {
			t.Errorf("%s: got %s\n%v", name, got, result)
		}
	}
}

// copies counts how often a packet from a host gets to each end port, the slow way.
func copies(m masks, source *smp.Port) (got map[*smp.Port]int, twice, loops bool) {
	got, entered := map[*smp.Port]int{}, map[*smp.Node]int{}
	var enter func(in *smp.Port, path []*smp.Port)
	enter = func(in *smp.Port, path []*smp.Port) {
		entered[in.Node]++
		twice = twice || entered[in.Node] > 1
		for _, num := range m[in.Node.Name()] {
			switch out := in.Node.Port(num); {
			case out == in || out.Peer == nil:
			case out.Peer.Node.Type != smp.Switch:
				got[out.Peer]++
			case slices.Contains(path, out):
				loops = true
			default:
				enter(out.Peer, append(slices.Clip(path), out))
			}
		}
	}
	enter(source.Peer, nil)
	return got, twice, loops
}

func TestTreesAgreeWithFollowingEveryCopy(t *testing.T) {
	subnet := cabled("A1-B1 B2-C1 C2-D1 D2-A2 A3-C3 A4-a1 A5-e1 B3-b1 C4-c1 D3-d1")
	unicast := lft.New(subnet)
	property.Check(t, func(t *rapid.T) {
		m := masks{"A": {1, 4, 5}, "B": {1, 2, 3}, "C": {1, 2, 4}, "D": {1, 3}}
		for range rapid.IntRange(0, 4).Draw(t, "flips") {
			name := rapid.SampledFrom([]string{"A", "B", "C", "D"}).Draw(t, "switch")
			port := ibmad.PortNum(rapid.IntRange(1, 5).Draw(t, "port"))
			if at, has := slices.BinarySearch(m[name], port); has {
				m[name] = slices.Delete(m[name], at, at+1)
			} else {
				m[name] = slices.Insert(m[name], at, port)
			}
		}
		names := rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Split("abcdeABCDE", "")), 2, 5, strings.ToLower).Draw(t, "members")
		groups := groupOf(subnet, strings.Join(names, ""))
		want := map[lft.TreeFaultKind]bool{}
		for _, sender := range groups[0].Members {
			got, twice, loops := copies(m, subnet.PortByGUID(sender.Port))
			want[lft.TreeLoop], want[lft.TreeDuplicate] = want[lft.TreeLoop] || loops, want[lft.TreeDuplicate] || twice
			for _, member := range groups[0].Members {
				missed := member != sender && member.Receives() && got[subnet.PortByGUID(member.Port)] == 0
				want[lft.TreeUnreached] = want[lft.TreeUnreached] || missed
			}
		}
		want[lft.TreeDuplicate] = want[lft.TreeDuplicate] && !want[lft.TreeLoop]
		faults := must(unicast.Check(lft.WithMulticast(loadedMulticast(t, m.text(t, subnet), subnet), groups)))(t).Multicast.Faults
		for kind, wanted := range want {
			if slices.ContainsFunc(faults, func(f *lft.TreeFault) bool { return f.Kind == kind }) != wanted {
				t.Fatalf("%v: want %v, got %v", m, want, faults)
			}
		}
	})
}

// joined is a subnet under OpenSM in which every host is in the broadcast group, and
// every third in another.
func joined(t *testing.T, model *smp.Subnet, engine string, args ...string) (managed, []smp.MulticastGroup) {
	t.Helper()
	m := manage(t, model, engine, "", args...)
	client := m.Client(t)
	testutil.JoinGroups(t, m.IBSim, m.sm, m.subnet)
	return m, must(sa.ReadGroups(t.Context(), client, sa.WithSMKey(1)))(t)
}

// ibdmchk returns what ibdmchk -M prints for OpenSM's subnet and unicast tables.
func (m managed) ibdmchk(t *testing.T, mcfdbs string) string {
	t.Helper()
	cmd := exec.Command("stdbuf", "-o0", testutil.Need(t, "ibdmchk", "ibutils"), "-M",
		"-s", m.file("opensm-subnet.lst"), "-f", m.file("opensm.fdbs"), "-m", testutil.WriteFile(t, "mcfdbs", mcfdbs))
	return testutil.Run(t, cmd).Stdout // it crashes after its verdict
}

func TestMulticastAgreesWithOpenSMAndTheCTools(t *testing.T) {
	m, groups := joined(t, sim.FatTree(40, 36), "minhop")
	live := must(lft.ReadMulticast(t.Context(), m.Client(t), m.subnet))(t)
	text := multicastText(t, live)
	sameText(t, text, fileText(t, m.file("opensm.mcfdbs")))
	sameText(t, multicastText(t, loadedMulticast(t, m.RunTool(t, "dump_fts", "-M").Stdout, m.subnet)), text)

	unicast := m.tables(t)
	result := must(unicast.Check(lft.WithMulticast(live, groups)))(t)
	trees := result.Multicast.Trees
	if !result.OK() || len(trees) != 2 || trees[0].Members != 40 || trees[1].Members != 14 ||
		!trees[1].Listed || len(live.MLIDs()) != 2 {
		t.Fatalf("%+v\n%v", trees, result)
	}
	if theirs := m.ibdmchk(t, text); strings.Contains(theirs, "-E-") || !strings.Contains(theirs, "has:4 switches and:40 HCAs") {
		t.Error(theirs)
	}

	// The last leaf loses its way up, and the spine its way down there.
	leaf := node(m.subnet, "leaf-03")
	up := leaf.Port(slices.Max(live.Ports(leaf, 0xc000)))
	tables := must(dump.ReadMFTs(strings.NewReader(text)))(t)
	for _, end := range []*smp.Port{up, up.Peer} {
		e := &tables[slices.IndexFunc(tables, func(t *dump.MFT) bool { return t.Switch == end.Node.GUID })].Entries[0]
		e.Ports = slices.DeleteFunc(e.Ports, func(p ibmad.PortNum) bool { return p == end.Num })
	}
	var broken strings.Builder
	must(0, dump.WriteMFTs(&broken, tables))(t)
	faults := must(unicast.Check(lft.WithMulticast(loadedMulticast(t, broken.String(), m.subnet), nil)))(t).Multicast.Faults
	if theirs := m.ibdmchk(t, broken.String()); len(faults) != 1 || faults[0].Kind != lft.TreeUnreached ||
		!strings.Contains(theirs, "-E-") {
		t.Error(faults, theirs)
	}
}

func TestCreditLoopsThatNeedMulticast(t *testing.T) {
	model := sim.Torus([]int{6}, 1)
	roots := testutil.WriteFile(t, "roots", node(model, "switch-0").GUID.String()+"\n")
	m, _ := joined(t, model, "updn", "-a", roots)
	unicast := m.tables(t)
	// Each tree is the ring without one cable. Unicast never turns at switch-3.
	for cut := range 6 {
		ring := masks{}
		for i := range 6 {
			ring[fmt.Sprint("switch-", i)] = slices.DeleteFunc([]ibmad.PortNum{1, 2, 3}, func(p ibmad.PortNum) bool {
				return p == 1 && i == cut || p == 2 && i == (cut+1)%6
			})
		}
		text := ring.text(t, m.subnet)
		result := must(unicast.Check(lft.WithMulticast(loadedMulticast(t, text, m.subnet), nil)))(t)
		theirs, want := m.ibdmchk(t, text), cut != 2 && cut != 3
		if len(result.CreditLoops) > 0 || (len(result.Multicast.CreditLoops) > 0) != want || result.OK() == want ||
			strings.Contains(theirs, "credit loops in routing") != want || strings.Contains(theirs, "no credit loops found") == want {
			t.Errorf("without the cable after switch-%d:\n%v\n%s", cut, result, theirs)
		}

		// On a VL of its own, a tree closes no loop.
		ownVL := lft.WithLanes(func(*smp.Port, ibmad.LID) (ibmad.SL, error) { return 0, nil },
			func(_, _ *smp.Port) (smp.SL2VLTable, bool) { return smp.SL2VLTable{VLs: [16]ibmad.VL{0, 1}}, true })
		for sl := range ibmad.SL(2) {
			groups := []smp.MulticastGroup{{MLID: 0xc000, SL: sl}}
			result := must(unicast.Check(ownVL, lft.WithMulticast(loadedMulticast(t, text, m.subnet), groups)))(t)
			if result.OK() == (want && sl == 0) {
				t.Errorf("on SL %d:\n%v", sl, result)
			}
		}
		if _, err := unicast.Check(ownVL, lft.WithMulticast(loadedMulticast(t, text, m.subnet), nil)); !smp.IsPartial(err) {
			t.Error("an SL was guessed:", err)
		}
	}
}

func TestALoopOfUnicastAloneIsNotBlamedOnMulticast(t *testing.T) {
	subnet := sim.Torus([]int{5}, 1)
	tables := loadedMulticast(t, masks{"switch-0": {1, 3}, "switch-1": {1, 2}, "switch-2": {2, 3}}.text(t, subnet), subnet)
	result := must(must(lft.Route(subnet, lft.WithDOR()))(t).Check(lft.WithMulticast(tables, nil)))(t)
	if len(result.CreditLoops) == 0 || !result.Multicast.OK() {
		t.Error(result)
	}
}

func TestAPlanHeedsTheMulticastTablesThatItIsGiven(t *testing.T) {
	onSubnet(t, sim.Torus([]int{6}, 1), func(b *bench) {
		// Unicast never turns at switch-3, and this tree does.
		tree := masks{"switch-2": {1, 3}, "switch-3": {1, 2}, "switch-4": {2, 3}}
		roots := guidsOf(b.subnet, "switch-0")
		wanted := must(lft.Route(b.subnet, lft.WithHops(must(lft.UpDownHops(b.subnet, roots))(b))))(b)
		wantKinds(b.T, b.plan(wanted))
		multicast := lft.WithMulticast(loadedMulticast(b, tree.text(b, b.subnet), b.subnet), nil)
		wantKinds(b.T, must(lft.NewPlan(b.read(), wanted, multicast))(b), lft.HazardCreditLoop)
	})
}

func TestMulticastWithADeadSwitch(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		for name, mask := range map[string]uint16{"leaf-01": 1<<1 | 1<<8, "spine-02": 1<<1 | 1<<2, "leaf-02": 1<<1 | 1<<8} {
			must(smp.Set(b.Context(), b.client, b.address(name), smp.MFTModifier(0, 0), smp.MFTBlock{PortMasks: [32]uint16{mask}}))(b)
			info := must(smp.Get[smp.SwitchInfo](b.Context(), b.client, b.address(name), 0))(b)
			info.MulticastFDBTop = 0xc000
			must(smp.Set(b.Context(), b.client, b.address(name), 0, info))(b)
		}
		unicast := b.read()
		b.fabric.Kill(node(b.subnet, "spine-02"))
		tables, err := lft.ReadMulticast(b.Context(), b.client, b.subnet)
		if !smp.IsPartial(err) || !slices.Equal(tables.Ports(node(b.subnet, "leaf-02"), 0xc000), []ibmad.PortNum{1, 8}) {
			b.Fatal(err)
		}
		if result, err := unicast.Check(lft.WithMulticast(tables, nil)); !strings.Contains(fmt.Sprint(err), "spine-02") ||
			len(result.Multicast.Faults) > 0 {
			b.Error(result, err)
		}
	})
}

func TestGroupsLimitWhatIsReadOfASwitchWithNoTop(t *testing.T) {
	onBench(t, nil, func(b *bench) {
		ctx, leaf := b.Context(), b.address("leaf-01")
		for block := range uint16(3) {
			must(smp.Set(ctx, b.client, leaf, smp.MFTModifier(block, 0), smp.MFTBlock{PortMasks: [32]uint16{31: 1 << 1}}))(b)
		}
		for _, c := range []struct {
			top    ibmad.LID
			groups []smp.MulticastGroup
			want   string
		}{
			{0, nil, "[0xc01f 0xc03f 0xc05f]"},
			{0, []smp.MulticastGroup{{MLID: 0xc020}, {MLID: 0xc000}}, "[0xc01f 0xc03f]"},
			{0, []smp.MulticastGroup{{}}, "[0xc01f]"},
			{0, []smp.MulticastGroup{{MLID: 0xfffe}}, "[0xc01f 0xc03f 0xc05f]"},
			{0xc05f, []smp.MulticastGroup{{MLID: 0xc000}}, "[0xc01f 0xc03f 0xc05f]"},
			{0xc05e, nil, "[0xc01f 0xc03f]"},
		} {
			info := must(smp.Get[smp.SwitchInfo](ctx, b.client, leaf, 0))(b)
			info.MulticastFDBTop = c.top
			must(smp.Set(ctx, b.client, leaf, 0, info))(b)
			if got := fmt.Sprint(must(lft.ReadMulticast(ctx, b.client, b.subnet, c.groups...))(b).MLIDs()); got != c.want {
				b.Errorf("top %v, groups %v: %s", c.top, c.groups, got)
			}
		}
	})
}

func TestMulticastRefusals(t *testing.T) {
	subnet := sim.FatTree(8, 4)
	for text, want := range map[string]string{
		masks{"leaf-01": {5}}.text(t, subnet): "2: leaf-01 (LID 9): MLID 0xc000 goes to port 5, but the last port is 4",
		"Switch 0x1234\n0xC000 : 0x001\n":     "is the file of another one?",
	} {
		if _, _, err := lft.LoadMulticast(strings.NewReader(text), subnet); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	var zero lft.Multicast
	_, _, loadErr := lft.LoadMulticast(strings.NewReader(""), nil)
	_, readErr := lft.ReadMulticast(t.Context(), nil, nil)
	if !errors.Is(loadErr, smp.ErrNoSubnet) || !errors.Is(readErr, smp.ErrNoSubnet) ||
		multicastText(t, &zero) != "" || zero.MLIDs() != nil || zero.Ports(nil, 0) != nil {
		t.Error(loadErr, readErr)
	}
	for _, tables := range []*lft.Multicast{nil, &zero} {
		if _, err := lft.New(subnet).Check(lft.WithMulticast(tables, nil)); err == nil {
			t.Error("tables of no subnet were checked")
		}
	}
}
