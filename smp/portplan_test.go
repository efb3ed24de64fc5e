package smp_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

type fataler interface {
	Helper()
	Fatal(...any)
	Context() context.Context
}

// portRig is a simulated subnet whose ports a test controls.
type portRig struct {
	fataler
	fabric *sim.Subnet
	client *ibmad.Client
	log    *sim.Log
}

func newPortRig(t fataler, model *smp.Subnet) *portRig {
	fabric := sim.New(model)
	return &portRig{t, fabric, ibmad.NewClient(fabric.Attach()), fabric.Record()}
}

// onPorts runs a test on a fat tree of four leaves, each with two hosts on ports 1
// and 2, and the two spines on ports 3 and 4. We are host-001.
func onPorts(t *testing.T, test func(r *portRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newPortRig(t, sim.FatTree(8, 4))
		defer r.client.Close()
		test(r)
	})
}

func (r *portRig) discover() *smp.Subnet {
	r.Helper()
	subnet, err := smp.Discover(r.Context(), r.client)
	if subnet == nil {
		r.Fatal(err)
	}
	return subnet
}

func (r *portRig) port(name string) *smp.Port {
	r.Helper()
	port, err := r.fabric.Topology().FindPort(name)
	if err != nil {
		r.Fatal(err)
	}
	return port
}

func (r *portRig) plan(port *smp.Port, action smp.PortAction) *smp.PortPlan {
	r.Helper()
	plan, err := smp.NewPortPlan(r.discover(), port, action)
	if err != nil {
		r.Fatal(err)
	}
	return plan
}

// apply returns how many Sets arrived.
func (r *portRig) apply(plan *smp.PortPlan, options ...smp.ApplyOption) (int, error) {
	r.log.Reset()
	err := plan.Apply(r.Context(), r.client, options...)
	return r.log.Count(func(r sim.Request) bool { return r.Method == ibmad.MethodSet }), err
}

func (r *portRig) disable(name string) {
	r.Helper()
	if _, err := r.apply(r.plan(r.port(name), smp.Disable)); err != nil {
		r.Fatal(err)
	}
}

func TestPortPlans(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(r *portRig)
		port    string
		action  smp.PortAction
		at      string
		sets    int
		hazards string
		nodes   int // that answer afterwards, if it is forced
	}{
		"a host, from its switch":       {nil, "host-003[1]", smp.Disable, "leaf-02[1]", 1, "", 13},
		"the cable that discovery took": {nil, "leaf-02[3]", smp.Disable, "spine-01[2]", 1, "", 14},
		"an uplink of our own leaf":     {nil, "spine-01[1]", smp.Disable, "leaf-01[3]", 1, "", 14},
		"an uplink that is down, by an older snapshot": {func(r *portRig) { r.fabric.Disconnect(r.port("leaf-02[3]")) },
			"leaf-02[3]", smp.Disable, "spine-01[2]", 1, "", 14},
		"its far end, by an older snapshot": {func(r *portRig) { r.disable("leaf-02[3]") },
			"leaf-02[3]", smp.Enable, "spine-01[2]", 1, "", 14},
		"a reset":         {nil, "leaf-02[3]", smp.Reset, "spine-01[2]", 2, "", 14},
		"enabled already": {nil, "leaf-02[3]", smp.Enable, "leaf-02[3]", 0, "", 14},
		"disabled already": {func(r *portRig) { r.disable("leaf-02[1]") },
			"leaf-02[1]", smp.Disable, "leaf-02[1]", 0, "", 13},
		"a host that is gone, by an older snapshot": {func(r *portRig) { r.disable("host-003[1]") },
			"host-003[1]", smp.Enable, "leaf-02[1]", 1, "", 14},
		"a link that is down": {func(r *portRig) { r.fabric.Disconnect(r.port("leaf-02[1]")) },
			"leaf-02[1]", smp.Disable, "leaf-02[1]", 1, "", 13},
		"the last uplink": {func(r *portRig) { r.disable("leaf-02[4]") },
			"leaf-02[3]", smp.Disable, "spine-01[2]", 1, "nodes-cut-off", 11},
		"a reset of the last uplink": {func(r *portRig) { r.disable("leaf-02[4]") },
			"leaf-02[3]", smp.Reset, "spine-01[2]", 2, "nodes-cut-off", 14},
		"the manager": {func(r *portRig) { r.fabric.MoveSM(r.port("host-003[1]")) },
			"leaf-02[1]", smp.Disable, "leaf-02[1]", 1, "manager-cut-off", 13},
		"our own cable": {nil,
			"leaf-01[1]", smp.Disable, "host-001 mlx5_0[1]", 1, "own-link manager-cut-off nodes-cut-off", 1},
		"a host that was not read": {func(r *portRig) {
			r.fabric.Intercept(func(q sim.Request) sim.Fault {
				return sim.Fault{Drop: q.Node.Name() == "host-003 mlx5_0" && q.Attribute == new(smp.PortInfo).AttributeID()}
			})
		}, "leaf-02[1]", smp.Disable, "leaf-02[1]", 1, "unknown-peer", 13},
		"a node that hangs": {func(r *portRig) { r.fabric.Kill(r.port("host-003").Node) },
			"leaf-02[1]", smp.Disable, "leaf-02[1]", 1, "unknown-peer", 13},
	} {
		t.Run(name, func(t *testing.T) {
			onPorts(t, func(r *portRig) {
				if c.prepare != nil {
					c.prepare(r)
				}
				plan := r.plan(r.port(c.port), c.action)
				var kinds []smp.HazardKind
				for _, h := range plan.Hazards {
					kinds = append(kinds, h.Kind)
				}
				if plan.Port.String() != c.at || fmt.Sprint(kinds) != "["+c.hazards+"]" || plan.Needed != (c.sets > 0) {
					t.Fatal(plan)
				}
				if plan.Hazards = nil; len(kinds) > 0 {
					if _, err := r.apply(plan, smp.WithAllow(kinds[1:]...)); !errors.Is(err, smp.ErrUnsafe) || len(r.log.Requests()) > 0 {
						t.Fatal("not refused:", err)
					}
				}
				if sets, err := r.apply(plan, smp.WithAllow(kinds...)); err != nil || sets != c.sets || len(r.discover().Nodes) != c.nodes {
					t.Fatalf("%d Sets, %d nodes, error %v", sets, len(r.discover().Nodes), err)
				}
			})
		})
	}
}

