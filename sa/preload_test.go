package sa_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// pathBlock returns a block of a dump. A path is "LID SL", or a LID that is unreachable.
func pathBlock(guid ibmad.GUID, base ibmad.LID, paths ...string) string {
	text := fmt.Sprintf("Channel Adapter %v, base LID %d, \"oak\", port 1\n# LID  : SL : MTU : RATE\n", guid, base)
	for _, path := range paths {
		var lid, sl int
		if n, _ := fmt.Sscan(path, &lid, &sl); n == 1 {
			text += fmt.Sprintf("0x%04X : UNREACHABLE\n", lid)
		} else {
			text += fmt.Sprintf("0x%04X : %-2d : 4   : 16  \n", lid, sl)
		}
	}
	return text + "\n"
}

// preloaded lists a cache as LID=GUID/SL.
func preloaded(cache *sa.Cache) string {
	var all []string
	for path := range cache.Paths() {
		all = append(all, fmt.Sprintf("%d=%x/%d", path.DLID, uint64(path.DGID.GUID()), path.SL))
	}
	return strings.Join(all, " ")
}

func TestPreloadAgreesWithOpenSM(t *testing.T) {
	response, err := os.ReadFile("testdata/torus-lash/half-world.response")
	if err != nil {
		t.Fatal(err)
	}
	const headers, recordSize = 56, 64
	var want []sa.PathRecord
	for data := range slices.Chunk(response[headers:], recordSize) {
		var record sa.PathRecord
		if err := record.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		want = append(want, record)
	}
	file, err := os.Open("testdata/torus-lash/opensm-path-records.dump")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	cache := sa.NewCache(nil)
	// With no Seek, as a pipe.
	warnings, err := cache.Preload(t.Context(), iotest.HalfReader(file), sa.WithPort(want[0].SGID.GUID(), want[0].SLID))
	if n := len(slices.Collect(cache.Paths())); err != nil || warnings != nil || n != 50 || len(want) != 50 {
		t.Fatalf("%d paths for %d, %v, %v", n, len(want), warnings, err)
	}
	for _, record := range want {
		byLID, _ := cache.PathToLID(t.Context(), record.DLID)
		byGID, _ := cache.PathToGID(t.Context(), record.DGID)
		if byLID != record || byGID != record {
			t.Errorf("by LID %+v\nby GID %+v\nwant   %+v", byLID, byGID, record)
		}
	}
}

func TestPreloadFindsEveryLIDOfReferenceSubnets(t *testing.T) {
	for _, name := range []string{"fattree", "fattree-lmc2", "irregular-lmc1", "torus-dor", "torus-minhop"} {
		t.Run(name, func(t *testing.T) {
			open := func(file string) io.Reader {
				path := "testdata/" + name + "/" + file
				if name != "irregular-lmc1" {
					path = testutil.Shared(t, "opensm/"+name+"/"+file)
				}
				data, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				return strings.NewReader(string(data))
			}
			lfts, _, err := dump.ReadLFTs(open("opensm-lfts.dump"))
			if err != nil {
				t.Fatal(err)
			}
			table, cache := lfts[0], sa.NewCache(nil)
			warnings, err := cache.Preload(t.Context(), open("opensm-path-records.dump"), sa.WithPort(table.Switch, table.LID))
			if err != nil || warnings != nil {
				t.Fatal(warnings, err)
			}
			for lid, port := range table.Destinations {
				path, err := cache.PathToLID(t.Context(), ibmad.LID(lid))
				if (err == nil) != (port != nil) || port != nil && path.DGID.GUID() != port.GUID {
					t.Errorf("LID %d: %v, %v; want %v", lid, path.DGID, err, port)
				}
			}
		})
	}
}

