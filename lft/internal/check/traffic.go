package check

import (
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// Round is what happens while each host sends one flow.
type Round struct {
	Busiest   int32   // the port with the most flows, or -1 if none leaves its switch
	Flows     int32   // on that port; 1 at least
	Bandwidth float64 // the sum over the flows of 1 over the flows on their busiest link
	Lost      int     // flows that do not arrive
}

// Traffic plays some rounds, in each of which every host sends to the base LID of
// another. partners sets to[i] to the one that host i sends to.
func Traffic(g *graph.Graph, tables graph.Tables, hosts []graph.EndPort, rounds int, partners func(round int, to []int32)) []Round {
	first := make([]int32, len(g.Switches)+1)
	for sw, v := range g.Switches {
		first[sw+1] = v.First + v.Ports
	}
	results := make([]Round, rounds)
	graph.InParallel(rounds, func() *player {
		return &player{g: g, tables: tables, hosts: hosts, first: first, to: make([]int32, len(hosts)), flows: make([]int32, len(g.Peer))}
	}, func(p *player, round int) {
		partners(round, p.to)
		results[round] = p.play()
	})
	return results
}

type player struct {
	g      *graph.Graph
	tables graph.Tables
	hosts  []graph.EndPort
	first  []int32 // by switch, and one more: its port 0

	to    []int32 // by host
	flows []int32 // by port
	paths []int32 // the ports of each flow that arrives, and then endOfPath
}

const endOfPath = -1

func (p *player) play() Round {
	r := Round{Busiest: -1}
	clear(p.flows)
	p.paths = p.paths[:0]
	for i := range p.hosts {
		if !p.follow(&p.hosts[i], &p.hosts[p.to[i]]) {
			r.Lost++
		}
	}
	for _, port := range p.paths {
		if port != endOfPath {
			p.flows[port]++
		}
	}
	most := int32(1)
	for _, port := range p.paths {
		if port == endOfPath {
			r.Bandwidth, most = r.Bandwidth+1/float64(most), 1
		} else {
			most = max(most, p.flows[port])
		}
	}
	if r.Flows = 1; len(p.flows) > 0 && slices.Max(p.flows) > 0 {
		r.Flows = slices.Max(p.flows)
		r.Busiest = int32(slices.Index(p.flows, r.Flows))
	}
	return r
}

// follow adds a flow to the paths, if it arrives.
func (p *player) follow(source, dest *graph.EndPort) bool {
	start, arrives := len(p.paths), source.Port.Peer == dest.Port
	for sw := source.Home; sw != graph.NoSwitch && len(p.paths)-start < len(p.first); {
		out := p.tables.Port(sw, dest.Base)
		port := p.first[sw] + int32(out)
		if port >= p.first[sw+1] {
			break
		}
		next := p.g.Peer[port]
		if next == graph.NoSwitch {
			arrives = p.g.Delivers(sw, out, dest)
			break
		}
		p.paths, sw = append(p.paths, port), next
	}
	if !arrives {
		p.paths = p.paths[:start]
		return false
	}
	p.paths = append(p.paths, endOfPath)
	return true
}
