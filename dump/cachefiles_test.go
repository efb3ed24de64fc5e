package dump_test

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

const (
	elmMKeys     = "0x0002c90000000011 0x00000000005ec2e7\n\n0x0002c90000000a00 0x0000000000c0ffee\n\n"
	elmNeighbors = "0x0002c90000000011:1 0x0002c90000000a00:17\n\n0x0002c90000000a00:17 0x0002c90000000011:1\n\n"
	elmGUID2LID  = "0x0002c90000000011 0x0008 0x000b\n\n0x0002c90000000a00 0x0001 0x0001\n\n"
	elmNames     = "# names\n0x0002c90000000a00 \"elm  leaf\" # rack 1\n"
)

func TestReadNameMap(t *testing.T) {
	got, err := dump.ReadNameMap(strings.NewReader("\ufeffNames as of 2026\r\n" + elmNames + `
	0X2C90000000010	oak 1  # bare
0x0002c90000000a00 "second"
0x0002c90000000020
0x0002c90000000020 # no name yet
0x0002c90000000020 ""
0x0002c90000000020 "rack #2"
0002c90000000030 "no prefix"
1000000 decimal
0002:c900:0000:0040 Büro`))
	want := dump.NameMap{
		0x2c90000000a00: "elm  leaf", 0x2c90000000010: "oak 1", 0x2c90000000020: "rack #2",
		0x2c90000000030: "no prefix", 1000000: "decimal", 0x2c90000000040: "Büro",
	}
	if err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	subnet := wholeTopology(t, elmTopology)
	got.Apply(subnet)
	if n := subnet.Nodes[0]; n.Name() != "elm  leaf" || n.Description != "elm-leaf" {
		t.Errorf("name %q, description %q", n.Name(), n.Description)
	}
	if names, err := dump.ReadNameMap(strings.NewReader("# none yet\n")); err != nil || len(names) != 0 {
		t.Errorf("only comments: %v, %v", names, err)
	}
	if _, err := dump.ReadNameMapFile(filepath.Join(t.TempDir(), "none")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a named file that is missing: %v", err)
	}
}

func errorOnly[T any](read func(io.Reader) (T, error)) func(string) error {
	return func(text string) error {
		_, err := read(strings.NewReader(text))
		return err
	}
}

func TestSmallFilesRefuse(t *testing.T) {
	names, keys := errorOnly(dump.ReadNameMap), errorOnly(dump.ReadMKeys)
	neighbors, lids := errorOnly(dump.ReadNeighbors), errorOnly(dump.ReadGUID2LID)
	for _, c := range []struct {
		read       func(string) error
		text, want string
	}{
		{names, elmNames + "0x0002c9000000001z oak\n", `line 3: "0x0002c9000000001z" is not a GUID`},
		{names, elmNames + "Ox0002c90000000010 oak\n", "line 3: "},
		{names, elmNames + `0x0002c90000000010 "oa`, "line 3: cut short"},
		{names, "oak is 0x0002c90000000010\n", "nothing in it looks like a node name map"},
		{names, elmNames + "0x0002c90000000010 " + strings.Repeat("x", 257), "line 3: a name is longer than 256 bytes"},
		{names, elmMKeys, "it is a guid2mkey file"},
		{names, elmTopology, "it is a topology"},
		{keys, elmMKeys + "0x0002c90000000021 0xc0ffeez\n", "line 5: want a port GUID and a 64-bit key"},
		{keys, elmMKeys + "0x0002c900000000210xc0ffee\n", "line 5: want a port GUID and a 64-bit key"},
		{keys, elmMKeys + "0x0002c90000000011 0xc0ffee\n", "line 5: an earlier line gives this port another value"},
		{keys, strings.TrimSuffix(elmMKeys, "e\n\n"), "line 3: cut short"},
		{keys, elmGUID2LID, "it is a guid2lid file"},
		{neighbors, elmNeighbors + "0x0002c90000000021:300 0x0002c90000000a00:2\n", "line 5: want the two ends"},
		{neighbors, elmMKeys, "it is a guid2mkey file"},
		{lids, elmGUID2LID + "0x0002c90000000021 0x0009 0x0008\n", "line 5: want a port GUID, and its first and last"},
		{lids, elmGUID2LID + "0x0002c90000000021 0xc000 0xc000\n", "line 5: want"},
		{lids, elmGUID2LID + "0x0002c90000000021 0x0001 0x001", "line 5: cut short"},
	} {
		err := c.read(c.text)
		if _, ok := errors.AsType[*dump.Error](err); !ok || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "c0ffe") {
			t.Errorf("%q: got %v, want %q and no key", c.text, err, c.want)
		}
	}
}

