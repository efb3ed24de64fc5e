package testutil

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// OpenSM is a running subnet manager, which is stopped when the test ends.
type OpenSM struct {
	// Dir holds its cache (guid2lid) and its dump files. For the dumps of its
	// tables, start it with "-D", "0x43".
	Dir string

	sim    *IBSim
	daemon *daemon
}

// StartOpenSM starts OpenSM with the given arguments, such as "-R", "lash", and
// waits until the subnet is up. It does not sweep again by itself.
func (f Fabric) StartOpenSM(tb testing.TB, args ...string) *OpenSM {
	tb.Helper()
	return f.StartOpenSMIn(tb, tb.TempDir(), "", args...)
}

// StartOpenSMIn is [Fabric.StartOpenSM] with a folder that may hold a guid2lid
// file already, and with lines for opensm.conf.
func (f Fabric) StartOpenSMIn(tb testing.TB, dir, conf string, args ...string) *OpenSM {
	tb.Helper()
	return f.startOpenSM(tb, dir, conf, "SUBNET UP", args)
}

// StartStandbyOpenSM starts a further OpenSM, and waits until it stands by. It takes
// over within a second of the master's death.
func (f Fabric) StartStandbyOpenSM(tb testing.TB, args ...string) *OpenSM {
	tb.Helper()
	return f.startOpenSM(tb, tb.TempDir(), "sminfo_polling_timeout 200", "Entering STANDBY state", args)
}

// TryOpenSM is like [Fabric.StartOpenSMIn], but returns nil if OpenSM crashes, as
// some routing engines do on some subnets.
func (f Fabric) TryOpenSM(tb testing.TB, conf string, args ...string) *OpenSM {
	tb.Helper()
	sm, _ := f.tryOpenSM(tb, tb.TempDir(), conf, "SUBNET UP", args)
	return sm
}

func (f Fabric) startOpenSM(tb testing.TB, dir, conf, ready string, args []string) *OpenSM {
	tb.Helper()
	sm, log := f.tryOpenSM(tb, dir, conf, ready, args)
	if sm == nil {
		tb.Fatalf("OpenSM did not log %q:\n%s", ready, tail(log))
	}
	return sm
}

func (f Fabric) tryOpenSM(tb testing.TB, dir, conf, ready string, args []string) (_ *OpenSM, log string) {
	tb.Helper()
	path := Need(tb, "opensm", "opensm")
	confPath := filepath.Join(dir, "test-opensm.conf")
	must(tb, os.WriteFile(confPath, []byte(conf+"\nforce_log_flush TRUE\n"), 0o644))
	args = append([]string{"-F", confPath, "-f", "stdout", "--dump_files_dir", dir, "-s", "0"}, args...)
	for range 3 { // it crashes now and then under ibsim's library
		cmd := f.preloaded(tb, dir, path, args...)
		cmd.Env = append(cmd.Env, "OSM_CACHE_DIR="+dir, "OSM_TMP_DIR="+dir)
		sm := &OpenSM{Dir: dir, sim: f.ibsim, daemon: startDaemon(tb, cmd)}
		var up bool
		if log, up = sm.daemon.await(0, ready); up {
			return sm, log
		}
		sm.Stop(tb)
	}
	return nil, log
}

// Log returns what OpenSM has logged so far.
func (sm *OpenSM) Log() string { return sm.daemon.printed() }

var smSlot = regexp.MustCompile(`Client (\d+): .* SM\n`)

// Stop kills OpenSM and frees its slot. The subnet stays as it was set up.
func (sm *OpenSM) Stop(tb testing.TB) {
	tb.Helper()
	sm.daemon.stop()
	if sm.sim == nil {
		return
	}
	if slot := smSlot.FindStringSubmatch(sm.sim.Console(tb, "Attached")); slot != nil {
		sm.sim.Console(tb, "X %s", slot[1])
	}
}
