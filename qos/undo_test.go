package qos_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func TestEverySLThatWorksIsProtected(t *testing.T) {
	for _, c := range []struct{ name, conf, want string }{
		{"starved", plain + "qos_vlarb_low 0:4,1:4,2:4,4:4,5:4,6:4,7:4", "starved 3,11"},
		{"dropped", plain + "qos_sl2vl 0,1,2,15,4,5,6,7,0,1,2,3,4,5,6,7", "dropped 3"},
		{"preempted", plain + "qos_high_limit 255\nqos_vlarb_high 0:1,1:1,2:1,4:1,5:1,6:1,7:1", "preempted 3,11"},
		{"merged with one that is not in use", plain + "qos_sl2vl 0,1,2,1,4,5,6,7,0,1,2,3,4,5,6,7", ""},
		{"merged with one that is", plain + "qos_sl2vl 0,0,2,3,4,5,6,7,0,1,2,3,4,5,6,7", "merged 0,1"},
	} {
		plan, err := qos.NewPlan(stateOf(t, sim.FatTree(2, 4), plain, smp.VLs8), readConfig(t, c.conf), qos.SLs(0, 1))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range plan.Hazards {
			got = append(got, fmt.Sprint(f.Kind, " ", f.SLs))
		}
		if got := strings.Join(slices.Compact(got), "; "); got != c.want {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyItsKindLetsAHazardPass(t *testing.T) {
	topology, _ := oneSwitch(nil)
	f := start(t, topology)
	plan := f.plan(plain + "qos_sl2vl 15")
	plan.Hazards = nil
	if _, err := plan.Apply(t.Context(), f.client, qos.WithAllow(qos.Starved)); !errors.Is(err, qos.ErrUnsafe) || len(f.sets()) > 0 {
		t.Fatalf("%v, %d Sets", err, len(f.sets()))
	}
	if _, err := plan.Apply(t.Context(), f.client, qos.WithAllow(qos.Dropped)); err != nil {
		t.Error(err)
	}
	if _, err := new(qos.Plan).Apply(t.Context(), f.client, qos.WithForce()); err == nil {
		t.Error("the zero Plan was applied")
	}
}

func throughAFile(tb testing.TB, state *qos.State) *qos.State {
	tb.Helper()
	var file bytes.Buffer
	if err := qos.WriteState(&file, state); err != nil {
		tb.Fatal(err)
	}
	saved, err := qos.LoadState(&file, state.Subnet)
	if err != nil {
		tb.Fatal(err)
	}
	return saved
}

// byInput gives a port SL2VL tables as a routing engine would.
func (f *fabric) byInput(p *smp.Port, vl ibmad.VL) {
	for in := range p.Node.NumPorts() + 1 {
		table := smp.SL2VLTable{VLs: qos.Mapping{0: vl + ibmad.VL(in%2)}}
		if _, err := smp.Set(f.tb.Context(), f.client, p.Address(), smp.SL2VLModifier(in, p.Num), table); err != nil {
			f.tb.Fatal(err)
		}
	}
}

// The state to go back to drops an SL, starves others and has a routing engine's tables.
func TestUndoAfterEachSet(t *testing.T) {
	const before = plain + "qos_sl2vl 0,0,15,3\nqos_vlarb_low 0:4,1:4"
	for _, edit := range []func(*smp.Node){nil, notOptimized, basePort0} {
		for good, failed := 0, true; failed; good++ {
			synctest.Test(t, func(t *testing.T) {
				topology, name := oneSwitch(edit)
				f := start(t, topology)
				f.apply(before)
				f.byInput(f.port(name, 2), 0)
				was, sets := f.read(), 0
				heal := f.Intercept(func(r sim.Request) sim.Fault {
					if r.Method == ibmad.MethodSet {
						sets++
					}
					return sim.Fault{Drop: sets > good}
				})
				_, err := newPlan(t, was, everything, 0).Apply(t.Context(), f.client, qos.WithForce())
				failed = err != nil
				heal()

				plan, err := qos.NewUndoPlan(f.read(), throughAFile(t, was))
				if err == nil {
					_, err = plan.Apply(t.Context(), f.client)
				}
				if now := f.read(); err != nil || !reflect.DeepEqual(now.Ports, was.Ports) {
					t.Fatalf("after %d Sets: %v\n%v", good, err, plan)
				}
			})
		}
	}
}

func TestUndoSeesWhatHappenedSince(t *testing.T) {
	topology, name := oneSwitch(nil)
	f := start(t, topology)
	saved := throughAFile(t, f.read())
	f.apply(everything)
	f.byInput(f.port(name, 2), 4)
	state := f.read()
	fewer := *state.Ports[f.subnet.Origin]
	fewer.VLs = smp.VLs2
	state.Ports[f.subnet.Origin] = &fewer

	plan, err := qos.NewUndoPlan(state, saved)
	if !smp.IsPartial(err) || len(plan.Changes) != 6 || brief(plan.Hazards) != "routed [] 1 []" {
		t.Errorf("%v\n%v", err, plan)
	}
}

// A state that any release saved opens in every later one.
func TestLoadStateOfVersion1(t *testing.T) {
	file, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	subnet := sim.FatTree(2, 4)
	state, err := qos.LoadState(bytes.NewReader(file), subnet)
	if err != nil {
		t.Fatal(err)
	}
	want := qos.Tables{
		VLs: smp.VLs4, HighLimit: 6, High: qos.Arbitration{{VL: 1, Weight: 9}, {}}, Low: qos.Arbitration{{VL: 0, Weight: 255}},
		SL2VL: []qos.Mapping{{1: 1, 15: 15}},
	}
	if got := state.Ports[subnet.Origin]; len(state.Ports) != 1 || !reflect.DeepEqual(*got, want) {
		t.Errorf("%d ports, %+v", len(state.Ports), got)
	}
	for _, c := range []struct{ old, new, want string }{
		{`"version":1`, `"version":2`, "version 2"},
		{"ibkit-qos-state", "other", "not a saved QoS state"},
		{`"vls":4`, `"vls":3`, "group 1: OperationalVLs"},
		{"[1,9]", "[16,9]", "no VL 16"},
		{"0,15", "0,16", "sl2vl"},
		{"0x0002", "0x0003", "none of its ports"},
		{"}]}", "", "not a whole"},
	} {
		_, err := qos.LoadState(strings.NewReader(strings.Replace(string(file), c.old, c.new, 1)), subnet)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.new, err, c.want)
		}
	}
}

// endless repeats a text for ever, and counts what was read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.read+i)%len(e.text)]
	}
	e.read += len(p)
	return len(p), nil
}

