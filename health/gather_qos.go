package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
)

// DefaultQoSSwitches is the most switches whose QoS tables are read to check the SLs of a
// policy or of partitions, unless [WithQoS] gives another limit.
const DefaultQoSSwitches = 256

// readQoS reads what [WithQoS] asks for, or what the SLs of a policy or of partitions need.
// Only in the second case is a gap a failure.
func (g *gatherer) readQoS(ctx context.Context) {
	if g.qosSwitches <= 0 && !g.needsQoSTables() {
		return
	}
	err, limit := g.noSMPs, cmp.Or(max(g.qosSwitches, 0), DefaultQoSSwitches)
	if len(slices.Collect(g.Subnet.Switches())) > limit {
		err = excuse(fmt.Errorf("the subnet has over %d switches, the limit for reading QoS tables", limit))
	} else if err == nil {
		g.QoS, err = qos.Read(ctx, g.client, g.Subnet)
	}
	g.note(TopicQoS, err)
	if g.needsQoSTables() {
		g.note(TopicPathSamples, incomplete(err))
	}
	if g.qosSwitches <= 0 {
		return
	}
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