func TestADisabledUplinkOutlivesTheOther(t *testing.T) {
	onPorts(t, func(r *portRig) {
		plan := r.plan(r.port("leaf-02[3]"), smp.Disable)
		if _, err := r.apply(plan); err != nil {
			t.Fatal(err)
		}
		r.fabric.Disconnect(r.port("leaf-02[4]"))
		if _, err := r.apply(r.plan(plan.Port, smp.Enable)); err != nil || len(r.discover().Nodes) != 14 {
			t.Errorf("%d nodes, error %v", len(r.discover().Nodes), err)
		}
	})
}

func TestOurOwnPortIsEnabledAgainWithoutALID(t *testing.T) {
	for _, lid := range []ibmad.LID{0, ibmad.PermissiveLID} {
		onPorts(t, func(r *portRig) {
			own := r.fabric.Topology().Origin
			r.fabric.Unconfigure()
			for _, step := range []struct {
				action smp.PortAction
				nodes  int
			}{{smp.Disable, 1}, {smp.Enable, 14}} {
				r.fabric.SetLID(own, lid)
				if _, err := r.apply(r.plan(own, step.action), smp.WithForce()); err != nil || len(r.discover().Nodes) != step.nodes {
					t.Errorf("LID %d: %s: %d nodes, error %v", lid, step.action, len(r.discover().Nodes), err)
				}
			}
		})
	}
}

func TestPortPlanThatHasGrownOld(t *testing.T) {
	for name, c := range map[string]struct {
		port          string
		before, after func(r *portRig)
	}{
		"the other uplink is gone": {"spine-01[2]", nil, func(r *portRig) { r.disable("spine-02[2]") }},
		"the host is another now": {"leaf-02[1]", nil,
			func(r *portRig) { r.fabric.Connect(r.port("leaf-02[1]"), r.port("host-008[1]")) }},
		"the link has come up": {
			"leaf-02[1]", func(r *portRig) { r.fabric.Disconnect(r.port("leaf-02[1]")) },
			func(r *portRig) { r.fabric.Connect(r.port("leaf-02[1]"), r.port("host-003[1]")) },
		},
	} {
		onPorts(t, func(r *portRig) {
			if c.before != nil {
				c.before(r)
			}
			plan := r.plan(r.port(c.port), smp.Disable)
			c.after(r)
			if sets, err := r.apply(plan); sets > 0 || !errors.Is(err, smp.ErrLinksChanged) {
				t.Errorf("%s: %d Sets, error %v", name, sets, err)
			}
		})
	}
}

