package umad

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/cnumber"
)

// The folders of /sys that list the RDMA devices, and their device files for MADs.
const (
	devicesDir = "class/infiniband"
	umadsDir   = "class/infiniband_mad"
)

// host is all that the package needs of the operating system.
type host struct {
	sysfs fs.FS
	open  func(path string) (device, error)
}

// attributes reads the files of one folder of sysfs. After an error it returns
// zeros for that file, and keeps the first error in err.
type attributes struct {
	sysfs fs.FS
	dir   string
	err   error
}

func (h *host) attributes(dir ...string) *attributes {
	return &attributes{sysfs: h.sysfs, dir: path.Join(dir...)}
}

func (h *host) portAttributes(device string, num ibmad.PortNum) *attributes {
	return h.attributes(devicesDir, device, "ports", strconv.Itoa(int(num)))
}

func (a *attributes) check(name string, err error) {
	if err != nil && a.err == nil {
		a.err = errors.Wrapf(err, "reading /sys/%s/%s", a.dir, name)
	}
}

func (a *attributes) text(name string) string {
	data, err := fs.ReadFile(a.sysfs, a.dir+"/"+name)
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err // check gives the path in full
	}
	a.check(name, err)
	return strings.TrimSpace(string(data))
}

// state returns both parts of a file such as "4: ACTIVE".
func (a *attributes) state(name string) (code uint8, label string) {
	text := a.text(name)
	number, label, ok := strings.Cut(text, ": ")
	n, err := strconv.ParseUint(number, 10, 8)
	if !ok || err != nil {
		a.check(name, errors.Errorf("%q is not a state", text))
	}
	return uint8(n), label
}

func (a *attributes) number(name string, bits int) uint64 {
	n, err := cnumber.Parse(a.text(name), bits)
	if err != nil {
		a.check(name, err)
		return 0
	}
	return n
}

func (a *attributes) gid(index uint8) ibmad.GID {
	name := "gids/" + strconv.Itoa(int(index))
	gid, err := ibmad.ParseGID(a.text(name))
	a.check(name, err)
	return gid
}

// address returns the addresses that the subnet manager has given a port. It leaves out the P_Key.
func (a *attributes) address(gidIndex uint8) ibmad.LocalPort {
	local := ibmad.LocalPort{
		GID:   a.gid(gidIndex),
		LID:   ibmad.LID(a.number("lid", 16)),
		LMC:   ibmad.LMC(a.number("lid_mask_count", 3)),
		SMLID: ibmad.LID(a.number("sm_lid", 16)),
		SMSL:  ibmad.SL(a.number("sm_sl", 4)),
	}
	if !local.LID.IsUnicast() { // some adapters start with 0xffff
		local.LID = 0
	}
	return local
}

// deviceFiles returns the path of each port's device file, by [Info.String].
// The N of umadN says nothing about the port.
func (h *host) deviceFiles() map[string]string {
	files := map[string]string{}
	entries, _ := fs.ReadDir(h.sysfs, umadsDir) // without ib_umad there are none
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "umad") {
			continue
		}
		a := h.attributes(umadsDir, entry.Name())
		port := Info{Device: a.text("ibdev"), Num: ibmad.PortNum(a.number("port", 8))}
		if a.err == nil {
			files[port.String()] = "/dev/infiniband/" + entry.Name()
		}
	}
	return files
}

// checkModule makes sure that the kernel has the interface that we speak.
func (h *host) checkModule() error {
	const known = "5"

	a := h.attributes(umadsDir)
	switch version := a.text("abi_version"); {
	case errors.Is(a.err, fs.ErrNotExist):
		return errors.New(`the kernel module ib_umad is not loaded: ` +
			`run "modprobe ib_umad" as root, on the host if this is a container`)
	case a.err == nil && version != known:
		return errors.Errorf("the kernel's ib_umad has ABI version %s, and this program knows only %s: "+
			"look for a newer ibkit", version, known)
	}
	return a.err
}
