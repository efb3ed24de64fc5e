package lft

import (
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft/internal/graph"
	"github.com/ibkit/ibkit/smp"
)

// visitSwitches returns a visit in which each device has the index of its switch.
func visitSwitches(client *ibmad.Client, g *graph.Graph) *smp.Visit {
	return smp.NewVisit(client, g.Subnet, convert(g.Switches, func(v graph.Switch) *smp.Port { return v.Node.Port(0) }))
}

// readVerified calls read with a switch's SwitchInfo. Before and after, it makes sure that
// the switch's address leads to the switch, since cables may be moved meanwhile.
func readVerified(s *smp.Sender, read func(*smp.SwitchInfo) error) error {
	var info smp.SwitchInfo
	if err := s.Verify(); err != nil {
		return err
	}
	s.StepAside()
	if err := s.Get(0, &info); err != nil {
		return err
	}
	if err := read(&info); err != nil {
		return err
	}
	return s.Verify()
}
