package check

import (
	"slices"

	"github.com/ibkit/ibkit/lft/internal/graph"
)

// Round is what happens while each host sends one flow.
type Round struct {
	Busiest   int32   // the port with the most flows, or -1 if none leaves its switch
	Flows     int32   // on that port; 1 at least
	Bandwidth float64 // the sum of the flows' shares of their busiest links
	Lost      int     // flows that do not arrive
}

// Traffic plays some rounds, in each of which every host sends to the base LID of
// another on its rail. partners sets to[i] to the one that host i of a rail sends to.
func Traffic(
	g *graph.Graph, tables graph.Tables, rails [][]graph.EndPort, rounds int, partners func(round int, to []int32),
) []Round {
	hosts := len(slices.Concat(rails...))
	first := make([]int32, len(g.Switches)+1)
	for sw, v := range g.Switches {
		first[sw+1] = v.First + v.Ports
	}
	results := make([]Round, rounds)
	graph.InParallel((rounds+together-1)/together, func() *player {
		p := &player{g: g, tables: tables, first: first, flows: make([]int32, len(g.Peer)+1)}
		for i := range min(together, rounds) {
			const usualLength = 5 // across a tree of three levels
			p.games[i] = game{to: make([]int32, hosts), paths: make([]int32, 0, usualLength*hosts)}
		}
		return p
	}, func(p *player, job int) {
		start := job * together
		games := p.games[:min(together, rounds-start)]
		for i := range games {
			games[i].paths, games[i].lost = games[i].paths[:0], 0
		}
		for _, rail := range rails {
			for i := range games {
				partners(start+i, games[i].to[:len(rail)])
			}
			p.followAll(games, rail)
		}
		for i := range games {
			results[start+i] = p.score(&games[i])
		}
	})
	return results
}

// together is how many rounds are followed side by side. Shifts that are near each other
// read much the same entries, and those of a whole round do not stay in the CPU's cache.
const together = 16

type player struct {
	g      *graph.Graph
	tables graph.Tables
	first  []int32 // by switch, and one more: its port 0

	games [together]game
	flows []int32 // by port
}

// game is one round.
type game struct {
	to    []int32 // by host of the rail at hand
	paths []int32 // the ports of each flow that arrives, and then endOfPath
	lost  int
}

// endOfPath is a port 0, which no link leaves by.
const endOfPath = 0

func (p *player) followAll(games []game, rail []graph.EndPort) {
	for host := range rail {
		for i := range games {
			if g := &games[i]; !p.follow(g, &rail[host], &rail[g.to[host]]) {
				g.lost++
			}
		}
	}
}

func (p *player) score(g *game) Round {
	r := Round{Busiest: -1, Flows: 1, Lost: g.lost}
	flows := p.flows
	clear(flows)
	for _, port := range g.paths {
		flows[port]++
	}
	flows[endOfPath] = 0
	most := int32(1)
	for _, port := range g.paths {
		most = max(most, flows[port])
		if port == endOfPath {
			r.Bandwidth, most = r.Bandwidth+1/float64(most), 1
		} else if flows[port] > r.Flows || r.Busiest < 0 {
			r.Busiest, r.Flows = port, flows[port]
		}
	}
	return r
}

// follow adds a flow to the paths, if it arrives.
func (p *player) follow(g *game, source, dest *graph.EndPort) bool {
	if source.Home == graph.NoSwitch {
		if source.Port.Peer == dest.Port {
			g.paths = append(g.paths, endOfPath)
		}
		return source.Port.Peer == dest.Port
	}
	paths, first, peer, sw := g.paths, p.first, p.g.Peer, source.Home
	for range first { // a longer path is a loop
		out := p.tables.Port(sw, dest.Base)
		port := first[sw] + int32(out)
		if port >= first[sw+1] {
			return false
		}
		if peer[port] == graph.NoSwitch {
			if !p.g.Delivers(sw, out, dest) {
				return false
			}
			paths = append(paths, endOfPath)
			g.paths = paths
			return true
		}
		paths, sw = append(paths, port), peer[port]
	}
	return false
}
