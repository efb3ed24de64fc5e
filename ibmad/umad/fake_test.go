package umad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/ibkit/ibkit/ibmad"
)

// files is attributes of a port, by name. A value of "-" leaves the file out.
type files map[string]string

// fakeHost is a sysfs tree, and the devices behind it.
type fakeHost struct {
	mu      sync.Mutex
	tree    fstest.MapFS
	reads   int
	devices map[string]*fakeDevice // by Info.String
}

func newFakeHost() *fakeHost {
	f := &fakeHost{tree: fstest.MapFS{}, devices: map[string]*fakeDevice{}}
	f.write(umadsDir, files{"abi_version": "5", "issm0/ibdev": "mlx5_0", "issm0/port": "1"})
	return f
}

func (f *fakeHost) Open(name string) (fs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads++
	return f.tree.Open(name)
}

func (f *fakeHost) write(dir string, changes files) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, text := range changes {
		if f.tree[path.Join(dir, name)] = (&fstest.MapFile{Data: []byte(text + "\n")}); text == "-" {
			delete(f.tree, path.Join(dir, name))
		}
	}
}

func (f *fakeHost) set(device string, num ibmad.PortNum, changes files) {
	f.write(fmt.Sprintf("%s/%s/ports/%d", devicesDir, device, num), changes)
}

// add adds an active InfiniBand port, as far as the changes do not say otherwise.
func (f *fakeHost) add(device string, num ibmad.PortNum, changes ...files) *fakeDevice {
	n := len(f.devices)
	f.set(device, num, files{
		"link_layer": "InfiniBand", "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "200 Gb/sec (4X HDR)",
		"lid": "0x1a", "lid_mask_count": "1", "sm_lid": "0x102", "sm_sl": "3", "cap_mask": "0xa651e848",
		"gids/0": fmt.Sprintf("fe80:0000:0000:0000:0002:c903:0000:%04x", n+1), "pkeys/0": "0xffff", "pkeys/1": "0x0000",
	})
	for _, change := range changes {
		f.set(device, num, change)
	}
	name := fmt.Sprintf("umad%d", 40-n) // no use as a guide to the port
	f.write(path.Join(umadsDir, name), files{"ibdev": device, "port": fmt.Sprint(num)})
	d := &fakeDevice{path: "/dev/infiniband/" + name}
	d.changed.L = &d.mu
	f.devices[Info{Device: device, Num: num}.String()] = d
	return d
}

func (f *fakeHost) host() *host {
	return &host{sysfs: f, open: func(path string) (device, error) {
		for _, d := range f.devices {
			if d.path == path && d.openErr == nil {
				if d.open {
					first := d
					d = &fakeDevice{registerErr: first.registerErr}
					d.changed.L, first.again = &d.mu, append(first.again, d)
				}
				d.open = true
				return d, nil
			} else if d.path == path {
				return nil, &fs.PathError{Op: "open", Path: path, Err: d.openErr}
			}
		}
		return nil, fs.ErrInvalid
	}}
}

func (f *fakeHost) mustOpen(tb testing.TB, name string, num ibmad.PortNum) *Port {
	tb.Helper()
	port, err := f.host().openPort(name, num)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = port.Close() })
	return port
}

// fakeDevice keeps the kernel's rules for a umad file.
type fakeDevice struct {
	path        string
	openErr     error
	registerErr map[ibmad.QP]error
	needsGRH    bool

	mu      sync.Mutex
	changed sync.Cond
	open    bool
	gone    bool
	agents  []fakeAgent
	takes   ibmad.RequestKind // of the last agent
	writes  int
	again   []*fakeDevice // the later opens of the same file
	sent    [][]byte
	queue   [][]byte
}

type fakeAgent struct {
	qp   ibmad.QP
	rmpp bool
}

func (d *fakeDevice) registerAgent(qp ibmad.QP, rmpp bool, takes ibmad.RequestKind) (uint32, error) {
	if len(d.agents) == 32 {
		return 0, syscall.ENOMEM
	}
	if err := d.registerErr[qp]; err != nil {
		return 0, err
	}
	d.agents, d.takes = append(d.agents, fakeAgent{qp, rmpp}), takes
	return uint32(len(d.agents) - 1), nil
}

func (d *fakeDevice) writev(messages [][]byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writes++
	for _, message := range messages {
		agent, class := d.agents[binary.NativeEndian.Uint32(message)], ibmad.Class(message[65])
		switch {
		case !d.open:
			err = os.ErrClosed
		case d.gone:
			err = syscall.EIO
		case agent.rmpp && !class.HasRMPP(), d.needsGRH && message[32] == 0:
			err = syscall.EINVAL
		}
		if err != nil && n == 0 {
			return 0, err
		} else if err != nil {
			break
		}
		d.sent = append(d.sent, slices.Clone(message))
		n += len(message)
	}
	return n, nil
}

func (d *fakeDevice) readv(buffers [][]byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.open && !d.gone && len(d.queue) == 0 {
		d.changed.Wait()
	}
	switch {
	case !d.open:
		return 0, os.ErrClosed
	case d.gone:
		return 0, errors.New("not pollable") // as Go's poller has it
	}
	for _, buffer := range buffers[:min(len(buffers), len(d.queue))] {
		message := d.queue[0]
		if copy(buffer, message) < len(message) {
			binary.NativeEndian.PutUint32(buffer[16:], uint32(len(message)))
			break
		}
		d.queue, n = d.queue[1:], n+len(message)
		if len(message) < len(buffer) {
			break
		}
	}
	if n == 0 {
		return 0, syscall.ENOSPC
	}
	return n, nil
}

func (d *fakeDevice) change(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
	d.changed.Broadcast()
}

func (d *fakeDevice) deliver(message []byte) { d.change(func() { d.queue = append(d.queue, message) }) }

func (d *fakeDevice) Close() error {
	d.change(func() { d.open = false })
	return nil
}

func (d *fakeDevice) removed() (gone bool) {
	d.change(func() { gone = d.gone })
	return gone
}

// sent is a message that was written, read by the kernel's offsets.
type sent struct {
	agent     fakeAgent
	timeoutMS uint32
	retries   uint32
	qp        uint32
	lid       uint16
	sl        uint8
	grh       bool
	gid       ibmad.GID
	pkeyIndex uint16
}

func (d *fakeDevice) last() sent {
	m := d.sent[len(d.sent)-1]
	return sent{
		agent:     d.agents[binary.NativeEndian.Uint32(m)],
		timeoutMS: binary.NativeEndian.Uint32(m[8:]),
		retries:   binary.NativeEndian.Uint32(m[12:]),
		qp:        binary.BigEndian.Uint32(m[20:]), lid: binary.BigEndian.Uint16(m[28:]), sl: m[30],
		grh: m[32] == 1, gid: ibmad.GID(m[36:]), pkeyIndex: binary.NativeEndian.Uint16(m[56:]),
	}
}

func mad(class ibmad.Class) []byte {
	data := make([]byte, ibmad.Size)
	data[0], data[1], data[3], data[255] = 1, byte(class), byte(ibmad.MethodGet), 0xee
	return data
}
