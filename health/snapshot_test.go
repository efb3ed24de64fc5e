package health_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/internal/wholefile"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var freeze = flag.String("freeze", "", "write a fixture with today's facts to this new `FILE`")

func saved(tb testing.TB, facts *health.Facts) []byte {
	tb.Helper()
	var file bytes.Buffer
	if err := facts.Save(&file); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func restored(tb testing.TB, facts *health.Facts, options ...health.Option) *health.Facts {
	tb.Helper()
	again, err := health.Load(bytes.NewReader(saved(tb, facts)), options...)
	if err != nil {
		tb.Fatal(err)
	}
	return again
}

// allForms returns a report as text, JSON and HTML.
func allForms(tb testing.TB, report *health.Report) string {
	tb.Helper()
	text := bytes.NewBufferString(report.String())
	if err := errors.Join(json.NewEncoder(text).Encode(report), report.WriteHTML(text)); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

// judgeTwice judges facts, and makes sure that their snapshot gives the same report.
func judgeTwice(tb testing.TB, facts *health.Facts) *health.Report {
	tb.Helper()
	report, again := health.Judge(facts), health.Judge(restored(tb, facts, health.WithEarlier(facts.Earlier)))
	if allForms(tb, report) != allForms(tb, again) {
		tb.Errorf("the facts give\n%v\nand their snapshot\n%v", report, again)
	}
	return report
}

const secret = 0x5ec2e75ec2e75ec2

// richFacts has something in every field, from a subnet with keys and many faults.
func richFacts(t *testing.T) (facts *health.Facts) {
	t.Helper()
	topology := sim.FatTree(16, 8, sim.WithAggregationNodes())
	plan, planErr := dump.ReadCablingPlan(strings.NewReader(written(t, dump.WriteTopology, topology)))
	conf, _, confErr := dump.ReadPartitions(
		strings.NewReader("Default=0x7fff, ipoib: mgid=ff12:401b::1, sl=1\n ALL=full;\nstorage=0x20: 0x1234=full;"))
	policy, policyErr := qos.ReadPolicy(strings.NewReader("qos-ulps\ndefault : 0\niser : 2\nend-qos-ulps\n"))
	if err := errors.Join(planErr, confErr, policyErr); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		f, keys := start(t, topology, ibmad.WithSAKey(secret)), smp.Keys{Default: secret}
		leaf := f.Node("leaf-02")
		f.SetModule(leaf.Port(5), dim)
		f.SetBitErrors(leaf.Port(6), mlx.BitErrors{Raw: 1e-4, Effective: 1e-7, Bits: 1e12})
		f.SetRate(leaf.Port(3), pma.SymbolErrorCounter, 50)
		f.SetLinkStatus(leaf.Port(7), mlx.LinkStatus{Code: mlx.StatusBadSignal})
		f.SetLastDown(leaf.Port(7), mlx.LinkDown{Blame: mlx.LocalSide, Local: mlx.DownBitErrors})
		f.AddGroupMember(sa.MCMemberRecord{
			MGID: ibmad.GID{0xff, 0x12}, MLID: 0xc000, PKey: 0xffff,
			PortGID: ibmad.NewGID(topology.Origin.Info.GIDPrefix, topology.Origin.GUID), JoinState: smp.JoinFull,
		})
		f.route(leaf, f.Node("leaf-01").Port(2).Peer, smp.NoRoute)
		f.gather(health.WithWait(0))
		f.edits = nil
		f.Kill(f.Node("host-012 mlx5_0"))
		f.SetKeys(keys)
		f.SetPMKeys(keys)
		f.SetVendorKeys(keys)
		f.SetSAKey(secret)
		time.AfterFunc(30*time.Second, func() { f.Disconnect(f.Node("leaf-04").Port(1)) })
		facts = f.gather(health.WithKeys(keys), health.WithPMKeys(keys), health.WithVendorKeys(keys), health.WithWait(time.Minute),
			health.WithPlan(plan), health.WithPartitions(conf), health.WithPolicy(policy), health.WithQoS(100),
			health.WithNames(dump.NameMap{leaf.GUID: "second leaf"}))
	})
	return facts
}

