package pma

import (
	"context"
	"iter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// SweepKeepingAgents is a Sweep whose runs share what they learn.
func SweepKeepingAgents(ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, sls SLSource) iter.Seq2[*Reading, error] {
	agents := map[*smp.Port]*agent{}
	for end := range subnet.EndPorts() {
		agents[end] = new(agent)
	}
	s := &sweeper{client: client, sls: sls, settings: newSettings(nil), agentOf: func(end *smp.Port) *agent { return agents[end] }}
	return s.sweep(ctx, subnet)
}
