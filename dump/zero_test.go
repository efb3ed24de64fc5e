package dump_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/smp"
)

func TestNilAndEmptySubnets(t *testing.T) {
	for name, write := range map[string]func(io.Writer, *smp.Subnet) error{
		"topology": dump.WriteTopology,
		"ports":    dump.WritePorts,
		"links":    dump.WriteLinks,
		"Slurm":    dump.WriteSlurmTopology,
		"JSON": func(_ io.Writer, s *smp.Subnet) error {
			_, err := s.MarshalJSON()
			return err
		},
	} {
		if err := write(io.Discard, nil); !errors.Is(err, smp.ErrNoSubnet) {
			t.Errorf("%s of nil: %v", name, err)
		}
		if err := write(io.Discard, &smp.Subnet{}); err != nil {
			t.Errorf("%s of an empty subnet: %v", name, err)
		}
	}
	dump.NameMap(nil).Apply(nil)
	if got := dump.Diff(nil, wholeTopology(t, elmAndOak)); len(got) != 3 || len(dump.NewGUID2LID(nil)) != 0 {
		t.Errorf("since no subnet: %v", got)
	}
}

func TestZeroValues(t *testing.T) {
	for i, write := range []func(zero bool) error{
		func(zero bool) error { return dump.WriteLFTs(io.Discard, zeroOrNil[dump.LFT](zero)) },
		func(zero bool) error { return dump.WriteLIDMatrix(io.Discard, zeroOrNil[dump.HopTable](zero)) },
		func(zero bool) error { return dump.WriteSL2VL(io.Discard, zeroOrNil[dump.SL2VL](zero)) },
		func(zero bool) error {
			return dump.WritePaths(io.Discard, slices.Values(zeroOrNil[dump.PathBlock](zero)))
		},
	} {
		if zeroErr, nilErr := write(true), write(false); zeroErr != nil || nilErr == nil {
			t.Errorf("writer %d: %v for a zero table, and %v for nil", i, zeroErr, nilErr)
		}
	}
	_, hasVLs := new(dump.SL2VL).Table(0, 0)
	if hasVLs || new(dump.HopTable).Row(0) != nil || new(dump.LFT).Destination(1) != nil || new(dump.Error).Error() == "" {
		t.Error("a zero table has entries, or a zero error no text")
	}
	if _, err := json.Marshal([]any{dump.Change{}, dump.Change{}.String(), &smp.Node{}, &smp.Port{}, &smp.NodeError{}}); err != nil {
		t.Error(err)
	}
}

func zeroOrNil[T any](zero bool) []*T {
	if zero {
		return []*T{new(T)}
	}
	return []*T{nil}
}
