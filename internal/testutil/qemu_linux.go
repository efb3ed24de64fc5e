package testutil

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// RXE is a software RoCE device in the guest of [InQEMU], on which a MAD sent to
// [GuestAddress] comes back in.
type RXE struct {
	Name     string
	GIDIndex uint8 // of GuestAddress
	removed  bool
}

// The messages and attributes of the kernel's rdma_netlink.h.
const (
	nldevGet     = 0x1401
	nldevNewLink = 0x1403
	nldevDelLink = 0x1404

	attrDevIndex = 1
	attrDevName  = 2
	attrNetdev   = 51
	attrLinkType = 65
)

// AddRXE makes the guest's only RDMA device, which is removed when the test ends.
func AddRXE(tb testing.TB) *RXE {
	tb.Helper()
	if os.Getenv("IBKIT_GUEST") != "1" {
		tb.Fatal("AddRXE is for the guest of InQEMU: it would change this host's devices")
	}
	d := &RXE{Name: "rxe0"}
	rdmaNetlink(tb, nldevNewLink, unix.NLM_F_ACK, slices.Concat(
		attribute(attrDevName, d.Name+"\x00"), attribute(attrLinkType, "rxe\x00"), attribute(attrNetdev, "dummy0\x00")))
	tb.Cleanup(func() { d.Remove(tb) })

	// The kernel fills the table in the background, and tells nobody.
	want := netip.MustParseAddr(GuestAddress).StringExpanded()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		for d.GIDIndex = range 8 {
			gid, _ := os.ReadFile(fmt.Sprintf("/sys/class/infiniband/%s/ports/1/gids/%d", d.Name, d.GIDIndex))
			if strings.TrimSpace(string(gid)) == want {
				return d
			}
		}
	}
	tb.Fatalf("%s has no GID %s", d.Name, GuestAddress)
	return nil
}

// Remove takes the device away, as if it were unplugged.
func (d *RXE) Remove(tb testing.TB) {
	tb.Helper()
	if d.removed {
		return
	}
	d.removed = true
	// The first attribute of a device is its index, which is what names it here.
	const indexAttribute = 8
	device := rdmaNetlink(tb, nldevGet, unix.NLM_F_DUMP, nil)
	if len(device) < indexAttribute || binary.NativeEndian.Uint16(device[2:]) != attrDevIndex {
		tb.Fatalf("the kernel describes %s as %x", d.Name, device)
	}
	rdmaNetlink(tb, nldevDelLink, unix.NLM_F_ACK, device[:indexAttribute])
}

func attribute(kind uint16, value string) []byte {
	b := binary.NativeEndian.AppendUint16(nil, uint16(unix.NLA_HDRLEN+len(value)))
	b = append(binary.NativeEndian.AppendUint16(b, kind), value...)
	return append(b, make([]byte, -len(b)&3)...)
}

// rdmaNetlink sends a request, and returns the body of the first answer.
func rdmaNetlink(tb testing.TB, kind, flags uint16, body []byte) []byte {
	tb.Helper()
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatalf("RDMA netlink message %#x: %v", kind, err)
		}
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_RDMA)
	must(err)
	defer unix.Close(fd)
	request, err := binary.Append(nil, binary.NativeEndian,
		unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | flags})
	must(err)
	must(unix.Sendto(fd, append(request, body...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}))

	buffer := make([]byte, 8192)
	n, err := unix.Read(fd, buffer)
	must(err)
	answers, err := syscall.ParseNetlinkMessage(buffer[:n])
	must(err)
	if answers[0].Header.Type == unix.NLMSG_ERROR {
		if errno := -int32(binary.NativeEndian.Uint32(answers[0].Data)); errno != 0 {
			must(unix.Errno(errno))
		}
	}
	return answers[0].Data
}
