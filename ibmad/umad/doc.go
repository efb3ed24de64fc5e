// Package umad sends MADs through a real InfiniBand port, by way of Linux's
// /dev/infiniband/umadN devices. [Open] gives an [ibmad.Transport] that carries
// requests of any class. It needs the kernel module ib_umad and the right to read
// and write the device, which by default only root has. It needs no C library.
//
// [Ports] lists the host's ports, and [Host.Status] gives the state, link, firmware
// and counters of each. Those need no privileges.
//
// On other systems than Linux, they all return [errors.ErrUnsupported].
package umad
