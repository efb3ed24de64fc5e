package engine

import (
	"slices"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// Auto is our own engine. It puts the switches in one order, and lets a path go
// up that order and then down, but never up again: so there is no credit loop on
// one VL. Every switch but the first has a neighbor above it: so everything
// reaches everything. The shape of the subnet decides on the order, and on how
// the paths between hosts are balanced within it.
//
// All arithmetic is on integers, which every CPU rounds alike.
type Auto struct {
	Shape Shape
	Keep  graph.Tables // to stay close to
}

// Shape is the part of [Auto] that suits one kind of subnet: [Tree] or [General].
type Shape interface {
	// order returns the switches, from the top down.
	order(g *graph.Graph) []int32
	// balance returns a column for each destination, and the highest load. It
	// does not move an entry of dest.old just to get a load below enough.
	balance(net *network, dests []destination, enough int64) (columns []column, busiest int64)
}

// destination is one LID of a host.
type destination struct {
	home  int32
	old   column   // nil if there is nothing to keep
	lower []column // of the port's lower LIDs
}

// Route implements [Engine].
func (e Auto) Route(g *graph.Graph) graph.Tables {
	order := e.Shape.order(g)
	fresh := e.route(newNetwork(g, order), nil, nil)
	if e.Keep == nil {
		return fresh.tables()
	}
	// Kept tables may be a little worse than fresh ones, but not much.
	enough := lists.Map(fresh.busiest, func(load int64) int64 { return load * 11 / 10 })
	// In the order that the old tables follow, the fewest entries have to move.
	for _, order := range [...][]int32{orderOf(g, e.Keep, order), order} {
		if kept := e.route(newNetwork(g, order), e.Keep, enough); kept.isNear(fresh) {
			return kept.tables()
		}
	}
	return fresh.tables()
}

func (r routing) isNear(fresh routing) bool {
	for i, load := range fresh.busiest {
		if r.busiest[i] > load*13/10 {
			return false
		}
	}
	return true
}

// routing is the result of [Auto], by destination.
type routing struct {
	*network
	columns []column // by LID
	busiest []int64  // by the offset from the base LID
}

func (e Auto) route(net *network, keep graph.Tables, enough []int64) routing {
	r := routing{network: net, columns: make([]column, int(net.g.Subnet.MaxLID())+1)}
	r.routeSwitches(keep)
	hosts := slices.DeleteFunc(graph.ByName(net.g.Hosts), func(e graph.EndPort) bool { return e.Home == graph.NoSwitch })
	// Programs mostly use the LIDs at one offset, so each offset is balanced by itself.
	for offset := 0; len(hosts) > 0; offset++ {
		dests := make([]destination, len(hosts))
		for i, host := range hosts {
			base := int(host.Base)
			dests[i] = destination{net.place[host.Home], net.columnOf(keep, base+offset), r.columns[base : base+offset]}
		}
		var limit int64
		if enough != nil {
			limit = enough[offset]
		}
		columns, busiest := e.Shape.balance(net, dests, limit)
		for i, host := range hosts {
			r.columns[int(host.Base)+offset] = columns[i]
		}
		r.busiest = append(r.busiest, busiest)
		hosts = slices.DeleteFunc(hosts, func(e graph.EndPort) bool { return int(e.LIDs) == offset+1 })
	}
	return r
}

// routeSwitches routes the LIDs of switches and aggregation nodes. They carry next
// to nothing, so they take short paths whatever the load.
func (r routing) routeSwitches(keep graph.Tables) {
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
func (r routing) tables() graph.Tables {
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
// limits. So small subnets get more care, and the result depends on no clock.
func affordable(steps, size, least, most int) int { return min(max(steps/max(size, 1), least), most) }

func highest(loads []int64) (most int64) {
	for _, load := range loads {
		most = max(most, load)
	}
	return most
}