func TestPreloadGivesLIDsToTheirPorts(t *testing.T) {
	for _, c := range []struct{ name, file, want, warning string }{
		{"LMC", pathBlock(0xb, 4) + pathBlock(0xa, 1, "1 0", "4 1", "5 2", "6 3", "7 4"), "1=a/0 4=b/1 5=b/2 6=b/3 7=b/4", ""},
		{"an unreachable LID is no gap", pathBlock(0xa, 1, "1 0", "4", "5", "6 3") + pathBlock(0xb, 4), "1=a/0 6=b/3", ""},
		{"gap", pathBlock(0xa, 1, "1 0", "4 1", "6 3", "7 4") + pathBlock(0xb, 4),
			"1=a/0 4=b/1 6=0/3 7=0/4", "line 1: no block, and so no GID, for LIDs 6, 7"},
		{"alignment", pathBlock(0xa, 1, "1 0", "2 0", "6 1", "7 2", "8 3") + pathBlock(0xb, 6),
			"1=a/0 2=0/0 6=b/1 7=b/2 8=0/3", "for LIDs 2, 8"},
		{"any order", pathBlock(0xa, 1, "5 2", "1 0", "4 1") + pathBlock(0xb, 4), "1=a/0 4=b/1 5=b/2", ""},
		{"ports with no LID", pathBlock(0xb, 0) + pathBlock(0xc, 0) + pathBlock(0xd, 65535) + pathBlock(0xa, 1, "1 0"), "1=a/0", ""},
		{
			"two ports with one LID", pathBlock(0xb, 4) + pathBlock(0xc, 4) + pathBlock(0xb, 4) + pathBlock(0xa, 1, "1 0", "4 1", "5 1"),
			"1=a/0 4=0/1 5=0/1",
			"line 4: duplicate LID 4: port 0x000000000000000c has it here, and port 0x000000000000000b at line 1",
		},
		{"another port with our LID", pathBlock(0xb, 1, "1 7") + pathBlock(0xa, 1, "1 0"), "1=a/0", "duplicate LID 1"},
		{"repeated lines", pathBlock(0xa, 1, "1 0", "1 0", "4 1", "4 2") + pathBlock(0xb, 4), "1=a/0", "several lines for LIDs 1, 4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache := sa.NewCache(nil)
			warnings, err := cache.Preload(t.Context(), strings.NewReader(c.file), sa.WithPort(0xa, 1))
			got := preloaded(cache)
			if err != nil || got != c.want || len(warnings) != min(len(c.warning), 1) ||
				!strings.Contains(fmt.Sprint(warnings), c.warning) {
				t.Errorf("%s, %v, %v", got, warnings, err)
			}
		})
	}
}

// A dump can be cut between two blocks, and they are not in the order of the LIDs.
func TestPreloadGivesALostBlocksLIDsToNoNeighbor(t *testing.T) {
	for _, count := range []int{1, 4} {
		var paths []string
		for lid := count; lid < 14*count; lid++ {
			paths = append(paths, fmt.Sprint(lid, " 0"))
		}
		var file string
		for host := 1; host < 13; host++ { // the block of host 13 is lost
			file += pathBlock(ibmad.GUID(host), ibmad.LID(host*count), paths...)
		}
		cache := sa.NewCache(nil)
		warnings, err := cache.Preload(t.Context(), strings.NewReader(file), sa.WithPort(1, 0))
		want := fmt.Sprintf("%d=c/0 %d=0/0", 13*count-1, 13*count)
		got := preloaded(cache)
		if err != nil || !strings.Contains(got, want) || len(warnings) != 1 || !errors.Is(warnings[0], dump.ErrTruncated) {
			t.Errorf("%d LIDs a host: %s, %v, %v", count, got, warnings, err)
		}
	}
}

func TestPreloadStopsAt128LIDs(t *testing.T) {
	var paths []string
	for lid := 256; lid <= 384; lid++ {
		paths = append(paths, fmt.Sprint(lid, " 0"))
	}
	cache := sa.NewCache(nil)
	_, err := cache.Preload(t.Context(), strings.NewReader(pathBlock(0xa, 256, paths...)), sa.WithPort(0xa, 0))
	if got := preloaded(cache); err != nil || !strings.HasSuffix(got, "383=a/0 384=0/0") {
		t.Error(got, err)
	}
}