func TestAnInterruptedResetEnablesThePort(t *testing.T) {
	onPorts(t, func(r *portRig) {
		plan := r.plan(r.port("leaf-02[1]"), smp.Reset)
		ctx, cancel := context.WithCancel(r.Context())
		r.fabric.Intercept(func(request sim.Request) sim.Fault {
			first := request.Method == ibmad.MethodSet && ctx.Err() == nil
			if first {
				cancel()
			}
			return sim.Fault{DropReply: first}
		})
		if err := plan.Apply(ctx, r.client); !errors.Is(err, context.Canceled) || len(r.discover().Nodes) != 14 {
			t.Error(err, len(r.discover().Nodes))
		}
	})
}

func TestPortPlanRefusals(t *testing.T) {
	onPorts(t, func(r *portRig) {
		subnet, port := r.discover(), r.port("leaf-02[1]")
		for _, c := range []struct {
			subnet *smp.Subnet
			port   *smp.Port
			action smp.PortAction
			want   string
		}{
			{nil, port, smp.Disable, smp.ErrNoSubnet.Error()},
			{new(smp.Subnet), port, smp.Disable, "discovered"},
			{r.fabric.Topology(), port, smp.Disable, "discovered"},
			{subnet, nil, smp.Disable, "needs a port"},
			{subnet, new(smp.Port), smp.Disable, "needs a port"},
			{subnet, port.EndPort(), smp.Disable, "no cable"},
			{subnet, port, "down", "not an action"},
		} {
			if _, err := smp.NewPortPlan(c.subnet, c.port, c.action); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
		var zero smp.PortPlan
		if _, err := r.apply(&zero, smp.WithForce()); err == nil || zero.String() == "" {
			t.Error("a zero plan was applied")
		}
	})
}

// Whatever is asked, and even if the plans were all made at the start, no more is
// cut off than the host on the cable, and enabling the same ports brings all back.
func TestPortControlStrandsNothing(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			model := sim.Random(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 7).Draw(t, "switches"), 6)
			r := newPortRig(t, model)
			defer r.client.Close()
			first := r.discover()
			cabled := cabledPorts(first)
			var disabled []*smp.Port
			for range 12 {
				port, before := rapid.SampledFrom(cabled).Draw(t, "port"), r.discover()
				action := rapid.SampledFrom([]smp.PortAction{smp.Disable, smp.Disable, smp.Disable, smp.Reset, smp.Enable}).Draw(t, "action")
				subnet := before
				if rapid.Bool().Draw(t, "old snapshot") {
					subnet = first
				}
				plan, err := smp.NewPortPlan(subnet, port, action)
				if err != nil {
					t.Fatal(err)
				}
				if _, err := r.apply(plan); err == nil && action == smp.Disable {
					disabled = append(disabled, plan.Port)
				}
				r.wantAllButTheHost(before, port, plan)
			}
			for _, port := range disabled {
				if _, err := r.apply(r.plan(port, smp.Enable)); err != nil {
					t.Fatal(err)
				}
			}
			if last := cabledPorts(r.discover()); len(last) != len(cabled) {
				t.Fatalf("%d of %d ports have their link again", len(last), len(cabled))
			}
		})
	})
}

func cabledPorts(subnet *smp.Subnet) []*smp.Port {
	return slices.DeleteFunc(slices.Collect(subnet.Ports()), func(p *smp.Port) bool { return p.Peer == nil })
}

// wantAllButTheHost wants every end port to answer that did before a plan, but that
// of a host whose cable it has disabled.
func (r *portRig) wantAllButTheHost(before *smp.Subnet, port *smp.Port, plan *smp.PortPlan) {
	after := r.discover()
	for end := range before.EndPorts() {
		isTheHost := end.Node.Type == smp.CA && (end.GUID == port.GUID || end.GUID == port.Peer.GUID) && end != before.Origin
		if after.PortByGUID(end.GUID) == nil && (!isTheHost || plan.Action != smp.Disable) {
			r.Fatal(end, "is cut off by", plan)
		}
	}
}
