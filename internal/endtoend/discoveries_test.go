package endtoend_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// view is what has been read of a fabric, all on one Subnet value.
type view struct {
	*smp.Subnet
	from, to, uplink *smp.Port
	leaf             *smp.Node

	routes *lft.Tables
	hops   *lft.Hops
	keys   smp.PKeyTables
	state  *qos.State
}

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newView(ctx context.Context, client *ibmad.Client, s *smp.Subnet) view {
	uplink := got(s.FindPort("leaf-02[3]"))
	return view{
		s, got(s.FindPort("host-003")), got(s.FindPort("host-008")), uplink, uplink.Node,
		got(lft.Read(ctx, client, s)), got(lft.MinHops(s)), got(smp.ReadPKeyTables(ctx, client, s)), got(qos.Read(ctx, client, s)),
	}
}

// Each call is made on one view, with arguments of the same view and then of others.
func TestCallsTakePortsOfAnyDiscovery(t *testing.T) {
	ctx, fabric := t.Context(), sim.New(sim.FatTree(8, 4))
	fabric.SetQuirks(sim.NoSMPsByLID)
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	own := newView(ctx, client, got(smp.Discover(ctx, client)))
	var file strings.Builder
	if err := dump.WriteTopology(&file, own.Subnet); err != nil {
		t.Fatal(err)
	}
	others := map[string]view{
		"discovery": newView(ctx, client, got(smp.Discover(ctx, client))),
		"file":      newView(ctx, client, got(dump.ReadTopology(strings.NewReader(file.String())))),
	}
	conf, _, err := dump.ReadPartitions(strings.NewReader("Default=0x7fff: ALL=full;\nstorage=0x10: ALL_CAS=full;\n"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := conf.Compare(smp.NewSubnet(nil), own.keys); err == nil {
		t.Error("the tables of another subnet were compared, with no error")
	}
	policy := got(qos.ReadPolicy(strings.NewReader("qos-ulps\ndefault: 1\nend-qos-ulps\n")))
	config := qos.NewConfig(qos.Defaults())

	for name, call := range map[string]func(v view) any{
		"Levels.Of": func(v view) any { return own.Levels().Of(v.leaf) },
		"Without":   func(v view) any { return dump.Diff(own.Subnet, got(own.Without(v.uplink))) },
		"NewVisit": func(v view) any {
			return smp.NewVisit(client, own.Subnet, []*smp.Port{v.to}).Device(0).Verify(ctx)
		},
		"NewPortPlan":           func(v view) any { return got(smp.NewPortPlan(own.Subnet, v.uplink, smp.Disable)) },
		"PKeyTables.Shared":     func(v view) any { return got(own.keys.Shared(v.from, v.to)) },
		"PartitionConf.Compare": func(v view) any { return got(conf.Compare(own.Subnet, v.keys)) },
		"Tables.Of":             func(v view) any { return own.routes.Of(v.leaf) },
		"Tables.Trace":          func(v view) any { return got(own.routes.Trace(v.from, v.to.LID())) },
		"Tables.Crossing":       func(v view) any { return slices.Collect(got(own.routes.Crossing(v.uplink))) },
		"Tables.Without":        func(v view) any { return got(got(own.routes.Without(v.uplink)).Check()).OK() },
		"Tables.Congestion":     func(v view) any { return got(own.routes.Congestion(lft.Shift, v.from, v.to)) },
		"Hops.Ports":            func(v view) any { return own.hops.Ports(v.leaf, v.to) },
		"lft.Diff":              func(v view) any { return slices.Collect(lft.Diff(own.routes, v.routes)) },
		"lft.WithKeep":          func(v view) any { return got(lft.Route(own.Subnet, lft.WithKeep(v.routes))).Of(own.leaf) },
		"lft.NewPlan":           func(v view) any { return got(lft.NewPlan(own.routes, got(lft.Route(v.Subnet, lft.WithDOR())))) },
		"State.Of":              func(v view) any { return own.state.Of(v.uplink) == own.state.Ports[own.uplink] },
		"qos.NewUndoPlan": func(v view) any {
			config.Settings[qos.ClassOf(v.from)].HighLimit = 7
			return got(qos.NewUndoPlan(config.AssumeState(own.Subnet), v.state))
		},
		"qos.CheckPolicy": func(v view) any {
			forecast := got(qos.CheckPolicy(policy, own.Subnet, qos.WithPKeys(v.keys),
				qos.WithState(v.state), qos.WithRoutes(v.routes.Trace)))
			path := got(forecast.Predict(qos.Query{Source: v.from, Destination: v.to}))
			return string(got(json.Marshal([]any{path, forecast})))
		},
	} {
		for source, other := range others {
			t.Run(name+"/"+source, func(t *testing.T) {
				defer func() {
					if err := recover(); err != nil {
						t.Error(err)
					}
				}()
				if have, want := fmt.Sprint(call(other)), fmt.Sprint(call(own)); have != want {
					t.Errorf("got\n%s\nwant\n%s", have, want)
				}
			})
		}
	}
}
