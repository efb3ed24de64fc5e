package sim

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// Demo returns a small subnet with something to find in it: a fat tree of 15 hosts,
// 4 leaves and 2 spines, with one idle port. Each leaf and its hosts have an SL of
// their own, and one cable runs at half its width.
func Demo() *Subnet {
	s := New(FatTree(15, 8))
	for i, name := range []string{"leaf-01", "leaf-02", "leaf-03", "leaf-04"} {
		leaf := s.Node(name)
		s.SetSL(leaf.Port(0).LID(), ibmad.SL(i))
		for p := range leaf.Ports() {
			if p.Peer != nil && p.Peer.IsEndPort() {
				s.SetSL(p.Peer.LID(), ibmad.SL(i))
			}
		}
	}
	s.SetLink(s.Node("leaf-03").Port(6), smp.Link{Width: smp.Width2x, Speed: smp.HDR})
	return s
}
