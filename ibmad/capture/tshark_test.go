package capture_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/ibmad/ibsim"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// frame is a packet's fields by Wireshark's names, without "infiniband.".
type frame map[string]any

// dissect returns tshark's view of each packet, and fails if it finds fault with a MAD.
func dissect(t *testing.T, path string, want []frame) (frames []map[string]string) {
	t.Helper()
	fields := []string{"_ws.malformed", "_ws.expert"}
	for _, f := range want {
		for name := range f {
			if !slices.Contains(fields, "infiniband."+name) {
				fields = append(fields, "infiniband."+name)
			}
		}
	}
	args := []string{"-n", "-r", path, "-T", "fields", "-E", "occurrence=f"}
	for _, field := range fields {
		args = append(args, "-e", field)
	}
	result := testutil.Run(t, exec.Command(testutil.Need(t, "tshark", "tshark"), args...))
	if result.Exit != 0 {
		t.Fatal(result.Stderr)
	}
	for i, line := range result.Lines() {
		f := map[string]string{}
		for j, value := range strings.Split(line, "\t") {
			if n, err := strconv.ParseUint(value, 0, 64); err == nil {
				value = strconv.FormatUint(n, 10)
			}
			f[strings.TrimPrefix(fields[j], "infiniband.")] = value
		}
		fault := f["_ws.malformed"] + f["_ws.expert"]
		if segment := f["rmpp.segmentnumber"]; segment != "" && segment != "1" {
			// It reads each segment as if a record began there, and so finds odd names.
			fault = strings.ReplaceAll(fault, "Expert Info (Warning/Undecoded): Trailing stray characters", "")
		}
		if fault != "" && f["mad.mgmtclass"] != "" {
			t.Errorf("packet %d: %s", i+1, fault)
		}
		frames = append(frames, f)
	}
	return frames
}

func (f frame) text(name string) string {
	if text, ok := f[name].(string); ok {
		return text
	}
	return fmt.Sprintf("%d", f[name])
}

func (f frame) compare(t *testing.T, got map[string]string) {
	t.Helper()
	for name := range f {
		if got[name] != f.text(name) {
			t.Fatalf("%s: tshark has %q, and we %s, in %v", name, got[name], f.text(name), f)
		}
	}
}

// tap notes what tshark should find, from the packets and not from the capture.
type tap struct {
	ibmad.Transport
	local ibmad.LocalPort

	mu     sync.Mutex
	frames []frame
}

func (t *tap) Send(p ibmad.Packet) error {
	t.note(p, "lrh.slid", "lrh.dlid")
	return t.Transport.Send(p)
}

func (t *tap) Receive() (ibmad.Packet, error) {
	p, err := t.Transport.Receive()
	if err == nil && !p.Lost {
		t.note(p, "lrh.dlid", "lrh.slid")
	}
	return p, err
}

