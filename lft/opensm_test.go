package lft_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// shape is a subnet, and the prefixes of its roots' names.
type shape struct {
	name  string
	build func(lmc ibmad.LMC) *smp.Subnet
	roots []string
}

// smallShapes returns the subnets for a comparison. Each seed gives another random
// one; IBKIT_SEEDS sets how many there are.
func smallShapes() []shape {
	all := []shape{
		{"fattree2", func(lmc ibmad.LMC) *smp.Subnet { return sim.FatTree(22, 12, sim.WithLMC(lmc)) }, []string{"spine"}},
		{"fattree3", func(lmc ibmad.LMC) *smp.Subnet { return sim.FatTree(41, 6, sim.WithLMC(lmc)) }, []string{"core"}},
		{"torus", func(lmc ibmad.LMC) *smp.Subnet { return sim.Torus([]int{4, 3, 2}, 1, sim.WithLMC(lmc)) }, []string{"switch-1-1-0"}},
	}
	seeds, _ := strconv.Atoi(os.Getenv("IBKIT_SEEDS"))
	for seed := range max(seeds, 2) {
		all = append(all, shape{fmt.Sprint("random", seed), func(lmc ibmad.LMC) *smp.Subnet {
			return sim.Random(uint64(seed)<<2|uint64(lmc), 9+seed%4*7, 30, sim.WithLMC(lmc))
		}, []string{"switch-03", "switch-04", "switch-09"}[:3-seed%3]})
	}
	return all
}

// managed is a subnet on ibsim that OpenSM has set up.
type managed struct {
	*testutil.IBSim
	sm     *testutil.OpenSM
	subnet *smp.Subnet
}

func manage(t *testing.T, model *smp.Subnet, engine, conf string, args ...string) managed {
	t.Helper()
	m := managed{IBSim: testutil.StartIBSim(t, model)}
	args = append(args, "-D", "0x43", "-R", engine, "-l", fmt.Sprint(uint8(model.Origin.LMC())))
	m.sm = m.StartOpenSMIn(t, t.TempDir(), conf, args...)
	if !strings.Contains(m.sm.Log(), engine+" tables configured") {
		t.Fatalf("OpenSM did not use its %s engine:\n%s", engine, m.sm.Log())
	}
	m.subnet = m.Discover(t)
	return m
}

func (m managed) file(name string) string { return filepath.Join(m.sm.Dir, name) }

func (m managed) tables(t *testing.T) *lft.Tables {
	t.Helper()
	client := m.Client(t)
	defer client.Close()
	return must(lft.Read(t.Context(), client, m.subnet))(t)
}

func rootsFile(t *testing.T, roots []ibmad.GUID) string {
	t.Helper()
	return testutil.WriteFile(t, "roots", strings.ReplaceAll(strings.Trim(fmt.Sprint(roots), "[]"), " ", "\n")+"\n")
}

// routed returns tables, even if some hosts have no path.
func routed(t failer, subnet *smp.Subnet, options ...lft.RouteOption) *lft.Tables {
	t.Helper()
	tables, err := lft.Route(subnet, options...)
	if tables == nil {
		t.Fatalf("%v", err)
	}
	return tables
}

func compareWithOpenSM(
	t *testing.T, model *smp.Subnet, engine string, roots []ibmad.GUID, conf string, options ...lft.RouteOption,
) {
	t.Helper()
	m := manage(t, model, engine, conf, "-a", rootsFile(t, roots))
	hops := minHops(m.subnet)
	switch engine {
	case "updn":
		hops = must(lft.UpDownHops(m.subnet, roots))(t)
	case "dor":
		options = append(options, lft.WithDOR())
	}
	tables := routed(t, m.subnet, append(options, lft.WithHops(hops))...)
	if engine == "updn" && turnsUp(m.tables(t), roots) != nil {
		if path := turnsUp(tables, roots); path != nil {
			t.Errorf("like one of OpenSM's, this path turns up:\n%v", path)
		}
		return
	}
	sameText(t, matrixOf(t, hops), fileText(t, m.file("opensm-lid-matrix.dump")))
	sameTables(t, tables, m.tables(t))
	sameText(t, dumpOf(t, tables), fileText(t, m.file("opensm-lfts.dump")))

	hops, warnings, err := lft.LoadHops(open(t, m.file("opensm-lid-matrix.dump")), m.subnet)
	if err != nil || len(warnings) > 0 {
		t.Fatal(warnings, err)
	}
	sameTables(t, routed(t, m.subnet, append(options, lft.WithHops(hops))...), tables)
}

func TestRouteEqualsOpenSM(t *testing.T) {
	for _, s := range smallShapes() {
		for _, engine := range []string{"minhop", "dor", "updn"} {
			for lmc := range ibmad.LMC(4) {
				t.Run(fmt.Sprintf("%s/%s/lmc%d", s.name, engine, lmc), func(t *testing.T) {
					t.Parallel()
					model := s.build(lmc)
					compareWithOpenSM(t, model, engine, guidsOf(model, s.roots...), "")
				})
			}
		}
	}
}

