package umad

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/smp"
)

// Host reads the RDMA ports of one host from its sysfs. That takes no privileges,
// and sends no MAD. The zero Host is this one.
type Host struct {
	// Sysfs takes the place of /sys: a [testing/fstest.MapFS] in a test, or the
	// host's folder in a container. With it, Host works on any system.
	Sysfs fs.FS
}

// Status is one reading of a local port.
type Status struct {
	State     smp.PortState
	PhysState smp.PhysState
	Link      smp.Link // zero while the port is down, and if it is not InfiniBand

	// Firmware is the adapter's version, such as "28.39.1002", and BoardID its PSID.
	// They are empty if the driver does not say.
	Firmware, BoardID string

	// Counters has the standard counters, and HWCounters the driver's own, by the
	// names of their files: "symbol_error", "out_of_buffer". One that the device
	// cannot give is absent. port_xmit_data and port_rcv_data count 4-byte words.
	Counters, HWCounters map[string]uint64
}

func (h Host) open() (*host, error) {
	if h.Sysfs == nil {
		return thisHost()
	}
	return &host{sysfs: h.Sysfs}, nil
}

// Ports is like the function [Ports], for this host.
func (h Host) Ports() ([]Info, error) {
	sys, err := h.open()
	if err != nil {
		return nil, err
	}
	return sys.ports()
}

// Status reads a port as it is now. It goes by the port's Device and Num. If the
// host has no such port, the error matches [ErrNoPort].
func (h Host) Status(port Info) (Status, error) {
	sys, err := h.open()
	if err != nil {
		return Status{}, err
	}
	a := sys.portAttributes(port.Device, port.Num)
	state, _ := a.state("state")
	if errors.Is(a.err, fs.ErrNotExist) {
		return Status{}, errors.Wrapf(ErrNoPort, "%v", port)
	} else if a.err != nil {
		return Status{}, a.err
	}

	// The other attributes are optional, because devices often fail to give them.
	device := sys.attributes(devicesDir, port.Device)
	physState, _ := a.state("phys_state")
	status := Status{
		State: smp.PortState(state), PhysState: smp.PhysState(physState),
		Firmware: device.text("fw_ver"), BoardID: device.text("board_id"),
		Counters: a.counters("counters"), HWCounters: a.counters("hw_counters"),
	}
	delete(status.HWCounters, "lifespan") // a setting: how long the kernel keeps a reading
	if status.State > smp.StateDown && sys.linkLayer(a, port.Device) == InfiniBand {
		status.Link = parseLink(a.text("rate"))
	}
	return status, nil
}

// parseLink reads "400 Gb/sec (4X NDR)". Older kernels give SDR no name.
func parseLink(rate string) smp.Link {
	_, text, _ := strings.Cut(strings.TrimSuffix(rate, ")"), "(")
	width, speed, named := strings.Cut(text, " ")
	if !named {
		speed = smp.SDR.String()
	}
	link, _ := smp.ParseLink(width + speed)
	return link
}

// counters returns the numbers in a folder, by the names of their files.
func (a *attributes) counters(folder string) map[string]uint64 {
	counters := map[string]uint64{}
	entries, _ := fs.ReadDir(a.sysfs, a.dir+"/"+folder)
	for _, entry := range entries {
		if n, err := strconv.ParseUint(a.text(folder+"/"+entry.Name()), 10, 64); err == nil {
			counters[entry.Name()] = n
		}
	}
	return counters
}
