package testutil

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// GuestAddress is the address of the guest's interface dummy0.
const GuestAddress = "fd00::1"

// guestInit is the guest's first process. It takes the test's name.
const guestInit = `#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in /modules/*.ko; do insmod $module; done
ip link set lo up
ip link set dummy0 up
ip addr add ` + GuestAddress + `/64 dev dummy0
echo "Linux $(uname -r)"
IBKIT_GUEST=1 /test -test.v -test.timeout 3m -test.run '^%s$'
echo "guest exit status $?"
poweroff -f
`

// InQEMU moves a top-level test to a real kernel:
//
//	if !testutil.InQEMU(t) {
//		return
//	}
//
// On the host it boots Debian's kernel in QEMU, runs the same test there, fails
// if that fails, and returns false. In the guest it returns true. The guest has
// no network, and has ib_umad and rdma_rxe loaded: see [AddRXE].
func InQEMU(t *testing.T) bool {
	t.Helper()
	if os.Getenv("IBKIT_GUEST") == "1" {
		return true
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the guest is built from the host's programs, which takes Linux on amd64")
	}
	qemu := Need(t, "qemu-system-x86_64", "qemu-system-x86")
	kernel := kernelFolder(t)
	initrd := packGuest(t, kernel)

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	// On a busy host the kernel's check of its timer can fail, and end the boot.
	cmd := exec.CommandContext(ctx, qemu, "-accel", "tcg", "-smp", "1", "-m", "512",
		"-nic", "none", "-nographic", "-no-reboot",
		"-kernel", filepath.Join(kernel, "vmlinuz"), "-initrd", initrd,
		"-append", "console=ttyS0 quiet panic=-1 no_timer_check")
	dieWithParent(cmd)
	result := Run(t, cmd)

	// The firmware's output would reset the terminal, and the guest's verdicts
	// must not pass for the host's.
	console := strings.ReplaceAll(result.Stdout, "\r", "")
	passed := strings.Contains(console, "--- PASS: "+t.Name()+" ") && strings.Contains(console, "guest exit status 0\n")
	t.Logf("the guest's console:\n| %s%s", strings.NewReplacer("\x1b", "", "\n", "\n| ").Replace(console), result.Stderr)
	if !passed {
		t.Error("the test did not pass in the guest")
	}
	return false
}

// kernelFolder returns the folder that .ci/kernel fills.
func kernelFolder(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("IBKIT_KERNEL")
	if dir == "" {
		cache, _ := os.UserCacheDir()
		dir = filepath.Join(cache, "ibkit", "kernel")
	}
	if _, err := os.Stat(filepath.Join(dir, "vmlinuz")); err != nil {
		Missing(tb, "the kernel in "+dir, "linux-image-amd64 there, by running .ci/kernel")
	}
	return dir
}

// packGuest returns an initial RAM disk with the package under test.
func packGuest(tb testing.TB, kernel string) string {
	tb.Helper()
	cpio, busybox := Need(tb, "cpio", "cpio"), staticBusybox(tb)
	root := tb.TempDir()
	must(tb, os.CopyFS(filepath.Join(root, "modules"), os.DirFS(filepath.Join(kernel, "modules"))))
	must(tb, os.Mkdir(filepath.Join(root, "bin"), 0o755))
	must(tb, os.WriteFile(filepath.Join(root, "bin", "busybox"), busybox, 0o755))
	must(tb, os.WriteFile(filepath.Join(root, "init"), fmt.Appendf(nil, guestInit, tb.Name()), 0o755))

	// The running binary will not do: under -race it needs the C library.
	build := exec.Command("go", "test", "-c", "-race=false", "-vet=off", "-ldflags=-s -w",
		"-o", filepath.Join(root, "test"), ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOAMD64=v1")
	if result := Run(tb, build); result.Exit != 0 {
		tb.Fatalf("%v:\n%s", build, result.Stderr)
	}

	initrd := filepath.Join(tb.TempDir(), "initrd")
	pack := exec.Command("sh", "-c", `find . | "$0" -o -H newc -R 0:0 >"$1"`, cpio, initrd)
	pack.Dir = root
	if result := Run(tb, pack); result.Exit != 0 {
		tb.Fatalf("%v:\n%s", pack, result.Stderr)
	}
	return initrd
}

func staticBusybox(tb testing.TB) []byte {
	tb.Helper()
	path := Need(tb, "busybox", "busybox-static")
	program, err := elf.Open(path)
	must(tb, err)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		Missing(tb, "a static busybox", "busybox-static")
	}
	data, err := os.ReadFile(path)
	must(tb, err)
	return data
}
