package sa_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func isTable(r sim.Request) bool { return r.Class == ibmad.ClassSA && r.Method == ibmad.MethodGetTable }

func forTables(fault sim.Fault) sim.Hook {
	return func(r sim.Request) sim.Fault {
		if isTable(r) {
			return fault
		}
		return sim.Fault{}
	}
}

func onlySinglePaths(r sim.Request) sim.Fault {
	return sim.Fault{Drop: isTable(r) || r.Class == ibmad.ClassSA && r.Attribute != new(sa.PathRecord).AttributeID()}
}

// blockedFor is an SA with one thread, which answers nothing while it works on a table.
func blockedFor(d time.Duration) sim.Hook {
	var free time.Time
	return func(r sim.Request) sim.Fault {
		if r.Class != ibmad.ClassSA {
			return sim.Fault{}
		} else if isTable(r) {
			free = time.Now().Add(max(time.Until(free), 0) + d)
		}
		return sim.Fault{Delay: max(time.Until(free), 0)}
	}
}

func TestFillOnHardSAs(t *testing.T) {
	const second = time.Second
	for name, test := range map[string]struct {
		hook       func() sim.Hook
		fill, both time.Duration // how long Fill and Discover take
		notFilled  bool          // by Fill
	}{
		"slow tables": {hook: func() sim.Hook { return forTables(sim.Fault{Delay: 3500 * time.Millisecond}) },
			fill: 3 * second, both: 3 * second},
		"dropped tables":    {hook: func() sim.Hook { return forTables(sim.Fault{Drop: true}) }, fill: 3 * second, both: 3 * second},
		"refused tables":    {hook: func() sim.Hook { return forTables(sim.Fault{Status: ibmad.Status(sa.StatusDenied)}) }},
		"one slow thread":   {hook: func() sim.Hook { return blockedFor(12 * second) }, fill: 12 * second, both: 12 * second},
		"only single paths": {hook: func() sim.Hook { return onlySinglePaths }, fill: 5 * second, both: 3 * second, notFilled: true},
	} {
		for _, discover := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				onRig(t, func(r *rig) {
					r.fill()
					r.fabric.SetSL(7, 15)
					r.fabric.Intercept(test.hook())
					log, start, want := r.fabric.Record(), time.Now(), test.fill
					var err error
					if discover {
						_, err = r.cache.Discover(r.Context())
						want = test.both
					} else {
						err = r.cache.Fill(r.Context())
					}
					if took := time.Since(start).Truncate(second); took != want || log.Count(isTable) != 1 {
						r.Errorf("took %v and %d requests for the table", took, log.Count(isTable))
					}
					held := len(slices.Collect(r.cache.Paths()))
					if test.notFilled && !discover {
						if !errors.Is(err, sa.ErrNotFilled) || !smp.IsPartial(err) {
							r.Errorf("got %v", err)
						}
					} else if err != nil || held != 22 {
						r.Errorf("%d paths, %v", held, err)
					}
					r.wantSL(7, 15)
				})
			})
		}
	}
}

func TestAMissOutlastsASlowTable(t *testing.T) {
	onRig(t, func(r *rig) {
		r.fabric.Intercept(blockedFor(12 * time.Second))
		go r.fill()
		synctest.Wait()
		r.wantSL(7, slOf(7))
	})
}

func TestAFailedFillIsNoDeadSA(t *testing.T) {
	onRig(t, func(r *rig) {
		remove := r.fabric.Intercept(func(q sim.Request) sim.Fault { return sim.Fault{Drop: q.Class == ibmad.ClassSA} })
		r.fabric.Kill(r.port(9).Node)
		subnet, err := r.cache.Discover(r.Context())
		unread, _ := errors.AsType[*smp.PartialError](err)
		if subnet == nil || unread == nil || len(unread.Nodes) != 1 ||
			!errors.Is(unread.Err, sa.ErrNotFilled) || !errors.Is(unread.Err, ibmad.ErrTimeout) {
			r.Errorf("got %v", err)
		}
		remove()
		r.wantSL(7, slOf(7))
	})
}

