package umad

import (
	"cmp"
	"os"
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
type kernelDevice struct{ *os.File }

func openDevice(path string) (device, error) {
	f, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return kernelDevice{f}, nil
}

// registration is the kernel's struct ib_user_mad_reg_req2.
type registration struct {
	id, qp      uint32
	_           [28]byte // class, version, flags, methods and OUI: for agents that take requests
	rmppVersion uint8
	_           [3]byte
}

func (d kernelDevice) registerAgent(qp ibmad.QP, rmpp bool) (uint32, error) {
	// IB_USER_MAD_REGISTER_AGENT2, the same on every CPU. As the first call on a
	// file it also selects the header that has a P_Key index.
	const request = 0xc0281b04

	r := registration{qp: uint32(qp)}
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

func (d kernelDevice) control(call func(fd uintptr) error) error {
	raw, err := d.SyscallConn()
	if err != nil {
		return errors.WithStack(err)
	}
	var callErr error
	err = raw.Control(func(fd uintptr) { callErr = call(fd) })
	return errors.WithStack(cmp.Or(err, callErr))
}
