package main

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sim"
)

func TestBadCables(t *testing.T) {
	for _, tc := range []struct {
		name    string
		spoil   func(*sim.Subnet)
		want    []string
		wantErr error
	}{
		{"a sound subnet", func(*sim.Subnet) {}, nil, nil},
		{"a bad cable", func(s *sim.Subnet) {
			s.SetCounter(s.Node("leaf-02").Port(1), pma.SymbolErrorCounter, 7)
		}, []string{"leaf-02[1] to host-003 mlx5_0[1]"}, nil},
		{"a hung host", func(s *sim.Subnet) { s.Kill(s.Node("host-004 mlx5_0")) }, nil, ibmad.ErrTimeout},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// On synctest's clock, the wait for a hung host takes no real time.
			synctest.Test(t, func(t *testing.T) {
				fabric := sim.New(sim.FatTree(8, 4))
				tc.spoil(fabric)
				got, err := badCables(t.Context(), fabric.Attach())
				if !slices.Equal(got, tc.want) || !errors.Is(err, tc.wantErr) {
					t.Errorf("got %q, %v; want %q, %v", got, err, tc.want, tc.wantErr)
				}
			})
		})
	}
}
