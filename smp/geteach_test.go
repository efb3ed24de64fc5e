package smp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// How many ports of each switch have no link?
func ExampleGetEach() {
	ctx := context.Background()
	client := ibmad.NewClient(sim.New(sim.FatTree(5, 8)).Attach())
	defer client.Close()
	subnet, err := smp.Discover(ctx, client)
	if err != nil {
		log.Print(err)
		return
	}

	var ends []*smp.Port
	for sw := range subnet.Switches() {
		ends = append(ends, sw.Port(0))
	}
	visit, down := smp.NewVisit(client, subnet, ends), make([]int, len(ends))
	err = smp.GetEach(ctx, visit, func(d *smp.Device) smp.Series[smp.PortInfo] {
		return smp.Series[smp.PortInfo]{
			Len:      int(d.End.Node.NumPorts()),
			Modifier: func(i int) ibmad.Modifier { return ibmad.Modifier(1 + i) },
			Take: func(_ int, info *smp.PortInfo) {
				if info.State == smp.StateDown {
					down[d.Index]++
				}
			},
		}
	})
	fmt.Println(down, err, visit.Holes())
	// Output: [0 0 3] <nil> []
}

// readPorts reads the PortInfo of the ports of each switch, and counts how often each came.
func readPorts(ctx context.Context, visit *smp.Visit, got map[*smp.Port]int) error {
	return smp.GetEach(ctx, visit, func(d *smp.Device) (ports smp.Series[smp.PortInfo]) {
		if node := d.End.Node; node.Type == smp.Switch {
			ports.Len, ports.Modifier = int(node.NumPorts()), func(i int) ibmad.Modifier { return ibmad.Modifier(1 + i) }
			ports.Take = func(i int, info *smp.PortInfo) {
				if port := node.Port(ibmad.PortNum(1 + i)); (info.State == smp.StateActive) == (port.Peer != nil) {
					got[port]++
				}
			}
		}
		return ports
	})
}

// failFromPort3 gives a fault to a node's requests about its later ports, and notes those.
func failFromPort3(fabric *sim.Subnet, name string, fault sim.Fault) map[ibmad.Modifier]bool {
	asked := map[ibmad.Modifier]bool{}
	fabric.Intercept(func(r sim.Request) sim.Fault {
		if r.Node.Name() != name || r.Modifier&0xff < 3 {
			return sim.Fault{}
		}
		asked[r.Modifier] = true
		return fault
	})
	return asked
}

func TestGetEach(t *testing.T) {
	const ports, victim = 16, "leaf-07"
	for _, c := range []struct {
		name  string
		fault sim.Fault
		want  error
		took  time.Duration
	}{
		{name: "sound"},
		{"silent", sim.Fault{Drop: true}, ibmad.ErrTimeout, 2637500 * time.Microsecond},
		{"refusing", sim.Fault{Status: ibmad.StatusUnsupportedAttribute}, errors.ErrUnsupported, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fabric, _, visit := visitSaved(t, 500) // more switches than are read at once
				asked := failFromPort3(fabric, victim, c.fault)
				got, began := map[*smp.Port]int{}, time.Now()
				if err := readPorts(t.Context(), visit, got); err != nil || time.Since(began) != c.took {
					t.Fatalf("%v after %v", err, time.Since(began))
				}
				want, unread := ports*len(slices.Collect(fabric.Topology().Switches())), visit.Holes()
				if c.want != nil {
					want -= ports - 2
					if unreadNodes(visit) != victim || !errors.Is(unread[0], c.want) || len(asked) > ibmad.MaxPerAddress {
						t.Errorf("unread %v after asking for %v", unread, asked)
					}
				} else if unread != nil {
					t.Error(unread)
				}
				if len(got) != want || slices.Max(slices.Collect(maps.Values(got))) != 1 {
					t.Errorf("got %d ports, want each of %d once", len(got), want)
				}
				if clear(asked); readPorts(t.Context(), visit, got) != nil || c.want != nil && len(asked) > 0 {
					t.Errorf("a second pass asked for %v", asked)
				}
			})
		})
	}
}

func TestGetEachEnds(t *testing.T) {
	for want, end := range map[error]func(*ibmad.Client, context.CancelFunc){
		context.Canceled: func(_ *ibmad.Client, cancel context.CancelFunc) { cancel() },
		ibmad.ErrClosed:  func(client *ibmad.Client, _ context.CancelFunc) { _ = client.Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			fabric, client, visit := visitSaved(t, 500)
			fabric.SetResponseTime(time.Millisecond)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(5*time.Millisecond, func() { end(client, cancel) })
			if err := readPorts(ctx, visit, map[*smp.Port]int{}); !errors.Is(err, want) || visit.Holes() != nil {
				t.Errorf("got %v and unread %v, want %v", err, visit.Holes(), want)
			}
		})
	}
}

func TestGetEachRefusesBadSeries(t *testing.T) {
	_, client, visit := visitSaved(t, 4)
	err := smp.GetEach(t.Context(), visit, func(*smp.Device) smp.Series[smp.PortInfo] { return smp.Series[smp.PortInfo]{Len: 1} })
	if err == nil || client.Stats().Sent != 0 {
		t.Errorf("with no functions: %v after %d MADs", err, client.Stats().Sent)
	}
	err = smp.GetEach(t.Context(), visit, func(*smp.Device) smp.Series[ibmad.ClassPortInfo] {
		return smp.Series[ibmad.ClassPortInfo]{
			Len: 9, Modifier: func(int) ibmad.Modifier { return 0 }, Take: func(int, *ibmad.ClassPortInfo) {},
		}
	})
	if unread := visit.Holes(); err != nil || len(unread) == 0 ||
		!errors.Is(unread[0], ibmad.ErrWrongClass) || client.Stats().Sent != 0 {
		t.Errorf("with another class: %v, %v", err, unread)
	}
}
