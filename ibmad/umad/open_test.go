package umad

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/ibkit/ibkit/ibmad"
)

var (
	ethernet = files{"link_layer": "Ethernet", "lid": "-", "sm_lid": "N/A"}
	down     = files{"state": "1: DOWN", "phys_state": "2: Polling", "rate": "-"}
	noSM     = files{"state": "2: INIT", "lid": "0xffff", "sm_lid": "0x0"}
	virtual  = files{"cap_mask": "0xa651ec48"}
	shared   = files{"gids/0": "fe80:0000:0000:0000:0002:c903:0000:0777"}
	broken   = files{"lid": "N/A (no PMA)"}
)

func TestPorts(t *testing.T) {
	f := newFakeHost()
	f.add("mlx5_10", 1, virtual)
	f.add("mlx5_2", 10, files{"rate": "2.5 Gb/sec (1X SDR)"})
	f.add("mlx5_2", 2, files{"rate": "10 Gb/sec (4X)"})
	f.add("mlx5_3", 1, down)
	f.add("irdma0", 1, ethernet, files{"rate": "N/A", "phys_state": "-", "gids/0": "-"})
	f.add("hfi1_0", 1)
	f.add("opap3s0", 1)
	f.write(devicesDir+"/opap3s0", files{"device/uevent": "DRIVER=hfi1\nPCI_CLASS=20800"})
	f.add("bad0", 1, broken)
	f.add("bad1", 1, files{"state": "-"})
	f.tree[devicesDir+"/bad1/ports/1/state"] = &fstest.MapFile{Mode: fs.ModeDir} // fails to read
	f.write(devicesDir+"/bad2", files{"node_type": "1: CA"})
	f.set("efa_0", 1, files{"link_layer": "Unknown", "state": "4: ACTIVE"})

	ports, err := f.host().ports()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range ports {
		if p.Err != nil {
			got = append(got, fmt.Sprintf("%v: error", p))
		} else {
			got = append(got, fmt.Sprintf("%v: %s %s %s %v SMI=%t %s", p, p.LinkLayer, p.State, p.PhysState, p.Rate, p.SMI, p.File))
		}
	}
	want := []string{
		"bad0 port 1: error",
		"bad1 port 1: error",
		"bad2 port 0: error",
		"efa_0 port 1: Unknown ACTIVE  0 SMI=false ",
		"hfi1_0 port 1: Omni-Path ACTIVE LinkUp 200 SMI=false /dev/infiniband/umad35",
		"irdma0 port 1: Ethernet ACTIVE  0 SMI=false /dev/infiniband/umad36",
		"mlx5_2 port 2: InfiniBand ACTIVE LinkUp 10 SMI=true /dev/infiniband/umad38",
		"mlx5_2 port 10: InfiniBand ACTIVE LinkUp 2.5 SMI=true /dev/infiniband/umad39",
		"mlx5_3 port 1: InfiniBand DOWN Polling 0 SMI=true /dev/infiniband/umad37",
		"mlx5_10 port 1: InfiniBand ACTIVE LinkUp 200 SMI=false /dev/infiniband/umad40",
		"opap3s0 port 1: Omni-Path ACTIVE LinkUp 200 SMI=false /dev/infiniband/umad34",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s", strings.Join(got, "\n"))
	}
	if p := ports[6]; p.LID != 26 || p.LMC != 1 || p.SMLID != 258 || p.GID.String() != "fe80::2:c903:0:3" {
		t.Errorf("got %#v", p)
	}
	if text := ports[0].Err.Error(); !strings.Contains(text, "/sys/class/infiniband/bad0/ports/1/lid") {
		t.Errorf("the error does not name the file: %s", text)
	}
}

func splitPort(f *fakeHost) {
	f.add("mlx5_0", 1, shared, virtual).registerErr = map[ibmad.QP]error{ibmad.QP0: syscall.EPROTONOSUPPORT}
	for plane, state := range []files{down, {}, {}} {
		f.add("smi0", ibmad.PortNum(plane+1), shared, state).registerErr = map[ibmad.QP]error{ibmad.QP1: syscall.EPROTONOSUPPORT}
	}
}

