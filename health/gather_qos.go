package health

import (
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
)

// readQoS reads what [WithQoS] asks for. No check needs it, so a gap is no failure.
func (g *gatherer) readQoS(ctx context.Context) {
	err := g.noSMPs
	switch switches := len(slices.Collect(g.Subnet.Switches())); {
	case g.qosSwitches <= 0:
		return
	case switches > g.qosSwitches:
		err = fmt.Errorf("the subnet has over %d switches, the limit for reading QoS tables", g.qosSwitches)
	case err == nil:
		g.QoS, err = qos.Read(ctx, g.client, g.Subnet)
	}
	g.note(TopicQoS, err)
	if g.QoS == nil {
		g.note(TopicSLs, err)
	} else if g.noManager {
		g.note(TopicSLs, errNoManager)
	} else if g.SLs, err = sa.SLsInUse(ctx, g.client); len(g.SLs) > 0 {
		g.note(TopicSLs, incomplete(err))
	} else {
		g.note(TopicSLs, err)
	}
}
