package bench_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// recordedSweep discovers a subnet, looks up its SLs and reads every port. It
// records that in a new file, unless the path is empty.
func recordedSweep(b *testing.B, port ibmad.Transport, path string) {
	b.Helper()
	if path != "" {
		file, err := os.Create(path)
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		port = capture.Record(port, file)
	}
	client := ibmad.NewClient(port)
	subnet, err := smp.Discover(b.Context(), client)
	if err != nil {
		b.Fatal(err)
	}
	paths := sa.NewCache(client)
	err = paths.Fill(b.Context())
	for _, failure := range pma.Sweep(b.Context(), client, subnet, paths) {
		err = errors.Join(err, failure)
	}
	if err := errors.Join(err, client.Close()); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkRecording times a sweep of 2,048 hosts with and without a capture to
// a file. x-recorded is how many times as long it takes with one.
func BenchmarkRecording(b *testing.B) {
	topology := sim.FatTree(2048, 64)
	compare := func(b *testing.B, open func() ibmad.Transport) {
		b.Helper()
		dir, runs := b.TempDir(), 0
		sideBySide(b, func() { recordedSweep(b, open(), "") }, map[string]func(){"recorded": func() {
			runs++
			recordedSweep(b, open(), filepath.Join(dir, fmt.Sprint(runs)))
		}})
	}
	for _, way := range []string{"simulate", "relay", "ibsim"} {
		b.Run(way, func(b *testing.B) {
			var socket string
			if way == "simulate" {
				socket = testutil.StartSimulate(b, "--sm", "--delay", testutil.DeviceTime.String(),
					testutil.WriteTopology(b, topology)).Socket
			} else {
				direct := testutil.StartIBSim(b, topology)
				direct.StartOpenSM(b)
				if socket = direct.Socket; way == "relay" {
					socket = direct.Relay(b, testutil.DeviceTime).Socket
				}
			}
			compare(b, func() ibmad.Transport {
				port, err := ibsim.Dial(socket, "")
				must(b, err)
				return port
			})
		})
	}
	// The worst case: no system call and no wait, so nothing hides the recording.
	b.Run("sim", func(b *testing.B) { compare(b, sim.New(topology).Attach) })
}

// BenchmarkMaddump lists the capture of such a sweep, beside tshark.
func BenchmarkMaddump(b *testing.B) {
	tshark, path := testutil.Need(b, "tshark", "tshark"), filepath.Join(b.TempDir(), "sweep.pcap")
	recordedSweep(b, sim.New(sim.FatTree(2048, 64)).Attach(), path)
	run := func(b *testing.B, cmd *exec.Cmd) {
		b.Helper()
		if cmd.Stdout = io.Discard; cmd.Run() != nil {
			b.Fatal(cmd, cmd.ProcessState)
		}
	}
	for _, form := range []struct{ name, ours, theirs string }{
		{"brief", "--brief", "-n"}, {"fields", "--brief=false", "-nOinfiniband"},
	} {
		b.Run(form.name, func(b *testing.B) {
			sideBySide(b, func() { run(b, testutil.Command(b, "maddump", form.ours, path)) },
				map[string]func(){"tshark": func() { run(b, exec.Command(tshark, form.theirs, "-r", path)) }})
		})
	}
}