func TestPreloadTakesTheCallersSettings(t *testing.T) {
	cache := sa.NewCache(nil)
	file := pathBlock(0xa, 2, "2 0", "3 0", "4 1", "5 2") + pathBlock(0xb, 4)
	_, err := cache.Preload(t.Context(), strings.NewReader(file), sa.WithPort(0xa, 0),
		sa.WithPrefix(0xfec0<<48), sa.WithPKey(0x8001), sa.WithSubnetTimeout(20))
	if err != nil {
		t.Fatal(err)
	}
	want := sa.PathRecord{
		SGID: ibmad.NewGID(0xfec0<<48, 0xa), DGID: ibmad.NewGID(0xfec0<<48, 0xb),
		SLID: 2, DLID: 4, Reversible: true, PKey: 0x8001, SL: 1,
		MTUSelector: sa.Exactly, MTU: ibmad.MTU2048, RateSelector: sa.Exactly, Rate: 16, PacketLifeSelector: sa.Exactly, PacketLife: 20,
	}
	if got, err := cache.PathToGUID(t.Context(), 0xb); got != want {
		t.Errorf("%+v, %v", got, err)
	}
	if got, err := cache.PathToLID(t.Context(), 3); err != nil || got.PacketLife != 0 {
		t.Errorf("to our own second LID: %+v, %v", got, err)
	}
}

func TestFailedPreloadLeavesTheCache(t *testing.T) {
	good := pathBlock(0xa, 1, "1 0", "4 1") + pathBlock(0xb, 4, "1 0", "4 1")
	newer := strings.ReplaceAll(good, ": 1 ", ": 2 ")
	cache := sa.NewCache(nil)
	if _, err := cache.Preload(t.Context(), strings.NewReader(good), sa.WithPort(0xa, 1)); err != nil {
		t.Fatal(err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx    context.Context
		file   string
		option sa.PreloadOption
		is     error
		want   string
	}{
		{t.Context(), newer, sa.WithPort(0xc, 1), sa.ErrStaleDump, "the dump is stale: it has no block for port 0x000000000000000c"},
		{t.Context(), newer, sa.WithPort(0xa, 9), sa.ErrStaleDump,
			"line 1: the dump is stale: port 0x000000000000000a has LID 1 in it, but 9 now"},
		{t.Context(), pathBlock(0xa, 0), sa.WithPort(0xa, 0), sa.ErrStaleDump, "has no LID"},
		{t.Context(), newer[:len(newer)-26], sa.WithPort(0xa, 1), dump.ErrTruncated, "line 6: cut short"},
		{t.Context(), newer + "0x0005 : ?\n", sa.WithPort(0xa, 1), nil, "line 11: damaged path"},
		{t.Context(), newer, sa.WithPKey(1), nil, "WithPort"},
		{ended, newer, sa.WithPort(0xa, 1), context.Canceled, ""},
	} {
		_, err := cache.Preload(c.ctx, strings.NewReader(c.file), c.option)
		if err == nil || c.is != nil && !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.want) ||
			preloaded(cache) != "1=a/0 4=b/1" {
			t.Errorf("%v, leaving %s; want %s", err, preloaded(cache), c.want)
		}
	}
	_, err := cache.Preload(t.Context(), strings.NewReader(pathBlock(0xa, 1, "1 3", "4")+pathBlock(0xb, 4)), sa.WithPort(0xa, 1))
	_, missErr := cache.PathToGUID(t.Context(), 0xb)
	if err != nil || preloaded(cache) != "1=a/3" || !errors.Is(missErr, sa.ErrNoPath) {
		t.Errorf("after a dump in which a port is unreachable: %s, %v, %v", preloaded(cache), err, missErr)
	}
}

func TestPreloadOnALivePort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { preloadOnALivePort(t, false) })
}

func TestPreloadOnAPortWithAnMKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { preloadOnALivePort(t, true) })
}