// odd has high port numbers, a cable from a switch to itself, a router, and a
// host with a port on each of two switches.
const odd = "h1-A1 A2-B200 A130-B64 A70-C1 A254-C129 B1-D3 C2-D250 C63-D251 A5-A6 D8-D140 h2-D1 i1-D200 j1-D201 r1-B2 k1-C3"

func TestOddSubnetsEqualOpenSM(t *testing.T) {
	withOdd := func(lmc ibmad.LMC) *smp.Subnet {
		subnet := cabled(odd)
		for p := range subnet.EndPorts() {
			p.Info.LID, p.Info.LMC = 0, lmc
			p.Node.Switch.EnhancedPort0 = p.Node.Type == smp.Switch
		}
		subnet.Origin = subnet.Nodes[0].Port(1)
		return subnet
	}
	for _, engine := range []string{"minhop", "dor", "updn"} {
		for _, c := range []struct {
			name, conf string
			model      *smp.Subnet
			options    []lft.RouteOption
		}{
			{"odd", "", withOdd(1), nil},
			{"switches with an LMC", "lmc_esp0 TRUE", withOdd(2), nil},
			{"switches with an LMC and load", "lmc_esp0 TRUE\nport_profile_switch_nodes TRUE", withOdd(2),
				[]lft.RouteOption{lft.WithSwitchLoad()}},
			{"switch load", "port_profile_switch_nodes TRUE", sim.Random(7, 20, 20, sim.WithLMC(1)),
				[]lft.RouteOption{lft.WithSwitchLoad()}},
		} {
			t.Run(engine+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				compareWithOpenSM(t, c.model, engine, guidsOf(c.model, "B", "switch-02"), c.conf, c.options...)
			})
		}
	}
}

func TestKeepEqualsOpenSM(t *testing.T) {
	for _, engine := range []string{"minhop", "dor"} {
		for _, lmc := range []ibmad.LMC{0, 2} {
			t.Run(fmt.Sprintf("%s/lmc%d", engine, lmc), func(t *testing.T) {
				t.Parallel()
				m := manage(t, sim.FatTree(41, 6, sim.WithLMC(lmc)), engine, "")
				old := m.tables(t)
				m.sm.SweepAfter(t, func() { m.Console(t, `Unlink "%s"[5]`, testutil.NodeID(node(m.subnet, "leaf-03"))) })
				m.subnet = m.Discover(t)
				options := []lft.RouteOption{lft.WithMinHop()}
				if engine == "dor" {
					options = append(options, lft.WithDOR())
				}
				kept := routed(t, m.subnet, append(options, lft.WithKeep(old))...)
				sameTables(t, kept, m.tables(t))
				if len(slices.Collect(lft.Diff(old, kept))) == 0 && engine == "minhop" {
					t.Error("no entry had to change")
				}
			})
		}
	}
}

// shuffled deals out the LIDs of the hosts anew, and those of the switches.
func shuffled(subnet *smp.Subnet, seed uint64) *smp.Subnet {
	random := rand.New(rand.NewPCG(seed, 0))
	for _, kind := range []smp.NodeType{smp.CA, smp.Switch} {
		ports := slices.DeleteFunc(slices.Collect(subnet.EndPorts()), func(p *smp.Port) bool { return p.Node.Type != kind })
		random.Shuffle(len(ports), func(i, j int) { ports[i].Info.LID, ports[j].Info.LID = ports[j].Info.LID, ports[i].Info.LID })
	}
	moved := smp.NewSubnet(subnet.Nodes)
	moved.Origin = subnet.Origin
	return moved
}

// OpenSM loads what we write, and moves it to other LIDs as we do.
func TestLoadEqualsOpenSMFileEngine(t *testing.T) {
	for _, s := range smallShapes()[1:4] {
		for lmc := range ibmad.LMC(4) {
			t.Run(fmt.Sprintf("%s/lmc%d", s.name, lmc), func(t *testing.T) {
				t.Parallel()
				before := s.build(lmc)
				file := dumpOf(t, routed(t, before, lft.WithDOR()))
				m := manage(t, shuffled(s.build(lmc), 1), "file", "", "-U", testutil.WriteFile(t, "lfts", file))
				tables := loaded(t, file, m.subnet)
				sameTables(t, tables, m.tables(t))
				if dumpOf(t, tables) == file {
					t.Error("no LID has moved")
				}
			})
		}
	}
}

func TestOpenSMLoadsOurMatrix(t *testing.T) {
	model := sim.Random(3, 14, 30, sim.WithLMC(1))
	hops := must(lft.UpDownHops(model, guidsOf(model, "switch-05")))(t)
	m := manage(t, model, "file", "", "-M", testutil.WriteFile(t, "matrix", matrixOf(t, hops)))
	sameTables(t, routed(t, model, lft.WithHops(hops)), m.tables(t))
}

