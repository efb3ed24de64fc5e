// Package umad sends MADs through a real InfiniBand port, by way of Linux's
// /dev/infiniband/umadN devices. [Open] gives an [ibmad.Transport] that carries
// requests of any class, and [Ports] lists the host's ports.
//
// It needs the kernel module ib_umad and the right to read and write the
// device, which by default only root has. It needs no C library. On other
// systems than Linux, both functions return [errors.ErrUnsupported].
package umad
