package engine

import (
	"sync"

	"github.com/ibkit/ibkit/internal/lists"
	"github.com/ibkit/ibkit/lft/internal/graph"
)

// The strains above which further tries are worth their time.
const (
	wantsWiderHead    strain = 1020
	wantsOtherOrders  strain = 1100
	wantsGeneral      strain = 1150
	needsGeneral      strain = 2000 // even on a large subnet, where that takes ten times as long
	strainToBandwidth        = 5    // 5% off the busiest link is worth 1% of bandwidth under random traffic
)

// searcher keeps the best of the routings that it has tried.
type searcher struct {
	*cabling
	orders int // how many more it may try as a tree

	best      *routing
	refine    func() // the best; the general method has nothing to refine
	bandwidth int64  // of the best, or 0 until that has a rival
}

// findBest returns the best routing of the hosts' base LIDs that it finds.
func findBest(c *cabling, guesses []levels) *routing {
	const fewest = 4
	s := &searcher{cabling: c, orders: affordable(60e6, len(c.byName)*len(c.far), fewest, 8)}
	small := s.orders > fewest
	s.tryTrees(guesses)
	if s.best != nil && s.isAbove(wantsOtherOrders) {
		s.try(s.best.network, tree{levels: s.best.method.(tree).levels, detours: true})
	}
	if s.best != nil {
		s.refine() // now, or the general method would have the easier rival
		s.bandwidth = 0
		if small && s.isAbove(wantsGeneral) {
			s.try(s.best.network, general{})
		}
	}
	if s.isAbove(needsGeneral) || small && s.isAbove(wantsGeneral) {
		s.try(newNetwork(c, generalOrder(c)), general{})
	}
	return s.best
}

func (s *searcher) isAbove(limit strain) bool {
	if s.isLarge() {
		limit = max(limit, goodIfLarge)
	}
	return s.best == nil || s.best.strains[0] > limit
}

// tryTrees tries each guess at the levels, and then other heads.
func (s *searcher) tryTrees(guesses []levels) {
	for _, ls := range guesses {
		if (s.isAbove(needsGeneral) || s.orders > 0 && s.isAbove(wantsOtherOrders)) && ls.suitTree(s.g) {
			s.tryLevels(ls)
		}
	}
	if !s.isAbove(wantsOtherOrders) || !guesses[0].suitTree(s.g) {
		return
	}
	ls := s.best.method.(tree).levels
	heads := ls.heads(s.g)
	for head := range ls.otherHeads(heads) {
		if s.orders <= 0 || !s.isAbove(wantsOtherOrders) {
			return
		}
		s.tryOrder(ls, []int32{head}, heads)
	}
}

// tryLevels tries the likeliest head, and widens it for as long as that helps.
func (s *searcher) tryLevels(ls levels) {
	heads := ls.heads(s.g)
	last := s.tryOrder(ls, nil, heads)
	for leaves := 2; s.isAbove(wantsWiderHead); leaves *= 2 {
		head := ls.wideHead(s.g, heads, leaves)
		if head == nil {
			return
		}
		now := s.tryOrder(ls, head, heads)
		if now > last-last/50 {
			return
		}
		last = now
	}
}

func (s *searcher) tryOrder(ls levels, head, heads []int32) strain {
	s.orders--
	return s.try(newNetwork(s.cabling, ls.order(s.g, head, heads)), tree{levels: ls})
}

// try routes the base LIDs, and keeps the result if it is the best so far.
func (s *searcher) try(net *network, m method) strain {
	r := newRouting(net, m)
	if s.best == nil {
		// The first try is mostly the last, and to balance it takes only one CPU.
		var switches sync.WaitGroup
		switches.Go(func() { r.routeSwitches(nil) })
		s.best, s.refine = r, r.routeOffset(0, nil, 0)
		switches.Wait()
		return r.strains[0]
	}
	refine := r.routeOffset(0, nil, 0)
	if s.bandwidth == 0 {
		s.bandwidth = s.best.baseBandwidth()
	}
	bandwidth, before := r.baseBandwidth(), int64(s.best.strains[0])
	if (before-int64(r.strains[0]))*s.bandwidth > strainToBandwidth*(s.bandwidth-bandwidth)*before {
		s.best, s.refine, s.bandwidth = r, refine, bandwidth
	}
	return r.strains[0]
}

func (r *routing) baseBandwidth() int64 {
	homes := lists.Map(r.byName, func(e graph.EndPort) int32 { return r.place[e.Home] })
	return r.randomBandwidth(homes, lists.Map(r.byName, func(e graph.EndPort) column { return r.columns[e.Base] }))
}
