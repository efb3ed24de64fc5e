package sa_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var _ pma.SLSource = (*sa.Cache)(nil)

func slOf(lid ibmad.LID) ibmad.SL { return ibmad.SL(lid % 13) }

// withSLs simulates a subnet in which neighbouring LIDs have different SLs.
func withSLs(topology *smp.Subnet) *sim.Subnet {
	fabric := sim.New(topology)
	for lid := ibmad.LID(1); lid <= topology.MaxLID(); lid++ {
		fabric.SetSL(lid, slOf(lid))
	}
	return fabric
}

// rig is a cache on a subnet of 16 hosts and 6 switches, and a fake clock.
type rig struct {
	*testing.T
	fabric *sim.Subnet
	client *ibmad.Client
	cache  *sa.Cache
	sent   uint64
}

func onRig(t *testing.T, test func(*rig), options ...sa.CacheOption) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		fabric := withSLs(sim.FatTree(16, 8))
		client := attach(t, fabric)
		test(&rig{T: t, fabric: fabric, client: client, cache: sa.NewCache(client, options...)})
	})
}

// wantSent checks how many MADs were sent since the last call.
func (r *rig) wantSent(want uint64) {
	r.Helper()
	sent := r.client.Stats().Sent
	if sent-r.sent != want {
		r.Errorf("sent %d MADs, want %d", sent-r.sent, want)
	}
	r.sent = sent
}

func (r *rig) wantSL(lid ibmad.LID, want ibmad.SL) {
	r.Helper()
	if sl, err := r.cache.SL(r.Context(), lid); sl != want || err != nil {
		r.Errorf("LID %d has SL %d, %v; want %d", lid, sl, err, want)
	}
}

func (r *rig) fill() { must(0, r.cache.Fill(r.Context())) }

func (r *rig) port(lid ibmad.LID) *smp.Port { return r.fabric.Topology().PortByLID(lid) }

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) delay(d time.Duration) {
	r.fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Delay: d} })
}

func TestAMissAsksForOneDestination(t *testing.T) {
	onRig(t, func(r *rig) {
		gid := ibmad.NewGID(ibmad.DefaultSubnetPrefix, r.port(9).GUID)
		for _, want := range []uint64{3, 0} {
			r.wantSL(7, slOf(7))
			byGUID, byGID := must(r.cache.PathToGUID(r.Context(), r.port(8).GUID)), must(r.cache.PathToGID(r.Context(), gid))
			if byGUID != must(r.cache.PathToLID(r.Context(), 8)) || byGID.DLID != 9 ||
				must(r.cache.GID(r.Context(), 9)) != gid || byGID.SL != slOf(9) {
				r.Errorf("got %+v and %+v", byGUID, byGID)
			}
			r.wantSent(want)
		}
		if held := len(slices.Collect(r.cache.Paths())); held != 3 {
			r.Errorf("the cache holds %d paths", held)
		}
	})
}

func TestUnknownDestinations(t *testing.T) {
	onRig(t, func(r *rig) {
		for _, cache := range []*sa.Cache{r.cache, sa.NewCache(nil)} {
			for i, err := range []error{
				second(cache.SL(r.Context(), 999)), second(cache.SL(r.Context(), 0)), second(cache.SL(r.Context(), 0xc000)),
				second(cache.PathToGUID(r.Context(), 42)), second(cache.PathToGUID(r.Context(), 0)),
				second(cache.PathToGID(r.Context(), ibmad.GID{})),
			} {
				if !errors.Is(err, sa.ErrNoPath) {
					r.Errorf("look-up %d gave %v", i, err)
				}
			}
		}
		r.wantSent(2)
		if sa.NewCache(nil).Fill(r.Context()) == nil {
			r.Error("filled with no client")
		}
	})
}

func TestAHitAllocatesNothing(t *testing.T) {
	onRig(t, func(r *rig) {
		r.fill()
		ctx := r.Context()
		if n := testing.AllocsPerRun(100, func() { must(r.cache.SL(ctx, 7)); must(r.cache.PathToLID(ctx, 8)) }); n != 0 {
			r.Errorf("%v allocations", n)
		}
		r.wantSent(1)
	})
}

