package smp

import (
	"cmp"
	"maps"
	"slices"
)

// Compare returns -1, 0 or 1 if l is slower than m, as fast, or faster, as far as
// the widths and speeds of both are known.
func (l Link) Compare(m Link) int {
	if l.Speed == 0 || m.Speed == 0 {
		l.Speed, m.Speed = SDR, SDR
	}
	if l.Width == 0 || m.Width == 0 {
		l.Width, m.Width = Width1x, Width1x
	}
	if l.Width == m.Width {
		return cmp.Compare(l.Speed, m.Speed) // FDR10 carries more than QDR at the same nominal rate
	}
	return cmp.Compare(l.Gbps(), m.Gbps())
}

// BestLink returns the widest and fastest link that both ends support: see [Port.BestLink].
func (c Cable) BestLink() Link {
	if c.A == nil || c.B == nil {
		return Link{}
	}
	return slices.MaxFunc([]Link{c.A.BestLink(), c.B.BestLink()}, Link.Compare)
}

// EnabledLink returns the widest and fastest link that both ends have enabled, which
// is what the link should train to. Where that is not known, as in a topology file,
// it is the [Cable.BestLink].
func (c Cable) EnabledLink() Link {
	if c.A == nil || c.B == nil {
		return Link{}
	}
	aWidths, aSpeeds := c.A.enabled()
	bWidths, both := c.B.enabled()
	for field := range both {
		both[field] &= aSpeeds[field]
	}
	link := c.Link()
	link.Speed = max(link.Speed, both.fastest())
	link.Width, _ = (link.Width | aWidths&bWidths).widest()
	return link
}

// enabled returns the widths and speeds that the port supports and may use.
func (p *Port) enabled() (Width, speedBits) {
	info := &p.Info
	_, allowed := p.speedBits()
	if info.LinkSpeedEnabled != 0 { // no real port has 0, so the source did not say
		allowed[baseSpeed] &= info.LinkSpeedEnabled
		allowed[extSpeed] &= info.LinkSpeedExtEnabled
		allowed[ext2Speed] &= info.LinkSpeedExt2Enabled
		if p.Mellanox != nil {
			allowed[mellanoxSpeed] &= p.Mellanox.LinkSpeedEnabled
		}
	}
	return info.LinkWidthSupported & cmp.Or(info.LinkWidthEnabled, info.LinkWidthSupported), allowed
}

func (c Cable) joinsSwitches() bool { return c.A.Node.Type == Switch }

// UsualLinks returns the commonest link to hosts, and that between switches.
func (s *Subnet) UsualLinks() (hosts, switches Link) {
	counts := map[bool]map[Link]int{false: {}, true: {}}
	for c := range s.Cables() {
		counts[c.joinsSwitches()][c.Link()]++
	}
	commonest := func(count map[Link]int) Link {
		if len(count) == 0 {
			return Link{}
		}
		return slices.MaxFunc(slices.Collect(maps.Keys(count)), func(a, b Link) int {
			return cmp.Or(cmp.Compare(count[a], count[b]),
				cmp.Compare(a.Gbps(), b.Gbps()), cmp.Compare(a.Speed, b.Speed), cmp.Compare(a.Width, b.Width))
		})
	}
	return commonest(counts[false]), commonest(counts[true])
}

// SlowCables returns the cables that run below their [Cable.EnabledLink], or below the
// [Subnet.UsualLinks]. A topology file does not say what ports have enabled.
func (s *Subnet) SlowCables() (slow []Cable) {
	hosts, switches := s.UsualLinks()
	for c := range s.Cables() {
		if c.IsSlow(hosts, switches) {
			slow = append(slow, c)
		}
	}
	return slow
}

// IsSlow reports whether c is one of the [Subnet.SlowCables], given the [Subnet.UsualLinks].
func (c Cable) IsSlow(hosts, switches Link) bool {
	if c.A == nil || c.B == nil {
		return false
	}
	link := c.Link()
	return link.Compare(hosts) < 0 || c.joinsSwitches() && link.Compare(switches) < 0 || link.Compare(c.EnabledLink()) < 0
}
