package sa_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestADumpPreloadsWhatTheSASays(t *testing.T) {
	for _, lmc := range []ibmad.LMC{0, 2, 7} {
		for _, cut := range []bool{false, true} {
			checkDump(t, lmc, cut)
		}
	}
}

func checkDump(t *testing.T, lmc ibmad.LMC, cut bool) {
	t.Helper()
	fabric := withSLs(sim.Random(1, 3, 4, sim.WithLMC(lmc)))
	if cut {
		cutTables(fabric)
	}
	ctx, client, ends := t.Context(), attach(t, fabric), slices.Collect(fabric.Topology().EndPorts())
	var file bytes.Buffer
	var calls int
	must(0, sa.WritePathDump(ctx, client, fabric.Topology(), &file, func(done, total int) {
		if calls++; done != calls || total != len(ends) {
			t.Errorf("progress %d of %d", done, total)
		}
	}))
	if sent := int(client.Stats().Sent); calls != len(ends) || !cut && lmc < 7 && sent != len(ends) {
		t.Errorf("LMC %d: %d queries and %d calls for %d ports", lmc, sent, calls, len(ends))
	}
	loaded, asking := sa.NewCache(client), sa.NewCache(client)
	if warnings, err := loaded.Preload(ctx, &file); warnings != nil || err != nil {
		t.Fatal(warnings, err)
	}
	for _, port := range ends {
		for lid := range port.LIDs() {
			before := client.Stats().Sent
			got := must(loaded.PathToLID(ctx, lid))
			if client.Stats().Sent != before {
				t.Errorf("LMC %d, cut %t: LID %d is missing", lmc, cut, lid)
			}
			want := must(asking.PathToLID(ctx, lid))
			if got.SL != want.SL || got.MTU != want.MTU || got.Rate != want.Rate || got.DGID != want.DGID {
				t.Errorf("LMC %d, cut %t: got %+v, want %+v", lmc, cut, got, want)
			}
		}
	}
}

func readAll(file []byte) error {
	for _, err := range dump.ReadPaths(bytes.NewReader(file)) {
		if err != nil {
			return err
		}
	}
	return nil
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestAnUnfinishedDumpIsRefused(t *testing.T) {
	fabric := sim.New(sim.FatTree(128, 16))
	client, subnet := attach(t, fabric), fabric.Topology()
	var file []byte
	var states []error
	must(0, sa.WritePathDump(t.Context(), client, subnet, writerFunc(func(p []byte) (int, error) {
		file = append(file, p...)
		states = append(states, readAll(file))
		return len(p), nil
	}), nil))
	for i, err := range states {
		if last := i == len(states)-1; len(states) < 4 || last && err != nil || !last && !errors.Is(err, dump.ErrTruncated) {
			t.Errorf("after write %d of %d: %v", i+1, len(states), err)
		}
	}

	var failed bytes.Buffer
	err := sa.WritePathDump(t.Context(), client, subnet, &failed, func(done, _ int) {
		if done == 3 {
			fabric.Intercept(forTables(sim.Fault{Status: ibmad.Status(sa.StatusNoResources)}))
		}
	})
	if !errors.Is(err, sa.StatusNoResources) || !errors.Is(readAll(failed.Bytes()), dump.ErrTruncated) {
		t.Errorf("got %v, and a file that gives %v", err, readAll(failed.Bytes()))
	}
}

func TestADumpNeedsTheSubnetAsItIs(t *testing.T) {
	for want, change := range map[string]func(*sim.Subnet, *smp.Subnet) *smp.Subnet{
		"it has gone":   func(f *sim.Subnet, s *smp.Subnet) *smp.Subnet { f.Disconnect(f.Topology().PortByLID(3)); return s },
		"has changed":   func(f *sim.Subnet, s *smp.Subnet) *smp.Subnet { f.SetLID(f.Topology().PortByLID(3), 99); return s },
		"is incomplete": func(_ *sim.Subnet, s *smp.Subnet) *smp.Subnet { return smp.NewSubnet(s.Nodes[:4]) },
		"no LID":        func(*sim.Subnet, *smp.Subnet) *smp.Subnet { return &smp.Subnet{} },
		"subnet":        func(*sim.Subnet, *smp.Subnet) *smp.Subnet { return nil },
		"LMC is not kn": func(_ *sim.Subnet, s *smp.Subnet) *smp.Subnet { s.LMCUnknown = true; return s },
	} {
		fabric := sim.New(sim.FatTree(8, 4))
		client := attach(t, fabric)
		err := sa.WritePathDump(t.Context(), client, change(fabric, must(smp.Discover(t.Context(), client))), io.Discard, nil)
		if err == nil || smp.IsPartial(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
