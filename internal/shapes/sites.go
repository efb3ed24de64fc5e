package shapes

import (
	"slices"

	"github.com/ibkit/ibkit/smp"
)

func (p *plan) islands() {
	size, pods := p.podSize(3, p.Hosts)
	var spines []*chip
	for range pods {
		island := size
		island.leaves = roundUp(p.between(max(2, size.leaves/2), min(size.leaves*3/2+1, mostCables/2)), p.Rails)
		island.spines = p.between(2, min(size.spines, 2*mostCables/pods-1))
		spines = append(spines, p.addPod(island).spines...)
	}
	cores := p.add(2, p.between(2, size.leaves/2))
	p.join(spines, cores, 1)
	p.addStorage(cores)
}

func (p *plan) oldAndNew() {
	var spines []*chip
	for i, hosts := range []int{p.Hosts / 3, p.Hosts * 2 / 3} {
		p.speed = []smp.Speed{smp.EDR, smp.HDR}[i]
		size, _ := p.podSize(2, hosts)
		spines = append(spines, p.addPod(size).spines...)
	}
	p.join(spines, p.add(2, p.between(2, 4)), 1)
}

// directors spreads each leaf's uplinks evenly over the directors, and there over the line chips in turn.
func (p *plan) directors() {
	size, _ := p.podSize(3, p.Hosts)
	leaves := p.add(0, roundUp(divide(p.Hosts, size.hosts, 4), p.Rails))
	p.populate(leaves, size.hosts)
	count := max(p.between(1, 2), len(leaves)/mostCables+1)
	cables := divide(size.spines*size.parallel, count, 2) // from one leaf to one director
	outer := size.hosts                                   // the ports of a line chip that lead to leaves
	for range count {
		line := p.add(1, max(cables, roundUp(len(leaves)*cables, outer)/outer))
		fabric := p.add(2, outer/2)
		p.join(line, fabric, 1+min(1, mostCables/len(line)))
		for _, c := range slices.Concat(line, fabric) {
			c.system = line[0]
		}
		for i := range len(leaves) * cables {
			p.connect(leaves[i/cables], line[i%len(line)], 1)
		}
	}
}

func (p *plan) twoSites() {
	var sites [2][]*chip
	for i := range sites {
		size, _ := p.podSize(2, p.Hosts/2)
		sites[i] = p.addPod(size).spines
	}
	for i := range p.between(2, 4) {
		p.connect(sites[0][i%len(sites[0])], sites[1][i%len(sites[1])], 1)
	}
}

func (p *plan) thinRails() {
	size, _ := p.podSize(2, p.Hosts/p.Rails)
	size.leaves = divide(p.Hosts/p.Rails, size.hosts, 2)
	size.spines = min(size.spines, 2*mostCables/p.Rails)
	rails := make([]pod, p.Rails)
	var spines []*chip
	for i := range rails {
		rails[i] = p.addEmptyPod(size)
		spines = append(spines, rails[i].spines...)
	}
	for i := range size.leaves {
		var rack []*chip
		for _, rail := range rails {
			rack = append(rack, rail.leaves[i])
		}
		p.populate(rack, size.hosts)
	}
	p.join(spines, p.add(2, p.between(2, 3)), 1)
}

// uneven has, beside its compute leaves, a few slower leaves with fewer hosts and half the uplinks.
func (p *plan) uneven() {
	size, _ := p.podSize(2, p.Hosts)
	main := p.addEmptyPod(size)
	for rack := range slices.Chunk(main.leaves, p.Rails) {
		p.populate(rack, p.between(size.hosts*3/4, size.hosts))
	}
	p.addStorage(main.spines[:p.between(1, size.spines)])
	p.speed = smp.EDR
	for i, leaf := range p.add(0, p.between(1, size.leaves/4)) {
		for range size.hosts / 2 {
			p.addHost(&host{adapters: [][]*chip{{leaf}}, storage: true})
		}
		for n, spine := range main.spines {
			if size.parallel > 1 || (i+n)%2 == 0 {
				p.connect(leaf, spine, 1)
			}
		}
	}
}

// dragonflyPlus joins the nth spine of each group to the nth spine of every other group.
func (p *plan) dragonflyPlus() {
	size, pods := p.podSize(3, p.Hosts)
	size.leaves = roundUp(max(size.leaves, 3), p.Rails)
	groups := p.addPods(size, max(3, min(pods, divide(p.Hosts, size.hosts*size.leaves, 3))))
	parallel := max(1, size.leaves*size.parallel/(len(groups)-1))
	for i, group := range groups {
		for _, other := range groups[:i] {
			for n := range group {
				p.connect(other[n], group[n], parallel)
			}
		}
	}
}