func preloadOnALivePort(t *testing.T, hasMKey bool) {
	t.Helper()
	topology := sim.FatTree(8, 4)
	us, listed, unlisted := topology.Nodes[1].Port(1), topology.Nodes[2].Port(1), topology.Nodes[3].Port(1)
	us.Info.SubnetTimeout = 21
	fabric := sim.New(topology)
	if hasMKey {
		fabric.SetKeys(smp.Keys{Default: 7})
	}
	fabric.SetSL(unlisted.LID(), 6)
	client := ibmad.NewClient(fabric.AttachAt(us))
	defer client.Close()
	file := pathBlock(us.GUID, us.LID(), fmt.Sprint(listed.LID(), " 5")) + pathBlock(listed.GUID, listed.LID())

	cache, log := sa.NewCache(client), fabric.Record()
	if _, err := cache.Preload(t.Context(), strings.NewReader(file), sa.WithPort(listed.GUID, 0)); err == nil {
		t.Error("took the paths of another port")
	}
	if _, err := cache.Preload(t.Context(), strings.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	time.Sleep(10 * sa.DefaultExpiry)
	path, err := cache.PathToLID(t.Context(), listed.LID())
	if err != nil || path.SL != 5 || path.PacketLife != 21 || path.SLID != us.LID() || len(log.Requests()) != 1 {
		t.Errorf("%+v, %v, after %d requests", path, err, len(log.Requests()))
	}
	if log.Requests()[0].Class != ibmad.ClassSA {
		t.Error("an SMP without the key raises a trap")
	}
	if sl, err := cache.SL(t.Context(), unlisted.LID()); sl != 6 || err != nil {
		t.Errorf("a miss: SL %d, %v", sl, err)
	}

	// Preloading right after a move must not be undone when the cache notices the move.
	fabric.SetLID(us, 100)
	if _, err := cache.Preload(t.Context(), strings.NewReader(file)); !errors.Is(err, sa.ErrStaleDump) {
		t.Errorf("after a change of LID: %v", err)
	}
	file = strings.Replace(file, fmt.Sprint("base LID ", us.LID()), "base LID 100", 1)
	if _, err := cache.Preload(t.Context(), strings.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Minute)
	if sl, err := cache.SL(t.Context(), listed.LID()); sl != 5 || err != nil {
		t.Errorf("SL %d, %v", sl, err)
	}
}

func TestPreloadOnTheManagersPortAndWithNoSA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := sim.FatTree(8, 4)
		us, other := topology.Origin, topology.Nodes[2].Port(1)
		us.Info.SubnetTimeout = 21
		fabric := sim.New(topology)
		cache := sa.NewCache(attach(t, fabric))
		file := pathBlock(us.GUID, us.LID(), fmt.Sprint(us.LID(), " 0"), fmt.Sprint(other.LID(), " 5")) +
			pathBlock(other.GUID, other.LID())
		for wantWarnings, life := range []uint8{21, sa.DefaultSubnetTimeout} {
			warnings, err := cache.Preload(t.Context(), strings.NewReader(file))
			path, _ := cache.PathToLID(t.Context(), other.LID())
			if err != nil || len(warnings) != wantWarnings || path.SL != 5 || path.PacketLife != life {
				t.Errorf("%+v, %v, %v", path, warnings, err)
			}
			fabric.Intercept(func(sim.Request) sim.Fault { return sim.Fault{Drop: true} })
		}
	})
}

func FuzzPreload(f *testing.F) {
	f.Add(pathBlock(0xb, 4) + pathBlock(0xa, 1, "1 0", "4 1", "5", "6 3", "9 2"))
	f.Fuzz(func(t *testing.T, file string) {
		cache := sa.NewCache(nil)
		_, err := cache.Preload(t.Context(), strings.NewReader(file), sa.WithPort(0xa, 0))
		for path := range cache.Paths() {
			if _, encodeErr := path.AppendBinary(nil); err != nil || encodeErr != nil || path.MTU.Bytes() == 0 || !path.SLID.IsUnicast() {
				t.Fatalf("%+v, %v, %v", path, err, encodeErr)
			}
		}
	})
}

func ExampleCache_Preload() {
	file := strings.NewReader(`Channel Adapter 0x0002c90000000011, base LID 1, "oak mlx5_0", port 1
0x0001 : 0  : 5   : 16
0x0004 : 2  : 4   : 16

Channel Adapter 0x0002c90000000021, base LID 4, "elm mlx5_0", port 1
0x0001 : 2  : 4   : 16
0x0004 : 0  : 5   : 16

`)
	ctx := context.Background()
	cache := sa.NewCache(nil) // with a client, it knows its port
	if _, err := cache.Preload(ctx, file, sa.WithPort(0x0002c90000000011, 1)); err != nil {
		fmt.Println(err)
		return
	}
	path, err := cache.PathToLID(ctx, 4)
	fmt.Println(path.DGID, path.SL, path.MTU, err)
	// Output: fe80::2:c900:0:21 2 2048 <nil>
}