func TestLoadStateRefusesJunkEarly(t *testing.T) {
	const head = `{"format":"ibkit-qos-state","version":1,"groups":[`
	for _, c := range []struct {
		start, repeated, want string
		most                  int
	}{
		{head, "{},", "group 1: it has no ports", 1 << 16},
		{head, `{"vls":1},`, "group 1: it has no ports", 1 << 16},
		{"[", "{},", "not a saved QoS state", 1 << 16},
		{"", "{},", "not a saved QoS state", 1 << 16},
		{"{", `"version":1,`, "not a saved QoS state", 1 << 16},
		{head + `{"sl2vl":["`, "0", "more than 16 MB", 17 << 20},
	} {
		junk := &endless{text: c.repeated}
		_, err := qos.LoadState(io.MultiReader(strings.NewReader(c.start), junk), sim.FatTree(2, 4))
		if err == nil || !strings.Contains(err.Error(), c.want) || junk.read > c.most {
			t.Errorf("%s%s...: %v after %d bytes", c.start, c.repeated, err, junk.read)
		}
	}
}

func FuzzLoadState(f *testing.F) {
	file, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(file)
	subnet := sim.FatTree(2, 4)
	now := stateOf(f, subnet, plain, smp.VLs4)
	f.Fuzz(func(t *testing.T, file []byte) {
		state, err := qos.LoadState(bytes.NewReader(file), subnet)
		if err != nil {
			return
		}
		if again := throughAFile(t, state); !reflect.DeepEqual(again.Ports, state.Ports) {
			t.Errorf("saved as %v, loaded as %v", state.Ports, again.Ports)
		}
		if plan, err := qos.NewUndoPlan(now, state); plan == nil {
			t.Error(err)
		}
	})
}
