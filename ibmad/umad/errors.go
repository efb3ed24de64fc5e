package umad

import "errors"

// The errors of this package, for [errors.Is]. Each comes wrapped in a message
// that names the port and says what to do. A device that the caller may not
// open gives [io/fs.ErrPermission].
var (
	// ErrNoPort means that the host has no such port, or no device file for it.
	ErrNoPort = errors.New("no InfiniBand port")

	// ErrPortDown means that the port has no link.
	ErrPortDown = errors.New("port is down")

	// ErrNoSMI means that an SMP was to leave by a port with no subnet
	// management interface, such as a virtual function, or whose interface SELinux
	// keeps from this program. Other classes work.
	ErrNoSMI = errors.New("port cannot send SMPs")

	// ErrRemoved means that the device went away while it was open. The [Port]
	// stays dead even if the device comes back.
	ErrRemoved = errors.New("device was removed")
)
