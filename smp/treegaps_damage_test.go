package smp_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func warns(gaps smp.TreeGaps) bool {
	return slices.ContainsFunc(gaps.Links, func(gap smp.LinkGap) bool { return gap.Likely }) ||
		slices.ContainsFunc(gaps.Switches, func(gap smp.SwitchGap) bool { return gap.Likely }) ||
		slices.ContainsFunc(gaps.CutOff, func(part smp.CutOff) bool { return part.Likely })
}

// twoLevels draws six leaves with eight hosts each, and two cables to each of four spines.
func twoLevels() (d *drawing, leaves, spines []*smp.Node) {
	d = new(drawing)
	spines = d.switches(4, 0)
	var uplinks []*smp.Node
	for _, i := range []int{0, 0, 1, 1, 2, 2, 3, 3} {
		uplinks = append(uplinks, spines[i])
	}
	return d, d.switches(6, 8, uplinks...), spines
}

func TestMoreDamageStillWarns(t *testing.T) {
	t.Parallel()
	d, _, _ := twoLevels()
	for name, whole := range map[string]*smp.Subnet{
		"spare ports": smp.NewSubnet(d.nodes), "four leaves": sim.FatTree(16, 8),
		"eight leaves": sim.FatTree(32, 8), "three levels": sim.FatTree(54, 6),
	} {
		var cables []*smp.Port
		for sw := range whole.Switches() {
			for p := range sw.Ports() {
				if p.Peer != nil && p.Peer.Node.Type == smp.Switch && p.Peer.Node.GUID > sw.GUID {
					cables = append(cables, p)
				}
			}
		}
		for seed := range uint64(12) {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(cables), func(i, j int) { cables[i], cables[j] = cables[j], cables[i] })
			for lost := 1; lost <= len(cables)/2; lost++ {
				less, err := whole.Without(cables[:lost]...)
				if err != nil {
					t.Fatal(err)
				}
				if gaps := less.TreeGaps(nil); !warns(gaps) {
					t.Errorf("%s, without %v: %s", name, cables[:lost], gapTexts(gaps))
				}
			}
		}
	}
}

func TestTreeGapsThatMostLeavesShare(t *testing.T) {
	for name, ports := range map[string][]ibmad.PortNum{ // the port that each leaf loses
		"four of six": {13, 13, 13, 13}, "all six": {13, 13, 13, 13, 13, 13}, "one each": {9, 11, 13, 15, 9, 11},
		"the last port of five": {16, 16, 16, 16, 16},
	} {
		d, leaves, _ := twoLevels()
		var far []*smp.Port
		for i, num := range ports {
			far = append(far, leaves[i].Port(num).Peer)
		}
		less, err := smp.NewSubnet(d.nodes).Without(far...)
		if err != nil {
			t.Fatal(err)
		}
		gaps := less.TreeGaps(nil)
		var got []*smp.Port
		for _, gap := range gaps.Links {
			if gap.Likely && gap.Usual == 8 {
				got = append(got, gap.ToPorts...)
			}
		}
		isSame := func(a, b *smp.Port) bool { return a.Node.GUID == b.Node.GUID && a.Num == b.Num }
		if !slices.EqualFunc(got, far, isSame) || len(gaps.Switches) > 0 {
			t.Errorf("%s: %s", name, gapTexts(gaps))
		}
	}
}

func TestASpineThatRunsIsNotMissing(t *testing.T) {
	whole := sim.FatTree(128, 8)
	for _, gone := range []string{
		"spine-05[5] spine-05[6] spine-05[7] spine-05[8]", "spine-06[1] spine-06[2] spine-06[3] spine-06[4]",
	} {
		cut := portsCalled(t, whole, strings.Fields(gone)...)
		less, err := whole.Without(cut...)
		if err != nil {
			t.Fatal(err)
		}
		wentDown := func(p *smp.Port) bool { return whole.NodeByGUID(p.Node.GUID).Port(p.Num).Peer != nil }
		for _, gaps := range []smp.TreeGaps{less.TreeGaps(nil), less.TreeGaps(wentDown)} {
			if len(gaps.Switches) > 0 || !slices.EqualFunc(gaps.Links, cut, func(gap smp.LinkGap, p *smp.Port) bool {
				return gap.Likely && gap.From.GUID == p.Node.GUID && len(gap.ToPorts) == 1 &&
					gap.ToPorts[0].String() == p.Peer.String()
			}) {
				t.Errorf("without %s: %s", gone, gapTexts(gaps))
			}
		}
	}
}

func TestALeafOfItsOwnKindGetsANoteAtMost(t *testing.T) {
	for name, c := range map[string]struct {
		hosts   int
		uplinks []int // to each spine
		want    int   // cables in notes
	}{
		"six hosts on three spines": {6, []int{2, 2, 2, 0}, 2},
		"six hosts on six uplinks":  {6, []int{2, 2, 1, 1}, 2},
		"twice the uplinks":         {8, []int{4, 4, 4, 4}, 0},
		"twice, but two are lost":   {8, []int{2, 4, 4, 4}, 2},
	} {
		d, _, spines := twoLevels()
		var targets []*smp.Node
		for i, cables := range c.uplinks {
			targets = append(targets, slices.Repeat(spines[i:i+1], cables)...)
		}
		d.switches(1, c.hosts, targets...)
		gaps, got := smp.NewSubnet(d.nodes).TreeGaps(nil), 0
		for _, gap := range gaps.Links {
			got += gap.Cables
		}
		if warns(gaps) || got != c.want {
			t.Errorf("%s: %s", name, gapTexts(gaps))
		}
	}
}

func TestTreeGapsInsideADirector(t *testing.T) {
	for gone, want := range map[string]string{
		"":          "",
		"a-fabric2": "1 of 3 on level 2 [a-fabric2] at a-line1[2]",
		"a-line1[1] a-line1[2] a-line1[3]": "a-line1-a-fabric1 x1 [a-fabric1[1]]; a-line1-a-fabric2 x1 [a-fabric2[1]]; " +
			"a-line1-a-fabric3 x1 [a-fabric3[1]]",
	} {
		d := new(drawing)
		var lines []*smp.Node
		for _, director := range []string{"a", "b"} {
			fabric := d.switches(3, 0)
			line := d.switches(4, 0, fabric...)
			for kind, chips := range map[string][]*smp.Node{"fabric": fabric, "line": line} {
				for i, chip := range chips {
					chip.Description, chip.SystemGUID = smp.Description(fmt.Sprint(director, "-", kind, i+1)), fabric[0].GUID
				}
			}
			lines = append(lines, line...)
		}
		d.switches(6, 8, lines...)
		whole := smp.NewSubnet(d.nodes)
		less, err := whole.Without(portsCalled(t, whole, strings.Fields(gone)...)...)
		if err != nil {
			t.Fatal(err)
		}
		if got := gapTexts(less.TreeGaps(nil)); got != want {
			t.Errorf("without %s:\n got %s\nwant %s", gone, got, want)
		}
	}
}
