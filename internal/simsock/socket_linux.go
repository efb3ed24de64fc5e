package simsock

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Bind returns a datagram socket with the given name, which does not block.
func Bind(name string) (fd int, err error) {
	fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.Bind(fd, &unix.SockaddrUnix{Name: name}); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// Connect gives a socket its one peer.
func Connect(fd int, name string) error { return unix.Connect(fd, &unix.SockaddrUnix{Name: name}) }

// BatchSize is the most packets that one system call moves.
const BatchSize = 64

// Batch moves many packets with one system call. Make one with [NewBatch].
type Batch struct {
	Packets [BatchSize]Packet
	vectors [BatchSize]unix.Iovec
	headers [BatchSize]messageHeader
}

// messageHeader is the kernel's struct mmsghdr.
type messageHeader struct {
	unix.Msghdr
	length uint32
}

// NewBatch returns an empty batch.
func NewBatch() *Batch {
	b := new(Batch)
	for i := range b.Packets {
		b.vectors[i].Base = &b.Packets[i][0]
		b.vectors[i].SetLen(PacketSize)
		b.headers[i].Iov = &b.vectors[i]
		b.headers[i].SetIovlen(1)
	}
	return b
}

// Receive reads some of the packets that wait, and returns how many there were.
// With none, the error is EAGAIN. A datagram that is too short reads as an empty MAD.
func (b *Batch) Receive(fd uintptr) (int, error) {
	// Read only a few, so that work on them can start while the other end sends the rest.
	const most = 8

	n, err := b.move(unix.SYS_RECVMMSG, fd, 0, most)
	for i := range n {
		if b.headers[i].length < PacketSize {
			b.Packets[i] = Packet{}
		}
	}
	return n, err
}

// Send writes Packets[from:to], and returns how many the socket took. If it took
// none because it is full, the error is EAGAIN.
func (b *Batch) Send(fd uintptr, from, to int) (int, error) {
	return b.move(unix.SYS_SENDMMSG, fd, from, to)
}

func (b *Batch) move(call, fd uintptr, from, to int) (int, error) {
	// The call cannot block, so the scheduler need not hear of it.
	first := unsafe.Pointer(&b.headers[from])
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(first), uintptr(to-from), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