func TestFillReplacesWhatWasThere(t *testing.T) {
	onRig(t, func(r *rig) {
		r.fill()
		r.fabric.SetSL(7, 15)
		r.fabric.Disconnect(r.port(8))
		r.wantSL(7, slOf(7))
		r.fill()
		r.wantSL(7, 15)
		r.wantSent(2)
		if _, err := r.cache.PathToGUID(r.Context(), r.port(8).GUID); !errors.Is(err, sa.ErrNoPath) {
			r.Errorf("a port that is gone gives %v", err)
		}

		r.fabric.MoveSM(nil)
		if err := r.cache.Fill(r.Context()); !errors.Is(err, ibmad.ErrTimeout) {
			r.Errorf("with no SA, Fill gives %v", err)
		}
		r.wantSL(7, 15)
	})
}

// Cut or not, from a host or a switch, Fill gets each port's base LID, and a miss
// each further LID's own SL.
func TestFillOnAnySubnet(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		ctx := context.Background()
		lmc := ibmad.LMC(rapid.IntRange(0, 4).Draw(rt, "lmc"))
		topology := sim.Random(rapid.Uint64().Draw(rt, "seed"), rapid.IntRange(1, 9).Draw(rt, "switches"),
			rapid.IntRange(2, 20).Draw(rt, "hosts"), sim.WithLMC(lmc))
		fabric, ends := withSLs(topology), slices.Collect(topology.EndPorts())
		client := ibmad.NewClient(fabric.AttachAt(ends[rapid.IntRange(0, len(ends)-1).Draw(rt, "origin")]))
		defer client.Close()
		most := 1
		if rapid.Bool().Draw(rt, "cut") {
			cutTables(fabric)
			most += 2 + int(topology.MaxLID())/64 + 1
			for _, port := range ends {
				most += min(port.LMC().Count(), 2)
			}
		}
		cache := sa.NewCache(client)
		must(0, cache.Fill(ctx))
		for _, port := range ends {
			path := must(cache.PathToGUID(ctx, port.GUID))
			if path.DLID != port.LID() || must(cache.SL(ctx, port.LID())) != slOf(port.LID()) {
				rt.Fatalf("%v has the path %+v", port, path)
			}
		}
		if sent := int(client.Stats().Sent); sent > most {
			rt.Errorf("sent %d MADs, want at most %d", sent, most)
		}
		for _, port := range ends {
			for lid := range port.LIDs() {
				if sl := must(cache.SL(ctx, lid)); sl != slOf(lid) || must(cache.PathToGUID(ctx, port.GUID)).DLID != port.LID() {
					rt.Fatalf("LID %d has SL %d", lid, sl)
				}
			}
		}
	})
}

func TestACutFillSkipsUnusedLIDs(t *testing.T) {
	onRig(t, func(r *rig) {
		cutTables(r.fabric)
		r.fabric.SetLID(r.port(9), 6000)
		r.fill()
		r.wantSL(6000, 0)
		const table, link, switchInfo, lftBlocks, ports, inTheTable = 1, 1, 1, 6000/64 + 1, 22, 3
		r.wantSent(table + link + switchInfo + lftBlocks + ports - inTheTable)
	})
}

func TestMissesShareAQuery(t *testing.T) {
	onRig(t, func(r *rig) {
		r.delay(100 * time.Millisecond)
		first, cancel := context.WithCancel(r.Context())
		var callers sync.WaitGroup
		callers.Go(func() {
			if _, err := r.cache.SL(first, 7); !errors.Is(err, context.Canceled) {
				r.Errorf("the caller who left got %v", err)
			}
		})
		synctest.Wait()
		for range 100 {
			callers.Go(func() { r.wantSL(7, slOf(7)) })
			callers.Go(r.fill)
		}
		synctest.Wait()
		cancel()
		callers.Wait()
		r.wantSent(2)
	})
}

func TestAQueryEndsWithItsLastCaller(t *testing.T) {
	onRig(t, func(r *rig) {
		remove := r.fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Drop: true} })
		ctx, cancel := context.WithTimeout(r.Context(), 10*time.Millisecond)
		defer cancel()
		if _, err := r.cache.SL(ctx, 7); !errors.Is(err, context.DeadlineExceeded) {
			r.Errorf("got %v", err)
		}
		r.pass(3 * time.Second)
		r.wantSent(1)
		remove()
		r.wantSL(7, slOf(7))
	})
}

