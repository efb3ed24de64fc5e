package smp_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestFollowerLeavesDiscoveriesToItsCaller(t *testing.T) {
	pull := func(fabric *sim.Subnet) { fabric.Disconnect(fabric.Node("leaf-02").Port(5)) }
	for name, test := range map[string]struct {
		options []smp.Option
		change  func(*sim.Subnet)
		want    string
	}{
		"a link":             {nil, pull, "2 down, stale false, polling false"},
		"a part of a subnet": {[]smp.Option{smp.WithMaxHops(2)}, pull, "0 down, stale true, polling false"},
		"no manager":         {nil, func(s *sim.Subnet) { s.MoveSM(nil) }, "0 down, stale false, polling true"},
		"the manager's moved": {nil, func(s *sim.Subnet) { s.MoveSM(s.Node("host-009 mlx5_0").Port(1)) },
			"0 down, stale true, polling false"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fabric := sim.New(sim.FatTree(15, 8))
				client := ibmad.NewClient(fabric.Attach())
				defer client.Close()
				follower := smp.NewFollower(t.Context(), client, sa.NewCache(client))
				defer follower.Close()
				find := func(ctx context.Context) (*smp.Subnet, error) { return smp.Discover(ctx, client, test.options...) }
				if _, err := follower.Discover(t.Context(), find); err != nil {
					t.Fatal(err)
				}
				log := fabric.Record()
				test.change(fabric)
				time.Sleep(time.Hour)
				s := follower.Status()
				if got := fmt.Sprintf("%d down, stale %v, polling %v", len(s.Downs), s.Stale, s.Polling != nil); got != test.want {
					t.Errorf("got %s, want %s", got, test.want)
				}
				if n := log.Count(func(r sim.Request) bool { return r.Attribute == new(smp.SwitchInfo).AttributeID() }); n > 0 {
					t.Errorf("it discovered %d switches", n)
				}
				_, err := follower.Discover(t.Context(), find)
				if s := follower.Status(); err != nil || s.Stale || s.Busy || s.Downs != nil {
					t.Errorf("after a discovery: %+v, %v", s, err)
				}
			})
		})
	}
}

func TestZeroFollower(t *testing.T) {
	var follower smp.Follower
	defer follower.Close()
	if _, err := follower.Discover(t.Context(), nil); err == nil || follower.Status().Polling == nil {
		t.Error("there is no error")
	}
}
