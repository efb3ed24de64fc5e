package dump

import (
	"bufio"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// WriteSlurmTopology writes the topology.conf of Slurm's topology/tree plug-in.
//
// Slurm wants a tree, with each host on one leaf. So a host is placed on the leaf
// that [smp.Subnet.HomeLeaves] gives it, and a switch with no host below it is left
// out. A switch that has both hosts and switches below it gets a leaf for its
// hosts, NAME-hosts, and the top switches share those leaves. If no switch has
// every host below it even so, as in a torus, one called root is added.
//
// A switch goes by its [smp.Node.ShortName] if Slurm can take that and no
// other has it, and otherwise by its GUID. Slurm takes at most 64 characters.
//
// Adapters whose host cannot be identified are left out: see
// [smp.Subnet.GroupByHost]. The file is then written all the same, and a
// [*smp.PartialError] names them.
func WriteSlurmTopology(w io.Writer, subnet *smp.Subnet) error {
	return WriteSlurmTopologyFor(w, subnet, SlurmSelection{})
}

// WriteSlurmTopologyFor is like [WriteSlurmTopology] for some hosts or devices. The
// [*smp.PartialError] also names the hosts and devices that the subnet does not have.
// If no host is left, nothing is written.
func WriteSlurmTopologyFor(w io.Writer, subnet *smp.Subnet, only SlurmSelection) error {
	if subnet == nil {
		return smp.ErrNoSubnet
	}
	placed := placeHosts(subnet, only)
	if len(placed.onLeaf) == 0 && placed.unknown != nil {
		return placed.unknown
	}
	out, tree := bufio.NewWriterSize(w, writeSize), slurmTree{taken: map[string]bool{}}
	if len(placed.otherDevices) > 0 {
		fmt.Fprintf(out, "# Left out for their devices: %s\n", smp.FormatHostList(placed.otherDevices))
	}
	shortNames := map[string]int{}
	for sw := range subnet.Switches() {
		shortNames[sw.ShortName()]++
	}
	written, levels := map[*smp.Node]*slurmSwitch{}, subnet.Levels()
	for level, switches := range levels.Switches {
		for _, sw := range switches {
			var below []*slurmSwitch
			for n := range sw.Neighbors() {
				if written[n] != nil && levels.Of(n) < level {
					below = append(below, written[n])
				}
			}
			name := sw.ShortName()
			if shortNames[name] > 1 || sw.Alias == "" && sw.HasFactoryDescription() {
				name = ""
			}
			written[sw] = tree.add(slurmName(name, sw), placed.onLeaf[sw], below)
		}
	}
	tree.joinTops()
	tree.write(out)
	if err := out.Flush(); err != nil {
		return err
	}
	return placed.err()
}

func isSlurmRune(r rune) bool {
	return r < 0x80 && digitValues[r] != notInWord || r == '-' || r == '_' || r == '.'
}

// isSlurmName reports whether Slurm reads a name as it is. It takes the digits at
// the end for a 64-bit number.
func isSlurmName(name string) bool {
	_, digits := words.CutNumber(name)
	return name != "" && len(digits) <= 18 && !strings.ContainsFunc(name, func(r rune) bool { return !isSlurmRune(r) })
}

// maxSwitchName is the most characters that Slurm takes in a SwitchName.
const maxSwitchName = 64

// slurmName makes a switch's name one that Slurm takes.
func slurmName(name string, sw *smp.Node) string {
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !isSlurmRune(r) }), "-")
	if !isSlurmName(name) || len(name) > maxSwitchName {
		return fmt.Sprintf("switch-%016x", uint64(sw.GUID))
	}
	return name
}

// withSuffix shortens a name as far as it takes to add a suffix.
func withSuffix(name, suffix string) string {
	return name[:min(len(name), maxSwitchName-len(suffix))] + suffix
}

// slurmTree has the switches, each after those below it.
type slurmTree struct {
	taken    map[string]bool
	switches []*slurmSwitch
	leaves   int
}

type slurmSwitch struct {
	name      string
	hosts     []string
	below     []*slurmSwitch
	ownLeaf   *slurmSwitch // for its hosts, if it also has switches below it
	leaves    big.Int      // a bit for each leaf below it, or for itself
	hasParent bool
}

// add enters a switch. It returns nil if there is nothing below it.
func (t *slurmTree) add(name string, hosts []string, below []*slurmSwitch) *slurmSwitch {
	sw := &slurmSwitch{name: name}
	switch {
	case len(below) > 0:
		if len(hosts) > 0 {
			sw.ownLeaf = t.add(withSuffix(name, "-hosts"), hosts, nil)
			below = append(below, sw.ownLeaf)
		}
		sw.adopt(below)
	case len(hosts) > 0:
		sw.hosts = hosts
		sw.leaves.SetBit(&sw.leaves, t.leaves, 1)
		t.leaves++
	default:
		return nil
	}
	for i := 2; t.taken[sw.name]; i++ {
		sw.name = withSuffix(name, "-"+strconv.Itoa(i))
	}
	t.taken[sw.name], t.switches = true, append(t.switches, sw)
	return sw
}

func (sw *slurmSwitch) adopt(children []*slurmSwitch) {
	for _, child := range children {
		if !slices.Contains(sw.below, child) {
			sw.leaves.Or(&sw.leaves, &child.leaves)
			sw.below, child.hasParent = append(sw.below, child), true
		}
	}
}

// joinTops makes sure that some switch has every host below it. If the top switches lack
// only the hosts that are cabled to each other, they share those hosts' leaves. Otherwise
// a switch is added above them.
func (t *slurmTree) joinTops() {
	var all, ofTops big.Int
	var tops, ownLeaves []*slurmSwitch
	for _, sw := range t.switches {
		if sw.hasParent {
			continue
		}
		all.Or(&all, &sw.leaves)
		if tops = append(tops, sw); sw.ownLeaf != nil {
			ofTops.Or(&ofTops, &sw.ownLeaf.leaves)
			ownLeaves = append(ownLeaves, sw.ownLeaf)
		}
	}
	hasAll := func(sw *slurmSwitch) bool { return sw.leaves.Cmp(&all) == 0 }
	if slices.ContainsFunc(tops, hasAll) {
		return
	}
	for _, sw := range tops {
		if sw.below != nil && new(big.Int).Or(&sw.leaves, &ofTops).Cmp(&all) == 0 {
			sw.adopt(ownLeaves)
		}
	}
	if !slices.ContainsFunc(tops, hasAll) {
		t.add("root", nil, tops)
	}
}

func (t *slurmTree) write(w io.Writer) {
	for _, sw := range t.switches {
		key, members := "Nodes", sw.hosts
		if sw.below != nil {
			key, members = "Switches", lists.Map(sw.below, func(child *slurmSwitch) string { return child.name })
			slices.SortFunc(members, words.CompareNatural)
		}
		fmt.Fprintf(w, "SwitchName=%s %s=%s\n", sw.name, key, smp.FormatHostList(members))
	}
}
