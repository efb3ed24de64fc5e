package umad

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// Info describes one port of an RDMA device of this host, as ibstat does.
type Info struct {
	Device    string        // such as "mlx5_0"
	Num       ibmad.PortNum // 0 on a switch
	LinkLayer LinkLayer
	State     State
	PhysState string  // such as "LinkUp", "Polling" or "Disabled"
	Rate      float64 // Gb/s; zero if the device does not say

	GID   ibmad.GID
	LID   ibmad.LID // zero until a subnet manager has set the port up
	LMC   ibmad.LMC
	SMLID ibmad.LID

	// SMI reports whether this device can send SMPs from the port. A virtual
	// function cannot. Nor can the main device of an adapter with several
	// planes, which has a second device with the same port GUID for them.
	SMI bool

	// File is the port's device file, or empty if the kernel gives it none.
	File string

	// Err says why the port could not be read in full. The fields that could be
	// read are set.
	Err error `json:"-"`
}

// String returns the device and the number, as in "mlx5_0 port 1".
func (i Info) String() string { return fmt.Sprintf("%s port %d", i.Device, i.Num) }

// LinkLayer is the kind of network that a port is on.
type LinkLayer string

// The usual link layers. RoCE and iWARP are both Ethernet.
const (
	InfiniBand LinkLayer = "InfiniBand"
	Ethernet   LinkLayer = "Ethernet"
	OmniPath   LinkLayer = "Omni-Path"
)

// State is the logical state of a port, in the kernel's words.
type State string

// The usual states.
const (
	StateDown   State = "DOWN"
	StateInit   State = "INIT" // has a link, and waits for a subnet manager
	StateArmed  State = "ARMED"
	StateActive State = "ACTIVE"
)

// Ports lists the ports of all RDMA devices, Ethernet ones too, by device name
// and then by number. It needs no privileges. A port that cannot be read is
// listed with its [Info.Err], and a host with no devices has an empty list.
func Ports() ([]Info, error) { return Host{}.Ports() }

func (h *host) ports() ([]Info, error) {
	devices, err := fs.ReadDir(h.sysfs, devicesDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrap(err, "listing the RDMA devices in /sys")
	}
	files := h.deviceFiles()
	var ports []Info
	for _, device := range devices {
		entries, err := fs.ReadDir(h.sysfs, path.Join(devicesDir, device.Name(), "ports"))
		if err != nil {
			ports = append(ports, Info{Device: device.Name(), Err: errors.Wrap(err, "listing its ports in /sys")})
		}
		for _, entry := range entries {
			if num, err := strconv.ParseUint(entry.Name(), 10, 8); err == nil {
				port := h.readPort(device.Name(), ibmad.PortNum(num))
				port.File = files[port.String()]
				ports = append(ports, port)
			}
		}
	}
	slices.SortFunc(ports, func(a, b Info) int {
		return cmp.Or(words.CompareNatural(a.Device, b.Device), cmp.Compare(a.Num, b.Num))
	})
	return ports, nil
}

func (h *host) readPort(device string, num ibmad.PortNum) Info {
	const isSMDisabled = 0x400

	a := h.portAttributes(device, num)
	port := Info{Device: device, Num: num, LinkLayer: h.linkLayer(a, device)}
	_, state := a.state("state")
	port.State = State(state)

	// A port works without these attributes, and devices often fail to give them.
	optional := h.portAttributes(device, num)
	_, port.PhysState = optional.state("phys_state")
	rate, _, _ := strings.Cut(optional.text("rate"), " ")
	port.Rate, _ = strconv.ParseFloat(rate, 64)

	if port.LinkLayer == InfiniBand {
		address := a.address(0)
		port.GID, port.LID, port.LMC, port.SMLID = address.GID, address.LID, address.LMC, address.SMLID
		port.SMI = a.number("cap_mask", 32)&isSMDisabled == 0
	} else {
		port.GID = optional.gid(0)
	}
	port.Err = a.err
	return port
}

// linkLayer knows Omni-Path by its driver, because those devices call their link
// layer InfiniBand, and udev may have renamed them.
func (h *host) linkLayer(port *attributes, device string) LinkLayer {
	layer := LinkLayer(port.text("link_layer"))
	if layer != InfiniBand {
		return layer
	}
	uevent := h.attributes(devicesDir, device).text("device/uevent")
	if strings.HasPrefix(device, "hfi1") || slices.Contains(strings.Fields(uevent), "DRIVER=hfi1") {
		return OmniPath
	}
	return layer
}
