package shapes

// addFlat adds switches that all have the same number of hosts.
func (p *plan) addFlat(count int) []*chip {
	switches := p.add(0, count)
	p.populate(switches, divide(p.Hosts, count, 1))
	return switches
}

// flatSwitches picks about how many switches a subnet with no levels has.
func (p *plan) flatSwitches() int { return p.Hosts / p.between(2+p.Hosts/2000, 6+p.Hosts/2000) }

func (p *plan) torus() {
	dimensions, switches, count := p.between(2, 3), p.flatSwitches(), 1
	var sizes []int
	for left := dimensions; left > 0; left-- {
		size := p.about(switches/count, left, 3)
		sizes, count = append(sizes, size), count*size
	}
	all, stride := p.addFlat(count), 1
	for _, size := range sizes {
		for i, c := range all {
			place := i / stride % size
			p.connect(c, all[i+((place+1)%size-place)*stride], 1)
		}
		stride *= size
	}
}

func (p *plan) dragonfly() {
	switches := p.flatSwitches()
	perGroup := p.about(switches/2, 2, 3)
	groups := divide(switches, perGroup, 3)
	all := p.addFlat(groups * perGroup)
	toward := func(from, to int) *chip { return all[from*perGroup+(to-from-1+groups)%groups%perGroup] }
	for group := range groups {
		for i := range perGroup {
			p.join(all[group*perGroup:][:i], all[group*perGroup+i:][:1], 1)
		}
		for other := range group {
			p.connect(toward(group, other), toward(other, group), 1)
		}
	}
}

func (p *plan) irregular() {
	all := p.addFlat(max(8, p.flatSwitches()))
	for i, c := range all[1:] {
		p.connect(all[p.IntN(i+1)], c, 1)
	}
	for len(p.cables) < 3*len(all) {
		if a, b := all[p.IntN(len(all))], all[p.IntN(len(all))]; a != b {
			p.connect(a, b, 1)
		}
	}
}