func TestADeadSAIsGivenUpOnOnce(t *testing.T) {
	for name, fault := range map[string]sim.Fault{"silent": {Drop: true}, "busy": {Status: ibmad.StatusBusy}} {
		for _, goroutines := range []int{1, 2000} {
			onRig(t, func(r *rig) {
				remove := r.fabric.Intercept(func(sim.Request) sim.Fault { return fault })
				start := time.Now()
				var callers sync.WaitGroup
				for first := range goroutines {
					callers.Go(func() {
						for i := first; i < 2000; i += goroutines {
							_, err := r.cache.SL(r.Context(), ibmad.LID(1+i))
							if !errors.Is(err, ibmad.ErrTimeout) && !errors.Is(err, ibmad.StatusBusy) {
								r.Errorf("%s: got %v", name, err)
							}
						}
					})
				}
				callers.Wait()
				if took, sent := time.Since(start), r.client.Stats().Sent; took > 4*time.Second || sent > 60 {
					r.Errorf("%s, %d goroutines: took %v and %d MADs", name, goroutines, took, sent)
				}
				remove()
				r.pass(10 * time.Second)
				r.wantSL(7, slOf(7))
			})
		}
	}
}

func TestOneLostQueryFailsNoOther(t *testing.T) {
	onRig(t, func(r *rig) {
		r.fabric.Intercept(func(request sim.Request) sim.Fault {
			var filter sa.PathRecord
			must(0, filter.UnmarshalBinary(request.Data))
			return sim.Fault{Drop: filter.DLID == 2, Delay: 190 * time.Millisecond}
		})
		var lost sync.WaitGroup
		lost.Go(func() {
			if _, err := r.cache.SL(r.Context(), 2); !errors.Is(err, ibmad.ErrTimeout) {
				r.Errorf("got %v", err)
			}
		})
		for lid := ibmad.LID(3); lid <= 22; lid++ {
			r.wantSL(lid, slOf(lid))
		}
		lost.Wait()
	})
}

func TestTheCacheFollowsTheSubnetManager(t *testing.T) {
	t.Run("hits", func(t *testing.T) {
		onRig(t, func(r *rig) {
			r.fill()
			r.wantSL(7, slOf(7))
			r.fabric.MoveSM(r.port(5))
			r.fabric.SetSL(7, 15)
			r.pass(time.Second)
			r.wantSL(7, 15)
		})
	})
	t.Run("after it was given up on", func(t *testing.T) {
		onRig(t, func(r *rig) {
			r.fabric.MoveSM(nil)
			if _, err := r.cache.SL(r.Context(), 7); !errors.Is(err, ibmad.ErrTimeout) {
				r.Errorf("got %v", err)
			}
			r.fabric.MoveSM(r.port(5))
			r.wantSL(7, slOf(7))
		})
	})
	t.Run("during a query", func(t *testing.T) {
		onRig(t, func(r *rig) {
			r.fabric.MoveSM(nil)
			time.AfterFunc(time.Second, func() { r.fabric.MoveSM(r.port(5)) })
			r.fill()
			r.sent = r.client.Stats().Sent
			r.wantSL(7, slOf(7))
			r.wantSent(0)
		})
	})
	t.Run("with many misses waiting", func(t *testing.T) {
		onRig(t, func(r *rig) {
			r.fabric.MoveSM(nil)
			time.AfterFunc(time.Second, func() { r.fabric.MoveSM(r.port(5)) })
			start := time.Now()
			var callers sync.WaitGroup
			for lid := ibmad.LID(1); lid <= 22; lid++ {
				callers.Go(func() { r.wantSL(lid, slOf(lid)) })
			}
			callers.Go(func() { must(sa.Get(r.Context(), attach(r.T, r.fabric), &sa.NodeRecord{LID: 1})) })
			if callers.Wait(); time.Since(start) > 3*time.Second {
				r.Errorf("took %v", time.Since(start))
			}
		})
	})
}

func TestExpiry(t *testing.T) {
	for _, expiry := range []time.Duration{50 * time.Millisecond, sa.DefaultExpiry} {
		var options []sa.CacheOption
		if expiry != sa.DefaultExpiry {
			options = append(options, sa.WithExpiry(expiry))
		}
		onRig(t, func(r *rig) {
			r.fill()
			r.fabric.SetSL(7, 15)
			r.fabric.SetSL(8, 15)
			r.pass(expiry * 9 / 10)
			r.wantSL(7, slOf(7))
			r.pass(expiry / 10)
			r.wantSL(7, 15)
			if path := must(r.cache.PathToGUID(r.Context(), r.port(8).GUID)); path.SL != 15 {
				r.Errorf("by GUID, SL %d", path.SL)
			}
			r.wantSent(3)
			r.fabric.SetSL(7, 14)
			r.wantSL(7, 15)
			r.pass(expiry)
			r.wantSL(7, 14)
		}, options...)
	}
	onRig(t, func(r *rig) {
		r.fill()
		r.pass(1000 * time.Hour)
		r.wantSL(7, slOf(7))
		r.wantSent(1)
	}, sa.WithExpiry(0))
}

