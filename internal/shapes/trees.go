package shapes

import (
	"slices"
)

// mostCables is the most cables that a switch has in one direction, so that it stays within 254 ports.
const mostCables = 120

// podSize has the proportions of a pod, which is some leaves and their spines.
type podSize struct {
	hosts          int // on each leaf
	leaves, spines int
	parallel       int // cables from a leaf to one spine
}

type pod struct{ leaves, spines []*chip }

// podSize picks the pods of a tree that has so many levels and hosts, and returns how many it needs.
func (p *plan) podSize(levels, hosts int) (size podSize, pods int) {
	size = podSize{hosts: p.Radix / 2, leaves: p.Radix / 2, spines: p.Radix / 2, parallel: 1}
	if p.Radix == 0 {
		size.hosts = min(roundUp(p.about(hosts/2, levels, 4), 2), 48)
		size.leaves = min(p.about(hosts/size.hosts/2, levels-1, 2), mostCables/2)
		size.spines = size.hosts
		if size.spines >= 6 && p.IntN(3) == 0 { // a blocking tree
			size.spines /= 2
		}
		if size.spines >= 4 && size.spines%2 == 0 && p.IntN(3) == 0 {
			size.spines, size.parallel = size.spines/2, 2
		}
	}
	if levels == 2 {
		size.hosts = max(size.hosts, min(hosts*size.parallel/mostCables+1, mostCables))
		size.leaves = divide(hosts, size.hosts, 3)
	}
	size.leaves = roundUp(size.leaves, p.Rails)
	return size, divide(hosts, size.hosts*size.leaves, 2)
}

// addEmptyPod adds a pod's switches, and addPod its hosts too.
func (p *plan) addEmptyPod(size podSize) pod {
	added := pod{p.add(0, size.leaves), p.add(1, size.spines)}
	p.join(added.leaves, added.spines, size.parallel)
	return added
}

func (p *plan) addPod(size podSize) pod {
	added := p.addEmptyPod(size)
	p.populate(added.leaves, size.hosts)
	return added
}

// addPods returns the spines of each pod.
func (p *plan) addPods(size podSize, count int) (spines [][]*chip) {
	for range count {
		spines = append(spines, p.addPod(size).spines)
	}
	return spines
}

// addCores puts a level above groups of switches. It divides each group into sets of
// shared switches. The nth set of every group is cabled to the nth set of cores.
func (p *plan) addCores(groups [][]*chip, shared, uplinks int) (cores []*chip) {
	parallel := 1
	if uplinks >= 4 && uplinks%2 == 0 && 2*shared*len(groups) <= uplinks { // else the cores would be half empty
		parallel = 2
	}
	for first := 0; first < len(groups[0]); first += shared {
		lot := p.add(groups[0][0].level+1, uplinks/parallel)
		for _, group := range groups {
			p.join(group[min(first, len(group)):min(first+shared, len(group))], lot, parallel)
		}
		cores = append(cores, lot...)
	}
	return cores
}

// uplinks picks how many cables lead up from a spine.
func (p *plan) uplinks(size podSize) int {
	if down := size.leaves * size.parallel; down < 4 || p.Radix != 0 || p.IntN(3) > 0 {
		return down
	}
	return size.leaves * size.parallel / 2
}

// sharing returns the greatest number of a pod's spines, up to most, that divides them and fits on one core.
func sharing(size podSize, pods, most int) int {
	shared := max(1, min(most, size.spines, 2*mostCables/pods))
	for size.spines%shared != 0 {
		shared--
	}
	return shared
}

func (p *plan) twoLevels() {
	size, _ := p.podSize(2, p.Hosts)
	p.addPod(size)
}

func (p *plan) threeLevels(mostShared int) {
	size, pods := p.podSize(3, p.Hosts)
	p.addCores(p.addPods(size, pods), sharing(size, pods, mostShared), p.uplinks(size))
}

func (p *plan) fatTree()     { p.threeLevels(1) }
func (p *plan) sharedCores() { p.threeLevels(4) }
func (p *plan) fullCores()   { p.threeLevels(mostCables) }

func (p *plan) railTree() {
	if p.Hosts <= 2048 && p.IntN(2) == 0 {
		p.twoLevels()
	} else {
		p.threeLevels(1 + 3*p.IntN(2))
	}
}

func (p *plan) fourLevels() {
	size, pods := p.podSize(4, p.Hosts)
	perHall := p.about(pods, 2, 2)
	var halls [][]*chip
	for range divide(pods, perHall, 2) {
		halls = append(halls, p.addCores(p.addPods(size, perHall), 1, size.leaves))
	}
	p.addCores(halls, 1, max(2, perHall/2))
}

func (p *plan) halfBuilt() {
	size, pods := p.podSize(3, p.Hosts)
	spines := p.addPods(size, pods)
	last := size
	last.leaves = roundUp(p.between(2, size.leaves-1), p.Rails)
	if size.spines >= 4 && p.IntN(3) == 0 {
		last.spines /= 2
	}
	added := p.addEmptyPod(last)
	racks := slices.Collect(slices.Chunk(added.leaves, p.Rails))
	full := p.IntN(len(racks))
	p.populate(slices.Concat(racks[:full]...), size.hosts)
	p.populate(racks[full], p.between(size.hosts/2, size.hosts-1))
	p.addCores(append(spines, added.spines), 1, p.uplinks(size))
}

func (p *plan) dualPort() {
	levels := 2
	if p.Hosts > 2048 || p.IntN(2) == 0 {
		levels = 3
	}
	size, pods := p.podSize(levels, p.Hosts)
	size.leaves = roundUp(size.leaves, 2)
	var spines [][]*chip
	for len(spines) == 0 || levels == 3 && len(spines) < pods {
		added := p.addEmptyPod(size)
		for pair := range slices.Chunk(added.leaves, 2) {
			for range size.hosts {
				p.addHost(&host{adapters: [][]*chip{pair}})
			}
		}
		spines = append(spines, added.spines)
	}
	if levels == 3 {
		p.addCores(spines, 1, p.uplinks(size))
	}
}