func TestOpenChooses(t *testing.T) {
	tests := []struct {
		name     string
		setup    func(*fakeHost)
		device   string
		num      ibmad.PortNum
		gsi, smi string // smi is empty for none
	}{
		{"past other kinds and odd devices", func(f *fakeHost) {
			f.add("bad0", 1, broken)
			f.add("cxgb4_0", 1, ethernet)
			f.add("hfi1_0", 1)
			f.add("mlx5_0", 1, down)
			f.add("mlx5_10", 1)
			f.add("mlx5_2", 1)
		}, "", 0, "mlx5_2 port 1", "mlx5_2 port 1"},
		{"active before linked", func(f *fakeHost) { f.add("mlx4_0", 1, noSM); f.add("mlx4_0", 2) },
			"", 0, "mlx4_0 port 2", "mlx4_0 port 2"},
		{"no subnet manager", func(f *fakeHost) { f.add("mlx4_0", 1, down); f.add("mlx4_0", 2, noSM) },
			"", 0, "mlx4_0 port 2", "mlx4_0 port 2"},
		{"by name", func(f *fakeHost) { f.add("mlx5_0", 1); f.add("mlx5_1", 1, noSM) }, "mlx5_1", 0, "mlx5_1 port 1", "mlx5_1 port 1"},
		{"by number", func(f *fakeHost) { f.add("a0", 1); f.add("b0", 1); f.add("b0", 2) }, "", 2, "b0 port 2", "b0 port 2"},
		{"a switch", func(f *fakeHost) { f.add("sx_0", 0) }, "", 0, "sx_0 port 0", "sx_0 port 0"},
		{"physical before virtual", func(f *fakeHost) { f.add("mlx5_0", 1, virtual); f.add("mlx5_1", 1) },
			"", 0, "mlx5_1 port 1", "mlx5_1 port 1"},
		{"a virtual function", func(f *fakeHost) { f.add("mlx5_0", 1, virtual); f.add("mlx5_1", 1) }, "mlx5_0", 1, "mlx5_0 port 1", ""},
		{"no queue pair 0", func(f *fakeHost) {
			f.add("mlx5_0", 1).registerErr = map[ibmad.QP]error{ibmad.QP0: syscall.EPROTONOSUPPORT}
		}, "", 0, "mlx5_0 port 1", ""},
		{"SELinux forbids queue pair 0", func(f *fakeHost) {
			f.add("mlx5_0", 1).registerErr = map[ibmad.QP]error{ibmad.QP0: syscall.EACCES}
		}, "", 0, "mlx5_0 port 1", ""},
		{"a zero GUID makes no pair", func(f *fakeHost) {
			unset := files{"gids/0": "fe80:0000:0000:0000:0000:0000:0000:0000"}
			f.add("mlx5_0", 1, unset, virtual)
			f.add("mlx5_1", 1, unset)
		}, "mlx5_0", 0, "mlx5_0 port 1", ""},
		{"a container with one device", func(f *fakeHost) {
			f.add("mlx5_0", 1).openErr = fs.ErrNotExist
			f.add("mlx5_1", 1)
		}, "", 0, "mlx5_1 port 1", "mlx5_1 port 1"},
		{"a pair", splitPort, "", 0, "mlx5_0 port 1", "smi0 port 2"},
		{"a pair by its GSI", splitPort, "mlx5_0", 1, "mlx5_0 port 1", "smi0 port 2"},
		{"a pair by a plane", splitPort, "smi0", 3, "mlx5_0 port 1", "smi0 port 3"},
		{"half a pair", func(f *fakeHost) { splitPort(f); f.devices["smi0 port 2"].openErr = fs.ErrNotExist },
			"", 0, "mlx5_0 port 1", ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFakeHost()
			test.setup(f)
			port := f.mustOpen(t, test.device, test.num)
			if err := port.Send(ibmad.Packet{Data: mad(ibmad.ClassPMA)}); err != nil ||
				port.String() != test.gsi || len(f.devices[test.gsi].sent) != 1 {
				t.Fatalf("opened %v, want %s; sending: %v", port, test.gsi, err)
			}
			err := port.Send(ibmad.Packet{Data: mad(ibmad.ClassDirectedSMP)})
			if test.smi == "" {
				if !errors.Is(err, ErrNoSMI) {
					t.Errorf("an SMP gave %v", err)
				}
			} else if smi := f.devices[test.smi]; err != nil || len(smi.sent) == 0 || smi.last().agent.qp != ibmad.QP0 {
				t.Errorf("the SMP did not leave by %s: %v", test.smi, err)
			}
			_ = port.Close()
			f.checkAllClosed(t)
		})
	}
}

func TestOpenWithDownPorts(t *testing.T) {
	disabled := files{"phys_state": "3: Disabled"}
	for want, setup := range map[string]func(*fakeHost){
		"mlx5_1 port 1": func(f *fakeHost) { f.add("mlx5_0", 1, down); f.add("mlx5_1", 1, down, disabled) },
		"mlx5_2 port 1": func(f *fakeHost) { f.add("mlx5_0", 1, down, disabled); f.add("mlx5_2", 1, noSM) },
		"smi0 port 1": func(f *fakeHost) {
			f.add("mlx5_0", 1, shared, virtual, down, disabled)
			f.add("smi0", 1, shared, down, disabled)
		},
	} {
		f := newFakeHost()
		setup(f)
		port, err := f.host().openPort("", 0, WithDownPorts())
		if err != nil {
			t.Fatal(err)
		}
		if err := port.Send(ibmad.Packet{Data: mad(ibmad.ClassDirectedSMP)}); err != nil || len(f.devices[want].sent) != 1 {
			t.Errorf("opened %v, and the SMP did not leave by %s: %v", port, want, err)
		}
		_ = port.Close()
	}
}