func TestReferenceDumps(t *testing.T) {
	for name, options := range map[string][]lft.RouteOption{
		"fattree": nil, "fattree-lmc2": nil, "irregular-lmc1": nil, "torus-minhop": nil, "torus-dor": {lft.WithDOR()},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testutil.Shared(t, "opensm/"+name)
			subnet := must(dump.ReadTopology(open(t, dir+"/ibnetdiscover.txt")))(t)
			tables := must(lft.Route(subnet, append(options, lft.WithMinHop())...))(t)
			sameText(t, dumpOf(t, tables), fileText(t, dir+"/opensm-lfts.dump"))
			for _, file := range []string{"opensm-lfts.dump", "dump_fts.txt", "opensm.fdbs"} {
				sameTables(t, loaded(t, fileText(t, filepath.Join(dir, file)), subnet), tables)
			}
		})
	}
}

// histogram returns the rows of numbers under one of ibdmchk's headings.
func histogram(output, heading string) map[int]int64 {
	_, text, _ := strings.Cut(output, heading)
	text, _, _ = strings.Cut(text, "\n---")
	rows := map[int]int64{}
	for _, row := range regexp.MustCompile(`(?m)^ *(\d+) +(\d+)$`).FindAllStringSubmatch(text, -1) {
		key, _ := strconv.Atoi(row[1])
		rows[key], _ = strconv.ParseInt(row[2], 10, 64)
	}
	return rows
}

func TestCheckAgreesWithIBDMChk(t *testing.T) {
	ibdmchk := testutil.Need(t, "ibdmchk", "ibutils")
	verdicts := map[bool]int{}
	for _, s := range smallShapes() {
		for _, engine := range []string{"minhop", "dor", "updn"} {
			t.Run(s.name+"/"+engine, func(t *testing.T) {
				model := s.build(0)
				m := manage(t, model, engine, "", "-a", rootsFile(t, guidsOf(model, s.roots[0])))
				verdicts[compareWithIBDMChk(t, ibdmchk, m, false)]++
				if engine != "updn" { // which leaves gaps between switches, where ibdmchk stops
					verdicts[compareWithIBDMChk(t, ibdmchk, m, true)]++
				}
			})
		}
	}
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("want subnets with and without credit loops, got %v", verdicts)
	}
}

func compareWithIBDMChk(t *testing.T, ibdmchk string, m managed, all bool) (loops bool) {
	t.Helper()
	cmd := exec.Command(ibdmchk, "-s", m.file("opensm-subnet.lst"), "-f", m.file("opensm.fdbs"), "-m", os.DevNull)
	var options []lft.CheckOption
	if all {
		cmd.Args, options = append(cmd.Args, "-a"), append(options, lft.WithSwitchPaths())
	}
	output := testutil.Run(t, cmd).Stdout // it crashes after its verdict
	result := must(m.tables(t).Check(options...))(t)
	verdict := "-I- no credit loops found"
	if loops = len(result.CreditLoops) > 0; loops {
		verdict = "-E- credit loops in routing"
	}
	if !strings.Contains(output, verdict) || result.Unreachable > 0 ||
		!strings.Contains(output, fmt.Sprintf("Scanned:%d ", result.Paths)) {
		t.Fatalf("with switches: %v\n%v\nibdmchk:\n%s", all, result, output)
	}
	if all {
		return loops
	}
	lengths, lids := map[int]int64{}, map[int]int64{}
	for switches, paths := range result.Lengths {
		if paths > 0 {
			lengths[switches+1] = paths
		}
	}
	for _, load := range result.Loads {
		if load.Port.Peer.Node.Type == smp.Switch && load.LIDs > 0 {
			lids[load.LIDs]++
		}
	}
	if want := histogram(output, "LFT ROUTE HOP HISTOGRAM"); !maps.Equal(lengths, want) {
		t.Errorf("paths by their links: got %v, want %v", lengths, want)
	}
	want := histogram(output, "NUM DLIDS HISTOGRAM")
	if delete(want, 0); !maps.Equal(lids, want) {
		t.Errorf("links by their LIDs: got %v, want %v", lids, want)
	}
	return loops
}

func TestLASHPassesWithItsVLs(t *testing.T) {
	dir := "testdata/ring-lash"
	for _, moved := range []bool{false, true} {
		subnet := must(dump.ReadTopology(open(t, dir+"/ibnetdiscover.txt")))(t)
		if moved {
			subnet = shuffled(subnet, 2)
		}
		tables := loaded(t, fileText(t, dir+"/opensm-lfts.dump"), subnet)
		sls := must(lft.LoadSLs(open(t, dir+"/opensm-path-records.dump"), subnet))(t)
		vls := must(lft.LoadVLs(open(t, dir+"/opensm-sl2vl.dump"), subnet))(t)
		if result := must(tables.Check(lft.WithLanes(sls, vls), lft.WithSwitchPaths()))(t); !result.OK() {
			t.Errorf("with its VLs:\n%v", result)
		}
		if result := must(tables.Check())(t); len(result.CreditLoops) == 0 {
			t.Errorf("on one VL:\n%v", result)
		}
	}
}
