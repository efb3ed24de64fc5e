package smp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Turn on the LED of each switch.
func ExampleVisit_Pipe() {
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
	visit, lit := smp.NewVisit(client, subnet, ends), 0
	err = visit.Pipe(ctx, func(s *smp.Sender) error {
		if err := s.Verify(); err != nil {
			return err
		}
		led := smp.LEDInfo{On: true}
		err := s.Set(0, &led)
		if err == nil && led.On {
			lit++
		}
		return err
	})
	fmt.Println(lit, err, visit.Holes())
	// Output: 3 <nil> []
}

func TestSendStopsAtTheFirstError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, _, visit := visitSaved(t, 4)
		bad := errors.New("a bad reply")
		err := visit.Pipe(t.Context(), func(s *smp.Sender) error {
			sent, reported := 0, 0
			request := func(int) smp.Request {
				sent++
				return smp.Request{Reply: new(smp.NodeInfo)}
			}
			err := s.Send(100, request, func(i int, err error) error {
				if reported++; i == 5 {
					return bad
				}
				return err
			})
			if sent != reported || sent > 5+ibmad.MaxPerAddress {
				t.Errorf("%d sent, and %d reported", sent, reported)
			}
			return err
		})
		if err != nil || !errors.Is(visit.Device(0).Err(), bad) {
			t.Error(err, visit.Holes())
		}
	})
}

func TestSendRefusesAValueThatDoesNotFit(t *testing.T) {
	_, client, visit := visitSaved(t, 4)
	err := visit.Pipe(t.Context(), func(s *smp.Sender) error { return s.Set(0, &smp.SwitchInfo{LifeTimeValue: 255}) })
	if err != nil || visit.Device(0).Err() == nil || client.Stats().Sent != 0 {
		t.Errorf("%v and %v, after %d MADs", err, visit.Holes(), client.Stats().Sent)
	}
}