func (f *fakeHost) checkAllClosed(t *testing.T) {
	t.Helper()
	for name, d := range f.devices {
		if d.open {
			t.Errorf("%s is still open", name)
		}
	}
}

func TestOpenSaysWhatToDo(t *testing.T) {
	one := func(changes ...files) func(*fakeHost) {
		return func(f *fakeHost) { f.add("mlx5_0", 1, changes...) }
	}
	tests := []struct {
		name   string
		setup  func(*fakeHost)
		device string
		num    ibmad.PortNum
		is     error
		text   string
	}{
		{"no devices", func(*fakeHost) {}, "", 0, ErrNoPort, "load its driver"},
		{"wrong name", one(), "mlx5_7", 0, ErrNoPort, `no device "mlx5_7"; this host has mlx5_0 port 1 (InfiniBand, ACTIVE)`},
		{"a path for a name", one(), "../infiniband/mlx5_0", 0, ErrNoPort, "no device"},
		{"wrong number", one(), "mlx5_0", 2, ErrNoPort, "no port 2 on mlx5_0"},
		{"Ethernet", one(ethernet), "mlx5_0", 1, ErrNoPort, "is Ethernet: choose another port"},
		{"Omni-Path", func(f *fakeHost) { f.add("hfi1_0", 1) }, "", 0, ErrNoPort, "is Omni-Path"},
		{"down", func(f *fakeHost) { f.add("bnxt_re0", 1, ethernet); f.add("mlx5_0", 1, down) },
			"", 0, ErrPortDown, "mlx5_0 port 1 (Polling): check its cable"},
		{"unreadable", one(broken), "", 0, ErrNoPort, "dmesg"},
		{"many ports", func(f *fakeHost) {
			for i := range 30 {
				f.add(fmt.Sprint("mlx5_", i), 1, ethernet)
			}
		}, "", 0, ErrNoPort, "mlx5_11 port 1 (Ethernet, ACTIVE), and 18 more"},
		{"no module", func(f *fakeHost) { one()(f); f.write(umadsDir, files{"abi_version": "-"}) }, "", 0, nil, "modprobe ib_umad"},
		{"another ABI", func(f *fakeHost) { one()(f); f.write(umadsDir, files{"abi_version": "6"}) }, "", 0, nil, "ABI version 6"},
		{"no umad", func(f *fakeHost) { one()(f); f.write(umadsDir, files{"umad40/ibdev": "-"}) }, "", 0, ErrNoPort, "no umad device"},
		{"no device file", func(f *fakeHost) { f.add("mlx5_0", 1).openErr = fs.ErrNotExist },
			"", 0, ErrNoPort, "umad40: file does not exist; give the container"},
		{"no permission, and no other port tried", func(f *fakeHost) {
			f.add("mlx5_0", 1).openErr = fs.ErrPermission
			f.add("mlx5_1", 1)
		}, "", 0, fs.ErrPermission, "udev rule"},
		{"no agent", func(f *fakeHost) {
			splitPort(f)
			f.devices["smi0 port 2"].registerErr[ibmad.QP0] = syscall.EPERM
		}, "", 0, syscall.EPERM, "smi0 port 2: registering an agent on queue pair 0"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFakeHost()
			test.setup(f)
			port, err := f.host().openPort(test.device, test.num)
			if port != nil || err == nil || test.is != nil && !errors.Is(err, test.is) || !strings.Contains(err.Error(), test.text) {
				t.Errorf("got %v, want %v with %q", err, test.is, test.text)
			}
			f.checkAllClosed(t)
		})
	}
}

// Whatever one file of one device holds, a good port beside it opens.
func FuzzSysfs(f *testing.F) {
	names := []string{"link_layer", "state", "phys_state", "rate", "lid", "lid_mask_count", "sm_lid", "sm_sl", "cap_mask", "gids/0"}
	for i := range names {
		for _, text := range []string{"", "-", "N/A (no PMA)", "0x100000000", ": "} {
			f.Add(uint8(i), text)
		}
	}
	f.Fuzz(func(t *testing.T, file uint8, text string) {
		h := newFakeHost()
		h.add("a0", 1, files{names[int(file)%len(names)]: text})
		h.add("mlx5_0", 1)
		if ports, err := h.host().ports(); err != nil || len(ports) != 2 || ports[1].Err != nil {
			t.Fatalf("got %v, %v", ports, err)
		}
		if _, err := h.mustOpen(t, "", 0).LocalPort(); err != nil {
			t.Error(err)
		}
	})
}