func TestInvalidate(t *testing.T) {
	for name, invalidate := range map[string]func(*sa.Cache){
		"one": func(c *sa.Cache) { c.Invalidate(0, 7, 0xffff) },
		"all": (*sa.Cache).InvalidateAll,
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, func(r *rig) {
				r.fill()
				r.fabric.SetSL(7, 15)
				invalidate(r.cache)
				if path := must(r.cache.PathToGUID(r.Context(), r.port(7).GUID)); path.SL != 15 {
					r.Errorf("by GUID, SL %d", path.SL)
				}
				r.wantSL(7, 15)
				r.wantSL(8, slOf(8))
				r.wantSent(map[string]uint64{"one": 2, "all": 3}[name])
			})
		})
		t.Run(name+", with old answers on their way", func(t *testing.T) {
			onRig(t, func(r *rig) {
				remove := r.fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Delay: 100 * time.Millisecond} })
				go r.wantSL(7, slOf(7))
				go r.fill()
				synctest.Wait()
				remove()
				r.fabric.SetSL(7, 15)
				invalidate(r.cache)
				r.wantSL(7, 15)
				r.pass(time.Second)
				r.wantSL(7, 15)
			})
		})
	}
}

func TestPinnedPaths(t *testing.T) {
	gid := func(guid ibmad.GUID) ibmad.GID { return ibmad.NewGID(0xfec0<<48, guid) }
	paths := []sa.PathRecord{{SGID: gid(1), DGID: gid(2), DLID: 9, SL: 14}, {SGID: gid(1), DGID: gid(2), DLID: 8, SL: 15}}

	alone := sa.NewCache(nil)
	alone.Pin(paths)
	if path, err := alone.PathToGUID(t.Context(), 2); path != paths[1] || err != nil {
		t.Errorf("with no client: %+v, %v", path, err)
	}
	onRig(t, func(r *rig) {
		r.cache.Pin(paths)
		r.fabric.MoveSM(r.port(5))
		r.pass(1000 * time.Hour)
		r.wantSL(8, 15)
		r.wantSL(9, 14)
		r.wantSent(0)
		r.wantSL(7, slOf(7))
		must(r.cache.PathToGUID(r.Context(), r.port(8).GUID))
		r.pass(1000 * time.Hour)
		r.wantSL(8, 15)

		r.fabric.SetLID(r.port(1), 100)
		r.pass(time.Second)
		r.wantSL(8, slOf(8))
	})
}

func TestAllAtOnce(t *testing.T) {
	onRig(t, func(r *rig) {
		r.delay(time.Millisecond)
		var callers sync.WaitGroup
		for i := range 8 {
			callers.Go(func() {
				for j := range 200 {
					lid := ibmad.LID(1 + (i*7+j)%22)
					r.wantSL(lid, slOf(lid))
					switch (i + j) % 40 {
					case 0:
						r.fill()
					case 10:
						r.cache.Invalidate(lid)
					case 20:
						r.cache.InvalidateAll()
					case 30:
						must(r.cache.PathToGUID(r.Context(), r.port(lid).GUID))
					}
				}
			})
		}
		callers.Wait()
	}, sa.WithExpiry(5*time.Millisecond))
}

func TestACutFillWithNoSwitch(t *testing.T) {
	var ports []*smp.Port
	for i := range ibmad.GUID(2) {
		port := smp.NewNode(smp.NodeInfo{Type: smp.CA, NumPorts: 1, NodeGUID: 10 + i}).AddPort(1, 20+i)
		port.Info.LID = ibmad.LID(1 + 4*i)
		ports = append(ports, port)
	}
	smp.Connect(ports[0], ports[1])
	topology := smp.NewSubnet([]*smp.Node{ports[0].Node, ports[1].Node})
	topology.Origin = ports[0]
	fabric := withSLs(topology)
	fabric.Intercept(func(request sim.Request) (fault sim.Fault) {
		if request.Method == ibmad.MethodGetTable {
			fault.Cut = 56 + 64
		}
		return fault
	})
	cache := sa.NewCache(attach(t, fabric))
	err := cache.Fill(t.Context())
	if paths := slices.Collect(cache.Paths()); err != nil || len(paths) != 2 || paths[1].SL != slOf(5) {
		t.Errorf("got %+v, %v", paths, err)
	}
}