func TestEveryFactIsSaved(t *testing.T) {
	facts := richFacts(t)
	for field, value := range reflect.ValueOf(*facts).Fields() {
		if value.IsZero() && field.Name != "Earlier" {
			t.Errorf("richFacts has no %s, so nothing shows that it is saved", field.Name)
		}
	}
	want, got := describe(facts), describe(restored(t, facts))
	if !slices.Equal(want, got) {
		t.Errorf("lost:\n%s\ngained:\n%s", strings.Join(missingLines(want, got), "\n"), strings.Join(missingLines(got, want), "\n"))
	}
	judgeTwice(t, facts)
}

func unpacked(tb testing.TB, snapshot []byte) []byte {
	tb.Helper()
	_, frame, _ := bytes.Cut(snapshot, []byte("\n"))
	plain, err := zstd.DecodeTo(nil, frame)
	if err != nil {
		tb.Fatal(err)
	}
	return plain
}

func packed(plain []byte) []byte { return zstd.EncodeTo([]byte("ibkit snapshot 1\n"), plain) }

func TestASnapshotHasNoKeys(t *testing.T) {
	facts := richFacts(t)
	for p := range facts.Subnet.Ports() {
		p.Info.MKey = secret // as a port that does not protect it shows it
	}
	asJSON, err := json.Marshal(facts)
	if err != nil {
		t.Fatal(err)
	}
	all := append(unpacked(t, saved(t, facts)), bytes.ToLower(asJSON)...)
	for _, form := range [][]byte{
		binary.BigEndian.AppendUint64(nil, secret), binary.LittleEndian.AppendUint64(nil, secret), binary.AppendUvarint(nil, secret),
		fmt.Append(nil, secret), fmt.Appendf(nil, "%x", secret),
	} {
		if bytes.Contains(all, form) {
			t.Errorf("the key shows as %q", form)
		}
	}
	if facts.Subnet.Origin.Info.MKey != secret {
		t.Error("saving changed the facts")
	}
}

func TestFactsAsJSON(t *testing.T) {
	facts, again := richFacts(t), new(health.Facts)
	text, err := json.Marshal(facts)
	if err := errors.Join(err, json.Unmarshal(text, again)); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(describe(facts), describe(again)) {
		t.Error("the facts have changed")
	}
	for _, want := range []string{
		`"SymbolErrorCounter":{"count":3`, `"gaps":{"counters":"read counters`, `"lost":[{"port":{"node":"leaf-03"`,
	} {
		if !bytes.Contains(text, []byte(want)) {
			t.Errorf("no %s in the JSON", want)
		}
	}
	if json.Unmarshal([]byte(`{"subnet":{}}`), again) == nil {
		t.Error("no error for JSON without a snapshot")
	}
}

