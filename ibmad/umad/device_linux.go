package umad

import (
	"os"
	"syscall"
	"unsafe"

	"github.com/pkg/errors"
	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/ibmad"
)

func thisHost() (*host, error) {
	return &host{sysfs: os.DirFS("/sys"), open: openDevice}, nil
}

// kernelDevice waits in Go's poller. A blocking read would outlast both Close
// and the removal of the device.
type kernelDevice struct {
	*os.File
	raw syscall.RawConn
}

func openDevice(path string) (device, error) {
	f, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	raw, err := f.SyscallConn()
	return kernelDevice{f, raw}, errors.WithStack(err)
}

func (d kernelDevice) readv(buffers [][]byte) (n int, err error) {
	waitErr := d.raw.Read(func(fd uintptr) bool {
		n, err = unix.Readv(int(fd), buffers)
		return !errors.Is(err, unix.EAGAIN)
	})
	if waitErr != nil { // the file is closed, or its device removed
		return 0, d.control(func(uintptr) error { return waitErr })
	}
	return n, err
}

// writev never waits: the kernel queues whatever it is given.
func (d kernelDevice) writev(messages [][]byte) (n int, err error) {
	err = d.control(func(fd uintptr) (err error) {
		n, err = unix.Writev(int(fd), messages)
		return err
	})
	return n, err
}

// registration is the kernel's struct ib_user_mad_reg_req2.
type registration struct {
	id, qp              uint32
	class, classVersion uint8
	_                   [6]byte // flags
	methods             [2]uint64
	_                   [4]byte // OUI
	rmppVersion         uint8
	_                   [3]byte
}

func (d kernelDevice) registerAgent(qp ibmad.QP, rmpp bool, takes ibmad.RequestKind) (uint32, error) {
	// IB_USER_MAD_REGISTER_AGENT2, the same on every CPU. As the first call on a
	// file it also selects the header that has a P_Key index.
	const request = 0xc0281b04

	r := registration{qp: uint32(qp), class: uint8(takes.Class), classVersion: takes.ClassVersion}
	if takes.Class != 0 {
		r.methods[takes.Method/64] = 1 << (takes.Method % 64)
	}
	if rmpp {
		r.rmppVersion = 1
	}
	err := d.control(func(fd uintptr) error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(unsafe.Pointer(&r))); errno != 0 {
			return errno
		}
		return nil
	})
	return r.id, err
}

func (d kernelDevice) removed() bool {
	fds := []unix.PollFd{{}}
	err := d.control(func(fd uintptr) error {
		fds[0].Fd = int32(fd)
		for {
			if _, err := unix.Poll(fds, 0); !errors.Is(err, unix.EINTR) {
				return err
			}
		}
	})
	return err == nil && fds[0].Revents&unix.POLLERR != 0
}

// control makes a system call on the file, unless that is closed.
func (d kernelDevice) control(call func(fd uintptr) error) (err error) {
	if d.raw.Control(func(fd uintptr) { err = call(fd) }) != nil {
		return os.ErrClosed
	}
	return err
}