func TestFillDuringEndsWithFind(t *testing.T) {
	onRig(t, func(r *rig) {
		r.fabric.MoveSM(nil)
		_, err := r.cache.FillDuring(r.Context(), func(ctx context.Context) (*smp.Subnet, error) {
			synctest.Wait()
			return nil, second(r.cache.SL(ctx, 7))
		})
		if !errors.Is(err, ibmad.ErrTimeout) || smp.IsPartial(err) {
			r.Errorf("got %v", err)
		}
	})
}

func TestATableIsNotAskedForAgainSoon(t *testing.T) {
	for delay, requests := range map[time.Duration]int{3500 * time.Millisecond: 1, 19 * time.Second: 1, 35 * time.Second: 2} {
		onRig(t, func(r *rig) {
			r.fabric.Intercept(forTables(sim.Fault{Delay: delay}))
			log := r.fabric.Record()
			if nodes, err := sa.GetTable(r.Context(), r.client, &sa.NodeRecord{}); len(nodes) != 22 || log.Count(isTable) != requests {
				r.Errorf("a table that takes %v: %v after %d requests", delay, err, log.Count(isTable))
			}
		})
	}
}

// keyed fails a test if a request to the SA lacks the key, but for the list of groups.
type keyed struct {
	ibmad.Transport
	t *testing.T
}

func (k keyed) Send(p ibmad.Packet) error {
	var header sa.Header
	isGroups := ibmad.AttributeID(p.Data[17]) == new(sa.MCMemberRecord).AttributeID()
	if ibmad.Class(p.Data[1]) == ibmad.ClassSA && !isGroups &&
		(header.UnmarshalBinary(p.Data[ibmad.HeaderSize:]) != nil || header.SMKey != sim.SMKey) {
		k.t.Errorf("a request for attribute %x has no key", p.Data[16:18])
	}
	return k.Transport.Send(p)
}

func TestTheClientsKeyGoesEverywhere(t *testing.T) {
	fabric := sim.New(sim.FatTree(8, 8))
	client := ibmad.NewClient(keyed{fabric.Attach(), t}, ibmad.WithSAKey(sim.SMKey))
	defer client.Close()
	ctx, cache := t.Context(), sa.NewCache(client)
	subnet := must(sa.ReadSubnet(ctx, client))
	must(sa.ReadNeighborhood(ctx, client, subnet.Origin.GUID))
	must(0, sa.Verify(ctx, client, subnet.Origin))
	must(sa.GetTable(ctx, client, &sa.PKeyRecord{}, sa.WithSMKey(0)))
	must(cache.SL(ctx, 3))
	cutTables(fabric)
	must(0, cache.Fill(ctx))
	must(sa.SLsInUse(ctx, client))
}

func TestReadLFT(t *testing.T) {
	for name, fault := range map[string]sim.Fault{"whole": {}, "cut": {Cut: ibmad.Size}, "dropped": {Drop: true}} {
		onRig(t, func(r *rig) {
			r.fabric.SetLID(r.port(9), 300)
			r.fabric.Intercept(forTables(fault))
			for sw := range must(smp.Discover(r.Context(), r.client)).Switches() {
				var want []ibmad.PortNum
				for block := range 300/smp.LIDsPerLFTBlock + 1 {
					ports := must(smp.Get[smp.LFTBlock](r.Context(), r.client, sw.Port(0).Address(), block)).Ports
					want = append(want, ports[:]...)
				}
				if got, err := sa.ReadLFT(r.Context(), r.client, sw); !slices.Equal(got, want[:301]) {
					r.Errorf("%s: %v has %v, %v", name, sw, got, err)
				}
			}
			if _, err := sa.ReadLFT(r.Context(), r.client, r.port(1).Node); err == nil {
				r.Error("a host has a table")
			}
		})
	}
}
