package lft_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestUnknownLMC(t *testing.T) {
	const dir = "testdata/tree-lmc2/"
	unknown := must(dump.ReadTopology(open(t, dir+"opensm-subnet.lst")))(t)
	known := must(unknown.WithLMC(2))(t)
	want := must(lft.Route(known, lft.WithMinHop()))(t)
	for _, file := range []string{"opensm-lfts.dump", "opensm.fdbs", "dump_fts.txt"} {
		tables := loaded(t, fileText(t, dir+file), unknown)
		sameTables(t, tables, want)
		set(t, tables, "leaf-01", 7, smp.NoRoute) // the last LID of the first host
		if result := must(tables.Check())(t); result.Unreachable != 3 {
			t.Errorf("%s:\n%v", file, result)
		}
	}
	hops, _, err := lft.LoadHops(open(t, dir+"opensm-lid-matrix.dump"), known)
	sameTables(t, routed(t, known, lft.WithHops(must(hops, err)(t))), want)

	// Tables for fewer LIDs do not settle it, nor do a few wrong entries in them.
	few := routed(t, must(unknown.WithLMC(1))(t))
	set(t, few, "leaf-01", 6, 1)
	_, _, loading := lft.Load(strings.NewReader(dumpOf(t, few)), unknown)
	_, routing := lft.Route(unknown)
	_, checking := lft.New(unknown).Check()
	_, tracing := lft.New(unknown).Trace(unknown.PortByLID(4), 9)
	for _, err := range []error{loading, routing, checking, tracing} {
		if !errors.Is(err, smp.ErrUnknownLMC) {
			t.Error(err)
		}
	}

	dense := sim.FatTree(4, 4)
	dense.LMCUnknown = true
	must(lft.Route(dense))(t)
}