func (t *tap) note(p ibmad.Packet, near, far string) {
	var h ibmad.Header
	_ = h.UnmarshalBinary(p.Data)
	data := p.Data[h.Class.DataOffset():]
	segments := 1
	if h.Method == ibmad.MethodGetTableResp {
		segments = max(1, (len(data)+199)/200)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range segments {
		f := frame{
			near: t.local.LID, far: p.Peer.LID, "lrh.sl": p.Peer.SL, "lrh.vl": 0, "lrh.pktlen": 72,
			"bth.destqp": 1, "bth.p_key": 0xffff, "deth.srcqp": 1, "deth.q_key": ibmad.GSIQKey,
			"mad.mgmtclass": h.Class, "mad.method": h.Method, "mad.status": h.Status, "mad.transactionid": h.TID,
			"mad.attributeid": h.Attribute, "mad.attributemodifier": h.Modifier, "rmpp.segmentnumber": "",
		}
		if h.Class.IsSMP() {
			f["lrh.vl"], f["bth.destqp"], f["deth.srcqp"], f["deth.q_key"] = 15, 0, 0, 0
		}
		if route, ok := ibmad.RouteOf(p.Data); ok {
			f[near], f[far], f["smpdirected.hopcount"] = 0xffff, 0xffff, route.Len()
		}
		if h.Method == ibmad.MethodGetTableResp {
			f["rmpp.segmentnumber"] = i + 1
		}
		if segments > 1 && i == 0 {
			f["rmpp.payloadlength"] = len(data) + 20*segments
		}
		if i == 0 && h.Method.IsResponse() {
			f.addAttribute(h, data)
		}
		t.frames = append(t.frames, f)
	}
}

func (f frame) addAttribute(h ibmad.Header, data []byte) {
	is := func(class bool, a ibmad.Attribute) bool {
		return class && h.Attribute == a.AttributeID() && a.UnmarshalBinary(data) == nil
	}
	var (
		node     smp.NodeInfo
		port     smp.PortInfo
		path     sa.PathRecord
		counters pma.PortCounters
		extended pma.PortCountersExtended
	)
	switch {
	case is(h.Class.IsSMP(), &node):
		f["nodeinfo.nodeguid"], f["nodeinfo.portguid"], f["nodeinfo.numports"] = node.NodeGUID, node.PortGUID, node.NumPorts
	case is(h.Class.IsSMP(), &port):
		f["portinfo.lid"], f["portinfo.portstate"] = port.LID, port.State
		f["portinfo.linkwidthactive"], f["portinfo.m_key"] = port.LinkWidthActive, 0
	case is(h.Class == ibmad.ClassSA, &path):
		f["pathrecord.dlid"], f["pathrecord.sl"], f["pathrecord.dgid"] = path.DLID, path.SL, path.DGID.String()
	case is(h.Class == ibmad.ClassPMA, &counters):
		f["portcounters.portselect"], f["portcounters.symbolerrorcounter"] = counters.PortSelect, counters.SymbolErrorCounter
	case is(h.Class == ibmad.ClassPMA, &extended):
		f["portcounters_ext.portselect"], f["portcounters_ext.portxmitdata"] = extended.PortSelect, extended.PortXmitData
	}
}

func TestTsharkFindsEveryMADOfASweep(t *testing.T) {
	const key = 0x1badc0de1badc0de
	t.Run("sim", func(t *testing.T) {
		demo := sim.Demo()
		demo.SetKeys(smp.Keys{Default: key})
		demo.AddService(sa.ServiceRecord{Name: "one"})
		demo.AddService(sa.ServiceRecord{Name: "two"})
		file := recordAndCompare(t, demo.Attach(), func(client *ibmad.Client) {
			ctx, trusted := t.Context(), sa.WithSMKey(sim.SMKey)
			sweep(t, client, smp.WithKeys(smp.Keys{Default: key}))
			_, nodes := sa.ReadSubnet(ctx, client, trusted)
			_, sms := sa.GetTable(ctx, client, &sa.SMInfoRecord{}, trusted)
			_, routes := sa.GetTable(ctx, client, &sa.LFTRecord{})
			_, services := sa.GetTable(ctx, client, &sa.ServiceRecord{})
			_, partitions := sa.GetTable(ctx, client, &sa.PKeyRecord{}, trusted)
			_, none := sa.GetTable(ctx, client, &sa.NodeRecord{LID: 999})
			check(t, errors.Join(nodes, sms, routes, services, partitions, none))
		})
		if bytes.Contains(file, []byte("\x1b\xad\xc0\xde")) {
			t.Error("the M_Key is in the file")
		}
		if !slices.ContainsFunc(mustRead(t, file), func(m capture.Message) bool { return m.Packets > 10 }) {
			t.Error("no reply had many packets")
		}
	})
	t.Run("ibsim", func(t *testing.T) {
		fabric := testutil.StartIBSim(t, sim.FatTree(12, 8))
		fabric.StartOpenSM(t)
		port, err := ibsim.Dial(fabric.Socket, "")
		check(t, err)
		recordAndCompare(t, port, func(client *ibmad.Client) { sweep(t, client) })
	})
}

func sweep(t *testing.T, client *ibmad.Client, options ...smp.Option) {
	t.Helper()
	subnet, err := smp.Discover(t.Context(), client, options...)
	check(t, err)
	paths := sa.NewCache(client)
	check(t, paths.Fill(t.Context()))
	for _, err := range pma.Sweep(t.Context(), client, subnet, paths) {
		check(t, err)
	}
}

func recordAndCompare(t *testing.T, port ibmad.Transport, job func(*ibmad.Client)) []byte {
	t.Helper()
	var file bytes.Buffer
	local, err := port.LocalPort()
	check(t, err)
	seen := &tap{Transport: port, local: local}
	client := ibmad.NewClient(capture.Record(seen, &file), ibmad.WithTimeout(time.Minute))
	defer client.Close()
	job(client)
	check(t, client.Close())

	got := dissect(t, testutil.WriteFile(t, "sweep.pcap", file.String()), seen.frames)
	if len(got) != len(seen.frames) || len(got) < 300 {
		t.Fatalf("tshark finds %d packets of %d", len(got), len(seen.frames))
	}
	byID := map[string]map[string]string{}
	for _, f := range got {
		byID[f["mad.transactionid"]+" "+f["mad.method"]+" "+f["rmpp.segmentnumber"]] = f
	}
	for _, f := range seen.frames {
		f.compare(t, byID[f.text("mad.transactionid")+" "+f.text("mad.method")+" "+f.text("rmpp.segmentnumber")])
	}
	return file.Bytes()
}

// layersOf returns what our layers hold of each packet.
func layersOf(t *testing.T, file []byte) (frames []frame) {
	t.Helper()
	for p, err := range capture.ReadPackets(bytes.NewReader(file)) {
		check(t, err)
		f := frame{"grh.sgid": "", "mad.mgmtclass": ""}
		for _, layer := range p.Layers() {
			switch l := layer.(type) {
			case *capture.LRH:
				f["lrh.vl"], f["lrh.sl"], f["lrh.slid"], f["lrh.dlid"], f["lrh.pktlen"] = l.VL, l.SL, l.SLID, l.DLID, l.PacketLength
			case *capture.GRH:
				f["grh.sgid"], f["grh.dgid"], f["grh.ipver"] = l.SGID.String(), l.DGID.String(), l.Version
				f["grh.paylen"], f["grh.hoplmt"], f["grh.nxthdr"] = l.PayloadLength, l.HopLimit, l.NextHeader
			case *capture.BTH:
				f["bth.opcode"], f["bth.p_key"], f["bth.destqp"] = l.Opcode, l.PKey, l.DestQP
				f["bth.psn"], f["bth.padcnt"] = l.PSN, l.PadCount
			case *capture.DETH:
				f["deth.q_key"], f["deth.srcqp"] = l.QKey, l.SourceQP
			case *capture.MAD:
				f["mad.mgmtclass"], f["mad.method"], f["mad.transactionid"] = l.Class, l.Method, l.TID
			}
		}
		frames = append(frames, f)
	}
	return frames
}

func compareLayers(t *testing.T, file []byte) {
	t.Helper()
	want := layersOf(t, file)
	got := dissect(t, testutil.WriteFile(t, "x.pcap", string(file)), want)
	if len(got) != len(want) {
		t.Fatalf("tshark finds %d packets, and we %d", len(got), len(want))
	}
	for i, f := range want {
		f.compare(t, got[i])
	}
}

func TestTsharkAgreesOnGlobalRoutesAndVendorClasses(t *testing.T) {
	global := table(ibmad.ClassSA, 0x35, 64, counting(640))
	global.Peer = ibmad.Endpoint{LID: 0xbeef, SL: 11, PKey: 0x8123, GID: ibmad.NewGID(ibmad.DefaultSubnetPrefix, 6)}
	compareLayers(t, record(t, global, table(0x32, 0x99, 0, counting(500)), packet(0x09, ibmad.MethodGet, 0x99, nil)))
}

func TestCaptureOfIbdump(t *testing.T) {
	file, err := os.ReadFile(testutil.Shared(t, "public/captures/gillon-not_inline_q10.pcap"))
	check(t, err)
	var got []string
	for _, m := range mustRead(t, file) {
		got = append(got, fmt.Sprint(m.Number, m.Method, m.Attribute, m.Route, uint16(m.Status)))
	}
	want := []string{"74 Get 0x0020 0,1,1 0", "75 GetResp 0x0020 0,1,1 0", "76 Get 0x0020 0,2,2 0", "77 GetResp 0x0020 0,2,2 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	compareLayers(t, file)
}
