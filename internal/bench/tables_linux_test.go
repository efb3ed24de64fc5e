package bench_test

import (
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// tablesFiles routes a subnet, and writes its tables and its lid matrix.
func tablesFiles(b *testing.B, subnet *smp.Subnet) (lfts, matrix string) {
	b.Helper()
	tables, err := lft.Route(subnet, lft.WithMinHop())
	must(b, err)
	return createFile(b, "opensm-lfts.dump", func(w io.Writer) error { return lft.WriteTables(w, tables) }),
		createFile(b, "opensm-lid-matrix.dump", func(w io.Writer) error {
			hops, err := lft.MinHops(subnet)
			if err != nil {
				return err
			}
			return lft.WriteHops(w, hops)
		})
}

// tablesAgainstWC times job and wc -l on the same files in turn.
func tablesAgainstWC(b *testing.B, job func(), files ...string) {
	b.Helper()
	wc := testutil.Need(b, "wc", "coreutils")
	var size int64
	for _, file := range files {
		info, err := os.Stat(file)
		must(b, err)
		size += info.Size()
	}
	b.ReportAllocs()
	var peer time.Duration
	for b.Loop() {
		job()
		b.StopTimer()
		start := time.Now()
		must(b, exec.Command(wc, append([]string{"-l"}, files...)...).Run())
		peer += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(size)/1e6, "file-MB")
	b.ReportMetric(b.Elapsed().Seconds()/peer.Seconds(), "time/wc")
}

// tablesEngineTime returns how long OpenSM's file engine takes from opening the
// lid matrix to closing the tables, which it reads one after the other.
func tablesEngineTime(b *testing.B, subnet *smp.Subnet, lfts, matrix string) time.Duration {
	b.Helper()
	fabric := testutil.StartIBSim(b, subnet)
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	must(b, err)
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	for file, event := range map[string]uint32{matrix: unix.IN_OPEN, lfts: unix.IN_CLOSE_NOWRITE} {
		_, err := unix.InotifyAddWatch(fd, file, event|unix.IN_ONESHOT)
		must(b, err)
	}
	took := make(chan time.Duration, 1)
	go func() {
		defer close(took)
		var start time.Time
		// Each watch gives its event, and then one that says that it is over.
		for i := range 3 {
			if _, err := events.Read(make([]byte, unix.SizeofInotifyEvent)); err != nil {
				return
			} else if i == 0 {
				start = time.Now()
			}
		}
		took <- time.Since(start)
	}()
	sm := fabric.StartOpenSM(b, "-R", "file", "-U", lfts, "-M", matrix)
	defer sm.Stop(b)
	if !strings.Contains(sm.Log(), "file tables configured") {
		b.Fatalf("OpenSM did not load the files:\n%s", sm.Log())
	}
	return <-took
}

func tablesReadBoth(b *testing.B, lfts, matrix string) func() {
	b.Helper()
	return func() {
		if got, want := len(readFile(b, lfts, tablesReadLFTs)), len(readFile(b, matrix, dump.ReadLIDMatrix)); got != want {
			b.Fatalf("%d forwarding tables, but %d of hops", got, want)
		}
	}
}

// BenchmarkTablesAgainstOpenSM reads the tables and the lid matrix of 8,192 hosts.
func BenchmarkTablesAgainstOpenSM(b *testing.B) {
	subnet := sim.FatTree(8192, 64)
	lfts, matrix := tablesFiles(b, subnet)
	peer := tablesEngineTime(b, subnet, lfts, matrix)
	tablesAgainstWC(b, tablesReadBoth(b, lfts, matrix), lfts, matrix)
	b.ReportMetric(peer.Seconds(), "opensm-s")
	b.ReportMetric(peer.Seconds()*float64(b.N)/b.Elapsed().Seconds(), "x-opensm")
}

// BenchmarkTablesRead reads and writes the files of several kinds of subnet.
func BenchmarkTablesRead(b *testing.B) {
	for _, c := range []struct {
		name   string
		subnet func() *smp.Subnet
	}{
		{"fattree-8192", func() *smp.Subnet { return sim.FatTree(8192, 64) }},
		{"fattree-128", func() *smp.Subnet { return sim.FatTree(128, 16) }},
		{"torus-2048", func() *smp.Subnet { return sim.Torus([]int{8, 8, 8}, 4) }},
		{"random-lmc2", func() *smp.Subnet { return sim.Random(1, 300, 1500, sim.WithLMC(2)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			lfts, matrix := tablesFiles(b, c.subnet())
			tables, hops := readFile(b, lfts, tablesReadLFTs), readFile(b, matrix, dump.ReadLIDMatrix)
			b.Run("lfts", func(b *testing.B) {
				tablesAgainstWC(b, func() { readFile(b, lfts, tablesReadLFTs) }, lfts)
				b.ReportMetric(float64(len(tables)*len(tables[0].Ports))/1e6, "tables-MB")
			})
			b.Run("matrix", func(b *testing.B) {
				tablesAgainstWC(b, func() { readFile(b, matrix, dump.ReadLIDMatrix) }, matrix)
				b.ReportMetric(float64(len(hops)*len(hops[0].Hops))/1e6, "tables-MB")
			})
			b.Run("write-lfts", func(b *testing.B) {
				tablesAgainstWC(b, func() { must(b, dump.WriteLFTs(io.Discard, tables)) }, lfts)
			})
			b.Run("write-matrix", func(b *testing.B) {
				tablesAgainstWC(b, func() { must(b, dump.WriteLIDMatrix(io.Discard, hops)) }, matrix)
			})
		})
	}
}

// BenchmarkPreload takes one port's paths from the 400 MB dump of 4,000 ports, through
// the library and through "ibkit paths".
func BenchmarkPreload(b *testing.B) {
	const ports, ours = 4000, ibmad.GUID(0x0002c90300000000 + 77)
	for _, c := range []struct {
		name string
		path func(*rand.Rand) dump.Path
	}{
		{"one-sl", func(*rand.Rand) dump.Path { return dump.Path{MTU: ibmad.MTU4096, Rate: 16} }},
		{"random-sls", func(r *rand.Rand) dump.Path { return dump.Path{SL: ibmad.SL(r.IntN(8)), MTU: ibmad.MTU4096, Rate: 16} }},
	} {
		b.Run(c.name, func(b *testing.B) {
			file := createFile(b, "opensm-path-records.dump", func(w io.Writer) error {
				return dump.WritePaths(w, func(yield func(*dump.PathBlock) bool) {
					random, paths := rand.New(rand.NewPCG(1, 2)), make([]dump.Path, ports)
					for _, i := range random.Perm(ports) {
						for j := range paths {
							paths[j] = c.path(random)
							paths[j].DLID = ibmad.LID(j + 1)
						}
						from := dump.EndPort{GUID: ours - 77 + ibmad.GUID(i), Type: smp.CA, Name: "host mlx5_0"}
						if !yield(&dump.PathBlock{EndPort: from, LID: ibmad.LID(i + 1), Port: 1, Paths: paths}) {
							return
						}
					}
				})
			})
			b.Run("library", func(b *testing.B) {
				tablesAgainstWC(b, func() {
					cache := sa.NewCache(nil)
					readFile(b, file, func(r io.Reader) ([]*dump.Error, error) { return cache.Preload(b.Context(), r, sa.WithPort(ours, 0)) })
					if _, err := cache.PathToLID(b.Context(), ports); err != nil {
						b.Fatal(err)
					}
				}, file)
			})
			b.Run("command", func(b *testing.B) {
				program := testutil.Command(b, "paths").Path
				timer := testutil.Need(b, "/usr/bin/time", "time")
				var peakKB float64
				tablesAgainstWC(b, func() {
					// A child of this process would inherit its peak of memory.
					result := testutil.Run(b, exec.Command(timer, "-f", "%M", program, "paths", file, "--port", ours.String()))
					kb, err := strconv.ParseFloat(strings.TrimSpace(result.Stderr), 64)
					if err != nil || len(result.Lines()) != ports {
						b.Fatalf("%d paths: %s", len(result.Lines()), result.Stderr)
					}
					peakKB = max(peakKB, kb)
				}, file)
				b.ReportMetric(peakKB*1024/1e6, "peak-MB")
			})
		})
	}
}

// BenchmarkPreloadedHit looks up each of 40,000 LIDs in turn, on every CPU: run it with -cpu 1,2.
func BenchmarkPreloadedHit(b *testing.B) {
	const lids = 40000
	block := &dump.PathBlock{EndPort: dump.EndPort{GUID: 1, Type: smp.CA}, LID: 1, Port: 1}
	for lid := range ibmad.LID(lids) {
		block.Paths = append(block.Paths, dump.Path{DLID: lid + 1, MTU: ibmad.MTU4096, Rate: 16})
	}
	var file strings.Builder
	must(b, dump.WritePaths(&file, slices.Values([]*dump.PathBlock{block})))
	cache, ctx := sa.NewCache(nil), b.Context()
	_, err := cache.Preload(ctx, strings.NewReader(file.String()), sa.WithPort(1, 1))
	must(b, err)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for lid := ibmad.LID(1); pb.Next(); lid = lid%lids + 1 {
			if path, err := cache.PathToLID(ctx, lid); err != nil || path.DLID != lid {
				b.Errorf("LID %d: %v, %v", lid, path.DLID, err)
				return
			}
		}
	})
}

func tablesReadLFTs(r io.Reader) ([]*dump.LFT, error) {
	tables, _, err := dump.ReadLFTs(r)
	return tables, err
}
