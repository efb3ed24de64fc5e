package sim

import (
	"cmp"
	"fmt"
	"os"
)

// Server serves a subnet by the socket protocol of ibsim.
type Server struct {
	name string
	stop func() error
}

// Serve lets other processes use the subnet as they would use ibsim: the ibkit
// commands, package ibsim, and any program that runs with ibsim's libumad2sim.so,
// OpenSM too. The name is their IBSIM_SOCKNAME; an empty name means this process's
// IBSIM_SOCKNAME, or else "sim". It works on Linux only, and not inside
// [testing/synctest].
//
// A client attaches where [Subnet.Attach] does, or at the node that its SIM_HOST names.
// A request that is dropped comes back at once, marked as timed out. Packets have no
// SL, and hold one MAD, so the SA's tables are cut. libumad2sim garbles the last 32
// bytes of each MAD, where three of the 64-bit error counters lie. A program that
// discovers the subnet through libumad2sim is therefore not offered 64-bit error
// counters.
//
// Call [Subnet.Unconfigure] first if a client is to be the subnet manager.
func (s *Subnet) Serve(name string) (*Server, error) {
	name = cmp.Or(name, os.Getenv("IBSIM_SOCKNAME"), "sim")
	stop, err := s.listen(name)
	if err != nil {
		return nil, fmt.Errorf("serve a subnet at socket name %q: %w", name, err)
	}
	return &Server{name, stop}, nil
}

// Name returns the value that clients need in IBSIM_SOCKNAME.
func (s *Server) Name() string { return s.name }

// Close drops all clients and closes the sockets. The subnet stays as it is.
func (s *Server) Close() error {
	if s.stop == nil {
		return nil
	}
	return s.stop()
}