func TestDamagedSnapshots(t *testing.T) {
	good := saved(t, richFacts(t))
	plain := unpacked(t, good)
	flipped := slices.Clone(good)
	flipped[len(flipped)-1]++
	nodes := bytes.Index(plain, []byte("LMCUnknown")) + len("LMCUnknown")
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"newer":          {bytes.Replace(good, []byte("1\n"), []byte("2\n"), 1), "a newer ibkit"},
		"a newer field":  {packed(bytes.Replace(plain, []byte("Interval"), []byte("Interva2"), 1)), "a newer ibkit"},
		"copied as text": {bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n")), "copied as text"},
		"no version":     {[]byte("ibkit snapshot x\n"), "no version"},
		"one byte wrong": {flipped, "damaged"},
		"twice":          {packed(slices.Concat(plain, plain)), "damaged"},
		"past the limit": {packed(binary.AppendUvarint(slices.Clone(plain[:nodes]), 1<<30)), "over 2 GiB"},
	} {
		if facts, err := health.Load(bytes.NewReader(c.file)); facts != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	for size := len("ibkit snapshot "); size < len(good); size += 1 + min(size, len(good)-size)/8 {
		if _, err := health.Load(bytes.NewReader(good[:size])); !errors.Is(err, dump.ErrTruncated) {
			t.Errorf("cut after %d of %d bytes: %v", size, len(good), err)
		}
	}
	if _, err := dump.ReadTopology(bytes.NewReader(good)); err == nil || !strings.Contains(err.Error(), "it is a snapshot") {
		t.Errorf("as a topology: %v", err)
	}
}

func TestSaveFile(t *testing.T) {
	facts, dir := &health.Facts{Subnet: tree()}, t.TempDir()
	for name, c := range map[string]struct {
		file     string
		replaced bool
	}{
		"new":        {filepath.Join(dir, "new"), true},
		"empty":      {testutil.WriteFile(t, "empty", ""), true},
		"a snapshot": {testutil.WriteFile(t, "old", "ibkit snapshot 1\n"), true},
		"other":      {testutil.WriteFile(t, "notes", "keep this"), false},
		"a folder":   {dir, false},
		"no folder":  {filepath.Join(dir, "none", "new"), false},
	} {
		before, _ := os.ReadFile(c.file)
		if new(health.Facts).SaveFile(c.file) == nil {
			t.Errorf("%s: no error without a subnet", name)
		}
		if after, _ := os.ReadFile(c.file); !bytes.Equal(before, after) {
			t.Errorf("%s: a failure changed the file", name)
		}
		err := facts.SaveFile(c.file)
		if after, _ := os.ReadFile(c.file); (err == nil) != c.replaced || bytes.Equal(before, after) == c.replaced {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzSnapshot changes what is inside the compression, whose checksum would stop all else.
func FuzzSnapshot(f *testing.F) {
	frozen, err := os.ReadFile(fixture)
	if err != nil {
		f.Fatal(err)
	}
	small, _ := health.Load(strings.NewReader(database(f)))
	f.Add(unpacked(f, frozen))
	f.Add(unpacked(f, saved(f, small)))
	earlier, _ := health.Load(bytes.NewReader(frozen))
	f.Fuzz(func(t *testing.T, plain []byte) {
		facts, err := health.Load(bytes.NewReader(packed(plain)), health.WithEarlier(earlier))
		if err != nil {
			return
		}
		if report := health.Judge(facts); strings.ContainsAny(report.String(), "\x1b\r") || allForms(t, report) == "" {
			t.Errorf("%q", report)
		}
	})
}

const fixture = "testdata/version-1.snapshot"

// A fixture is never written again. Every later release must find in it each value that
// the file beside it lists. When Facts gains a field, add another with -freeze.
func TestFrozenSnapshot(t *testing.T) {
	if *freeze != "" {
		facts := richFacts(t)
		values := zstd.EncodeTo(nil, []byte(strings.Join(describe(facts), "\n")))
		if err := wholefile.Create(*freeze, facts.Save); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(*freeze+".values.zst", values, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	names, _ := filepath.Glob("testdata/*.snapshot")
	if !slices.Contains(names, filepath.FromSlash(fixture)) {
		t.Errorf("%s is gone", fixture)
	}
	for _, name := range names {
		checkFrozen(t, name)
	}
}

func checkFrozen(t *testing.T, name string) {
	t.Helper()
	frozen, err := os.ReadFile(name)
	values, valuesErr := os.ReadFile(name + ".values.zst")
	facts, loadErr := health.Load(bytes.NewReader(frozen))
	values, zstdErr := zstd.DecodeTo(nil, values)
	if err := errors.Join(err, valuesErr, loadErr, zstdErr); err != nil {
		t.Fatal(err)
	}
	if missing := missingLines(strings.Split(string(values), "\n"), describe(facts)); len(missing) > 0 {
		t.Errorf("lost:\n%s", strings.Join(missing, "\n"))
	}
	got := culprits(health.Judge(facts))
	for _, want := range []string{
		"error unanswered host-012 mlx5_0", "error unanswered host-013 mlx5_0", "error bit-errors second leaf[6]",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no %q among %q", want, got)
		}
	}
}

func TestSnapshotsOfPublishedFiles(t *testing.T) {
	for _, folder := range []string{"topology", "topology-ports", "subnet-lst"} {
		names, _ := filepath.Glob(filepath.Join(testutil.Shared(t, "public/"+folder), "*"))
		for _, name := range names {
			t.Run(filepath.Base(name), func(t *testing.T) { loadFile(t, name) }) // which compares the two reports
		}
	}
}
