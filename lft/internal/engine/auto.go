package engine

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// Auto is our own engine. It puts the switches in one order. A path may go up that
// order and then down, but never up again, so there is no credit loop on one VL. Every
// switch but the first has a neighbor above it, so everything reaches everything. Auto
// compares its result with a lower bound, and tries other orders and methods while the
// result is far above that bound.
//
// All arithmetic is on integers, which every CPU rounds alike.
type Auto struct {
	Keep graph.Tables // to stay close to
}

// method balances the paths between hosts within an order.
type method interface {
	// balance routes the destinations. Once the strain is down to enough, it moves no
	// entry of dest.old just to lower it further. enough is 0 if there is nothing to
	// keep.
	balance(net *network, dests []destination, enough strain) balanced
}

// balanced is the result of a [method].
type balanced struct {
	columns []column // by destination
	loads   []int64  // by link
	// refine does the work that is worth its time only for the routing that is finally
	// chosen. It changes the columns in place, and does not raise the strain.
	refine func()
}

// destination is one LID of a host.
type destination struct {
	port  *smp.Port
	home  int32
	old   column   // nil if there is nothing to keep
	lower []column // of the port's lower LIDs
}

// Route returns a table for each switch, and whether it routed the subnet as a tree.
func (e Auto) Route(g *graph.Graph) (tables graph.Tables, asTree bool) {
	guesses := guessLevels(g)
	fresh := findBest(newCabling(g, guesses), guesses)
	fresh.routeHosts(nil, nil)
	best, keep := fresh, graph.Tables(nil)
	if kept := fresh.keeping(e.Keep); kept != nil {
		best, keep = kept, e.Keep
	}
	if !best.hasSwitches {
		best.routeSwitches(keep)
	}
	_, asTree = best.method.(tree)
	return best.tables(), asTree
}

// routing is the result of [Auto], by destination.
type routing struct {
	*network
	method  method
	columns []column // by LID
	strains []strain // by the offset from the base LID, as far as those are routed

	hasSwitches bool // their LIDs are routed
}

func newRouting(net *network, m method) *routing {
	return &routing{network: net, method: m, columns: make([]column, int(net.g.Subnet.MaxLID())+1)}
}

// keeping returns a routing that is close to some tables, or nil if r is much better.
func (r *routing) keeping(old graph.Tables) *routing {
	if old == nil {
		return nil
	}
	enough := lists.Map(r.strains, func(s strain) strain { return s * 11 / 10 })
	// In the order that the old tables follow, the fewest entries have to move.
	for _, order := range [...][]int32{orderOf(r.g, old, r.order), r.order} {
		kept := newRouting(newNetwork(r.cabling, order), r.method)
		if kept.routeHosts(old, enough); kept.isNear(r) {
			return kept
		}
	}
	return nil
}

func (r *routing) isNear(fresh *routing) bool {
	for offset, s := range fresh.strains {
		if r.strains[offset] > s*13/10 {
			return false
		}
	}
	return true
}

// routeHosts routes those LIDs of hosts that have no column yet. Programs mostly use
// the LIDs at one offset, so each offset is balanced by itself.
func (r *routing) routeHosts(keep graph.Tables, enough []strain) {
	for offset := len(r.strains); offset < r.offsets; offset++ {
		var limit strain
		if enough != nil {
			limit = enough[offset]
		}
		r.routeOffset(offset, keep, limit)()
	}
}

func (r *routing) routeOffset(offset int, keep graph.Tables, enough strain) (refine func()) {
	var dests []destination
	var lids []int
	for _, host := range r.byName {
		if base := int(host.Base); offset < int(host.LIDs) {
			dests = append(dests, destination{
				port: host.Port, home: r.place[host.Home],
				old: r.columnOf(keep, base+offset), lower: r.columns[base : base+offset],
			})
			lids = append(lids, base+offset)
		}
	}
	result := r.method.balance(r.network, dests, enough)
	for i, lid := range lids {
		r.columns[lid] = result.columns[i]
	}
	r.strains = append(r.strains, r.strainOf(result.loads))
	return result.refine
}

// routeSwitches routes the LIDs of switches and aggregation nodes. They carry next
// to nothing, so they take short paths whatever the load.
func (r *routing) routeSwitches(keep graph.Tables) {
	r.hasSwitches = true
	hops := slices.Repeat([]int64{1}, len(r.links))
	graph.InParallel(len(r.order), func() *pathFinder { return newPathFinder(r.network) }, func(f *pathFinder, home int) {
		v := &r.g.Switches[r.order[home]]
		var shared column
		for _, e := range append([]graph.EndPort{v.Self}, v.Aggregation...) {
			for lid := int(e.Base); lid < int(e.Base)+int(e.LIDs); lid++ {
				if shared == nil || keep != nil {
					shared = make(column, len(r.order))
					f.cheapest(shared, int32(home), hops, r.columnOf(keep, lid), int64(len(r.order)))
				}
				r.columns[lid] = shared
			}
		}
	})
}

// tables turns the columns into rows, in squares whose sides are a cache line.
func (r *routing) tables() graph.Tables {
	const side = 64
	tables := make(graph.Tables, len(r.order))
	graph.Each((len(tables)+side-1)/side, func(job int) {
		first := job * side
		switches := r.order[first:min(first+side, len(tables))]
		for _, sw := range switches {
			tables[sw] = newTable(r.g, sw)
		}
		var square [side][side]uint8
		for lid := 0; lid < len(r.columns); lid += side {
			columns := r.columns[lid:min(lid+side, len(r.columns))]
			for i, c := range columns {
				if c == nil {
					graph.Fill(square[i][:], noLink)
				} else {
					copy(square[i][:], c[first:])
				}
			}
			for i, sw := range switches {
				links, row := r.links[r.first[first+i]:], tables[sw][lid:][:len(columns)]
				for k := range row {
					if entry := square[k%side][i%side]; entry != noLink {
						row[k] = links[entry].port
					}
				}
			}
		}
	})
	return tables
}

// affordable returns how often a job of some size fits into a number of steps, within
// limits. Counting steps means that small subnets get more care, and the result depends
// on no clock.
func affordable(steps, size, least, most int) int { return min(max(steps/max(size, 1), least), most) }

func highest(loads []int64) (most int64) {
	for _, load := range loads {
		most = max(most, load)
	}
	return most
}