func TestReadKeyFiles(t *testing.T) {
	path := testutil.WriteFile(t, "guid2mkey", elmMKeys)
	if _, err := dump.ReadKeyFiles(path); err == nil || !strings.Contains(err.Error(), "needs OpenSM's neighbors file") {
		t.Errorf("without neighbors: %v", err)
	}
	if _, err := dump.ReadKeyFiles(testutil.WriteFile(t, "empty", "")); err == nil || !strings.Contains(err.Error(), "no keys") {
		t.Errorf("an empty file: %v", err)
	}
	keys, err := dump.ReadKeyFiles(testutil.WriteFile(t, "same", replaced(elmMKeys, "5ec2e7", "c0ffee")))
	if err != nil || keys.Default != 0xc0ffee {
		t.Errorf("one key for all: %x, %v", uint64(keys.Default), err)
	}
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "neighbors"), []byte(elmNeighbors), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, filepath.Dir(path)} {
		keys, err := dump.ReadKeyFiles(name)
		if err != nil || keys.Along(0x2c90000000011, ibmad.NewRoute(1)) != 0xc0ffee ||
			keys.Along(0x2c90000000011, ibmad.NewRoute(1, 17)) != 0x5ec2e7 {
			t.Errorf("%s: %+v, %v", name, keys, err)
		}
	}
}

func TestWriteGUID2LID(t *testing.T) {
	ranges, err := dump.ReadGUID2LID(strings.NewReader(elmGUID2LID))
	var text strings.Builder
	if err := errors.Join(err, dump.WriteGUID2LID(&text, ranges)); err != nil || text.String() != elmGUID2LID {
		t.Errorf("got %q, %v", &text, err)
	}
	text.Reset()
	ranges[1<<63] = dump.LIDRange{}
	if err := dump.WriteGUID2LID(&text, ranges); err == nil || text.Len() > 0 {
		t.Errorf("with LID 0: wrote %q, error %v", &text, err)
	}
}

// OpenSM takes our guid2lid, and we read the three files that it leaves.
func TestOpenSMCacheFiles(t *testing.T) {
	subnet := sim.FatTree(6, 4, sim.WithLMC(1))
	want := dump.GUID2LID{}
	for guid, lids := range dump.NewGUID2LID(subnet) {
		want[guid] = dump.LIDRange{First: lids.First + 100, Last: lids.Last + 100}
	}
	var text strings.Builder
	if err := dump.WriteGUID2LID(&text, want); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Dir(testutil.WriteFile(t, "guid2lid", text.String()))
	fabric := testutil.StartIBSim(t, subnet)
	fabric.StartOpenSMIn(t, dir, "", "-l", "1")
	if got := dump.NewGUID2LID(fabric.Discover(t)); !maps.Equal(got, want) {
		t.Errorf("the subnet has %v, want %v", got, want)
	}

	// OpenSM saves its neighbors last, some time after the subnet is up, and says nothing of it.
	for start := time.Now(); time.Since(start) < time.Minute && topologyFile(t, filepath.Join(dir, "neighbors")) == ""; {
		fabric.Discover(t)
	}
	got, err := dump.ReadGUID2LID(strings.NewReader(topologyFile(t, filepath.Join(dir, "guid2lid"))))
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("OpenSM's guid2lid: %v, %v", got, err)
	}
	keys, err := dump.ReadKeyFiles(dir)
	if err != nil || len(keys.ByPort) != len(want) {
		t.Fatalf("OpenSM's keys: %v, %v", keys.ByPort, err)
	}
	for p := range subnet.Ports() {
		if p.Peer != nil && keys.Neighbors[smp.PortID{GUID: p.GUID, Num: p.Num}] != (smp.PortID{GUID: p.Peer.GUID, Num: p.Peer.Num}) {
			t.Errorf("OpenSM's neighbors lack %v", p)
		}
	}
}

func fuzzSmallFile(f *testing.F, seed string, read func(string) error) {
	f.Helper()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		if err := read(text); err != nil && !errors.As(err, new(*dump.Error)) {
			t.Fatalf("%T: %v", err, err)
		}
	})
}

func FuzzReadNameMap(f *testing.F)   { fuzzSmallFile(f, elmNames, errorOnly(dump.ReadNameMap)) }
func FuzzReadMKeys(f *testing.F)     { fuzzSmallFile(f, elmMKeys, errorOnly(dump.ReadMKeys)) }
func FuzzReadNeighbors(f *testing.F) { fuzzSmallFile(f, elmNeighbors, errorOnly(dump.ReadNeighbors)) }
func FuzzReadGUID2LID(f *testing.F)  { fuzzSmallFile(f, elmGUID2LID, errorOnly(dump.ReadGUID2LID)) }
