// Package shapes generates the subnets that sites build, for tests and benchmarks.
// Each comes with the truth about it: levels, roots, rails and what wear has taken.
package shapes

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Kind is a way to cable a subnet.
type Kind string

// The kinds.
const (
	TwoLevels     Kind = "two-levels"     // each leaf has one or more cables to each spine
	FatTree       Kind = "fat-tree"       // three levels; each core is on one spine of each pod
	SharedCores   Kind = "shared-cores"   // each core is on several spines of each pod
	FullCores     Kind = "full-cores"     // each core is on every spine, if it has the ports
	Islands       Kind = "islands"        // unequal pods with thin uplinks, and storage hosts on the cores
	FourLevels    Kind = "four-levels"    // fat trees under a further level
	Directors     Kind = "directors"      // leaves on directors, whose chips share a system GUID
	HalfBuilt     Kind = "half-built"     // the last pod lacks leaves, hosts, and perhaps half its spines
	OldAndNew     Kind = "old-and-new"    // two islands of unlike switches and speeds
	TwoSites      Kind = "two-sites"      // two trees, with a few cables between their spines
	DualPort      Kind = "dual-port"      // each adapter has two ports, on two leaves
	Rails         Kind = "rails"          // each host has an adapter on each leaf of its rack
	ThinRails     Kind = "thin-rails"     // each rail has its own spines, and a few cores join the rails
	Uneven        Kind = "uneven"         // leaves differ in hosts, uplinks and speed; storage is on the spines
	DragonflyPlus Kind = "dragonfly-plus" // groups of two levels, cabled spine to spine
	Torus         Kind = "torus"
	Dragonfly     Kind = "dragonfly"
	Irregular     Kind = "irregular" // switches of mean degree 6, cabled at random
)

// Trees returns the kinds that have levels. Dragonfly+ is one of them.
func Trees() []Kind {
	return []Kind{
		TwoLevels, FatTree, SharedCores, FullCores, Islands, FourLevels, Directors, HalfBuilt,
		OldAndNew, TwoSites, DualPort, Rails, ThinRails, Uneven, DragonflyPlus,
	}
}

// Kinds returns the [Trees], and then the kinds in which every switch is a leaf.
func Kinds() []Kind { return append(Trees(), Torus, Dragonfly, Irregular) }

// IsTree reports whether k is one of the [Trees].
func (k Kind) IsTree() bool { return slices.Contains(Trees(), k) }

// PortOrder says which cable goes into which port of a switch.
type PortOrder int

// The port orders.
const (
	TidyPorts     PortOrder = iota // the first ports lead down and the last ports lead up, in order
	PatternPorts                   // one random order for all the switches of a level
	ShuffledPorts                  // a random order for each switch
)

// Naming says what the names of the nodes give away.
type Naming int

// The namings. An adapter is always called "HOST DEVICE".
const (
	PlainNames    Naming = iota // leaf-001 and spine-001; the hosts are numbered leaf by leaf
	RackNames                   // a switch is named for a random place; the hosts are numbered leaf by leaf
	ShuffledNames               // the switches have their factory's name; the hosts are numbered at random
)

// Spec says what to generate. The same Spec always gives the same subnet.
type Spec struct {
	Kind Kind
	Seed uint64 // picks the proportions, the wear, the GUIDs, and the order of ports and names
	// Hosts is about how many adapter ports are cabled. Each kind
	// has a smallest size, under 50. All reach 8,192, and FatTree and SharedCores 41,000.
	Hosts int
	// Radix, if not 0, makes a tree non-blocking, with Radix/2 hosts on a leaf and
	// Radix/2 leaves in a pod.
	Radix int
	// Wear is the share of the adapters' cables, and of the cables between switches,
	// that is lost. Wear never takes a switch's last cable up or down, or splits the subnet.
	Wear float64
	// Rails is the number of adapters in a compute host of a tree. If it is 0, the
	// kinds Rails and ThinRails get 2, 4 or 8, and the others 1. DualPort ignores it.
	Rails int
	// Storage puts a few storage hosts on switches above the leaves of a tree.
	// Islands and Uneven always have those.
	Storage     bool
	Aggregation bool // gives each switch an aggregation node
	Ports       PortOrder
	Names       Naming
}

// Draw returns a Spec of one of the kinds, with from least to most hosts. Consecutive
// seeds take the kinds in turn. Two in three of the subnets are worn, by 1 to 5%.
func Draw(seed uint64, kinds []Kind, least, most int) Spec {
	r := rand.New(rand.NewPCG(seed, 1))
	return Spec{
		Kind: kinds[seed%uint64(len(kinds))], Seed: seed, Hosts: least + r.IntN(most-least+1),
		Wear:    []float64{0, 0, 0.01, 0.01, 0.02, 0.05}[r.IntN(6)],
		Storage: r.IntN(4) == 0, Aggregation: r.IntN(3) == 0,
		Ports: PortOrder(r.IntN(3)), Names: Naming(r.IntN(3)),
	}
}

// String returns a name for a subtest.
func (s Spec) String() string {
	return fmt.Sprintf("%s,seed=%d,hosts=%d,wear=%v", s.Kind, s.Seed, s.Hosts, s.Wear)
}

// Fabric is a generated subnet and the truth about it. The maps are by node GUID,
// so they also hold for the subnet as it is discovered on a simulator.
type Fabric struct {
	Spec
	// Subnet has LIDs. Its Origin is an adapter on a leaf, and runs the subnet manager.
	Subnet *smp.Subnet
	// Whole is the subnet before the wear. It is Subnet itself if nothing was lost.
	Whole *smp.Subnet

	Level map[ibmad.GUID]int // of each switch; 0 for a leaf
	Roots []ibmad.GUID       // the switches of the top level, for OpenSM's ftree; nil if there are no levels
	Rail  map[ibmad.GUID]int // of each compute adapter, from 0; storage adapters have none

	// The cables that the wear took. Their ports are those of Whole.
	LostLinks    []smp.Cable // between switches
	LostAdapters []smp.Cable // A is the adapter's port
}

// New generates a subnet. It panics on a Spec that no subnet can meet.
func New(spec Spec) *Fabric {
	p := newPlan(spec)
	build, known := builders[spec.Kind]
	require(known, "there is no kind %q", spec.Kind)
	build(p)
	if spec.Storage && spec.Kind.IsTree() {
		p.addStorage(p.level(1 + p.IntN(p.top())))
	}
	f := p.fabric()
	f.wear(p.Rand)
	return f
}

var builders = map[Kind]func(*plan){
	TwoLevels: (*plan).twoLevels, FatTree: (*plan).fatTree, SharedCores: (*plan).sharedCores,
	FullCores: (*plan).fullCores, Islands: (*plan).islands, FourLevels: (*plan).fourLevels,
	Directors: (*plan).directors, HalfBuilt: (*plan).halfBuilt, OldAndNew: (*plan).oldAndNew,
	TwoSites: (*plan).twoSites, DualPort: (*plan).dualPort, Rails: (*plan).railTree,
	ThinRails: (*plan).thinRails, Uneven: (*plan).uneven, DragonflyPlus: (*plan).dragonflyPlus,
	Torus: (*plan).torus, Dragonfly: (*plan).dragonfly, Irregular: (*plan).irregular,
}

func require(ok bool, format string, args ...any) {
	if !ok {
		panic("shapes: " + fmt.Sprintf(format, args...)) //nolint:forbidigo // a test must not go on after its own mistake
	}
}
