package umad_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/smp"
)

// TestKernel runs on Debian's kernel in QEMU, with rdma_rxe for an adapter.
func TestKernel(t *testing.T) {
	if !testutil.InQEMU(t) {
		return
	}
	t.Run("no device", func(t *testing.T) {
		_, err := umad.Open("", 0)
		wantError(t, err, umad.ErrNoPort, "load its driver")
	})
	rxe := testutil.AddRXE(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *testutil.RXE)
	}{
		{"listing", testListing},
		{"refusals", testRefusals},
		{"round trip", testRoundTrip},
		{"timeout", testTimeout},
		{"late replies", testLateReplies},
		{"slow table", testSlowTable},
		{"many unanswered", testManyUnanswered},
		{"reports", testReports},
		{"tables", testTables},
		{"many at once", testManyAtOnce},
		{"close", testClose},
		{"close under load", testCloseUnderLoad},
		{"removal", testRemoval}, // last: it takes the device away
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, rxe) })
	}
	t.Run("no module", func(t *testing.T) {
		if out, err := exec.Command("/bin/rmmod", "ib_umad").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		rxe := testutil.AddRXE(t)
		_, err := umad.Open(rxe.Name, 1, umad.WithRoCE(rxe.GIDIndex))
		if err == nil || !strings.Contains(err.Error(), "modprobe ib_umad") {
			t.Errorf("got %v", err)
		}
	})
}

const (
	deviceFile = "/dev/infiniband/umad0"
	patience   = 30 * time.Second // an emulated CPU on a busy host
	recordSize = 64
	silent     = 0xdead // the modifier of a request that the agent ignores
	late       = 0x1a7  // that of one whose first copy it answers after lateBy, and no other
	lateBy     = 1200 * time.Millisecond
)

var (
	guestGID, _ = ibmad.ParseGID(testutil.GuestAddress)
	guest       = ibmad.Endpoint{GID: guestGID}
	oui         = []byte{0x00, 0x14, 0x05}
)

func wantError(t *testing.T, err, target error, advice string) {
	t.Helper()
	if !errors.Is(err, target) || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v, want %v with %q", err, target, advice)
	}
}

func open(t *testing.T, rxe *testutil.RXE) *umad.Port {
	t.Helper()
	port, err := umad.Open(rxe.Name, 1, umad.WithRoCE(rxe.GIDIndex))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = port.Close() })
	return port
}

func newClient(t *testing.T, rxe *testutil.RXE) *ibmad.Client {
	t.Helper()
	return ibmad.NewClient(open(t, rxe), ibmad.WithTimeout(patience), ibmad.WithRetries(0))
}

// serve runs an agent for Get and GetTable in a class, which shares no code with
// the package. A Get comes back with its data inverted, and a GetTable with as
// many records as its modifier says. Each request that is ignored gives a signal.
func serve(t *testing.T, class ibmad.Class) (ignored <-chan struct{}) {
	t.Helper()
	const registerAgent2, umadHeader = 0xc0281b04, 64

	fd, err := unix.Open(deviceFile, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	var request [40]byte
	request[4], request[8], request[9] = 1, byte(class), 1
	binary.NativeEndian.PutUint64(request[16:], 1<<ibmad.MethodGet|1<<ibmad.MethodGetTable)
	if class.HasOUI() {
		binary.NativeEndian.PutUint32(request[32:], 0x001405)
	}
	if class.HasRMPP() {
		request[36] = 1
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), registerAgent2, uintptr(unsafe.Pointer(&request))); errno != 0 {
		t.Fatal(errno)
	}
	f := os.NewFile(uintptr(fd), deviceFile)
	signals := make(chan struct{}, 10000)
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = f.Close()
		running.Wait()
	})
	running.Go(func() {
		answeredLate := false
		for {
			message := make([]byte, umadHeader+ibmad.Size)
			n, err := f.Read(message)
			if err != nil {
				return
			}
			mad := message[umadHeader:]
			modifier := binary.BigEndian.Uint32(mad[20:])
			switch {
			case n < len(message): // a transfer of ours timed out
				continue
			case modifier == silent, modifier == late && answeredLate:
				signals <- struct{}{}
				continue
			case modifier == late:
				answeredLate = true
				time.Sleep(lateBy) // the kernel's timeouts run on the real clock
			}
			switch {
			case mad[3] == byte(ibmad.MethodGetTable):
				mad[24], mad[25], mad[26] = 1, 1, 1
				message = append(message[:umadHeader+class.DataOffset()], records(int(modifier))...)
			default:
				for i := class.DataOffset(); i < ibmad.Size; i++ {
					mad[i] ^= 0xff
				}
			}
			message[umadHeader+3] |= 0x80
			if _, err := f.Write(message); err != nil {
				t.Errorf("the agent's reply: %v", err)
			}
		}
	})
	return signals
}

func records(n int) []byte {
	data := make([]byte, 0, n*recordSize)
	for i := range n * recordSize / 4 {
		data = binary.BigEndian.AppendUint32(data, uint32(i+1))
	}
	return data
}

func request(class ibmad.Class, method ibmad.Method, modifier ibmad.Modifier) *ibmad.Request {
	r := &ibmad.Request{To: guest, Class: class, ClassVersion: 1, Method: method, Attribute: 0x35, Modifier: modifier}
	if class.HasOUI() {
		r.ClassHeader = append(make([]byte, 13), oui...)
	}
	return r
}

func rawGet(tid ibmad.TID, modifier ibmad.Modifier) []byte {
	header := ibmad.Header{BaseVersion: 1, Class: ibmad.ClassPMA, ClassVersion: 1, Method: ibmad.MethodGet,
		TID: tid, Attribute: 0x35, Modifier: modifier}
	mad, _ := header.AppendBinary(nil)
	return append(mad, make([]byte, ibmad.Size-len(mad))...)
}

func testListing(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	ports, err := umad.Ports()
	if err != nil || len(ports) != 1 {
		t.Fatalf("got %v, %v", ports, err)
	}
	got := ports[0]
	want := umad.Info{
		Device: rxe.Name, Num: 1, LinkLayer: umad.Ethernet, State: umad.StateActive, PhysState: "LinkUp",
		File: deviceFile, Rate: got.Rate, GID: got.GID,
	}
	if got != want || got.Rate < 2.5 || got.GID.Prefix() != ibmad.DefaultSubnetPrefix {
		t.Errorf("got %#v", got)
	}
	status, err := umad.Host{}.Status(got)
	_, counted := status.HWCounters["sent_pkts"]
	if err != nil || status.State != smp.StateActive || status.PhysState != smp.PhysLinkUp || !counted {
		t.Errorf("got %+v, %v", status, err)
	}
	local, err := open(t, rxe).LocalPort()
	if want := (ibmad.LocalPort{Num: 1, GID: guestGID, PKey: ibmad.DefaultPKey}); local != want || err != nil {
		t.Errorf("got %+v, %v, want %+v", local, err, want)
	}
}

func testRefusals(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	_, err := umad.Open("", 0)
	wantError(t, err, umad.ErrNoPort, "rxe0 port 1 is Ethernet")

	client := newClient(t, rxe)
	_, err = client.Do(t.Context(), &ibmad.Request{Class: ibmad.ClassDirectedSMP, ClassVersion: 1, Method: ibmad.MethodGet})
	wantError(t, err, umad.ErrNoSMI, "subnet administrator")

	noGID := request(ibmad.ClassPMA, ibmad.MethodGet, 0)
	noGID.To = ibmad.Endpoint{LID: 1}
	_, err = client.Do(t.Context(), noGID)
	wantError(t, err, ibmad.ErrNeedsGID, "destination's GID")

	// File access has a user for each thread, and this one ends with its goroutine.
	denied := make(chan error)
	go func() {
		const nobody = 65534
		runtime.LockOSThread()
		_ = unix.Setfsuid(nobody)
		_, err := umad.Open(rxe.Name, 1, umad.WithRoCE(rxe.GIDIndex))
		denied <- err
	}()
	wantError(t, <-denied, fs.ErrPermission, "udev rule")
}

func testRoundTrip(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	client := newClient(t, rxe)
	for _, class := range []ibmad.Class{ibmad.ClassSA, ibmad.ClassPMA, 0x0a, 0x21, 0x32} {
		serve(t, class)
		r := request(class, ibmad.MethodGet, 7)
		r.Data = []byte{0x0f, 0xa5}
		reply, err := client.Do(t.Context(), r)
		want := append([]byte{0xf0, 0x5a}, bytes.Repeat([]byte{0xff}, ibmad.Size-class.DataOffset()-2)...)
		if err != nil || !bytes.Equal(reply.Data, want) {
			t.Errorf("%v: got %x, %v", class, reply.Data, err)
		}
	}
	// The kernel answers a Get that no agent takes.
	if _, err := client.Do(t.Context(), request(0x0d, ibmad.MethodGet, 0)); !errors.Is(err, ibmad.StatusUnsupportedAttribute) {
		t.Errorf("a class with no agent: got %v", err)
	}

	port := open(t, rxe)
	if err := port.Send(ibmad.Packet{Peer: guest, Data: rawGet(42, 0), Timeout: patience}); err != nil {
		t.Fatal(err)
	}
	got, err := port.Receive()
	from := ibmad.Endpoint{QP: ibmad.QP1, QKey: ibmad.GSIQKey, GID: guestGID}
	if err != nil || got.Lost || got.Peer != from || len(got.Data) != ibmad.Size || binary.BigEndian.Uint32(got.Data[12:]) != 42 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func testTimeout(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	ignored := serve(t, ibmad.ClassPMA)
	port := open(t, rxe)
	mad := rawGet(42, silent)
	// Less than the kernel's unit, which must not become "no reply wanted".
	if err := port.Send(ibmad.Packet{Peer: guest, Data: mad, Timeout: time.Microsecond}); err != nil {
		t.Fatal(err)
	}
	<-ignored
	if got, err := port.Receive(); err != nil || !got.Lost || !bytes.Equal(got.Data[12:], mad[12:ibmad.HeaderSize]) {
		t.Fatalf("got %+v, %v", got, err)
	}

	client := ibmad.NewClient(port, ibmad.WithTimeout(50*time.Millisecond), ibmad.WithRetries(2))
	if _, err := client.Do(t.Context(), request(ibmad.ClassPMA, ibmad.MethodGet, silent)); !errors.Is(err, ibmad.ErrTimeout) {
		t.Errorf("got %v", err)
	}
	live := request(ibmad.ClassPMA, ibmad.MethodGet, 0)
	live.MinTimeout = patience
	if _, err := client.Do(t.Context(), live); err != nil {
		t.Errorf("after a timeout: %v", err)
	}
	if len(ignored) != 3 {
		t.Errorf("the agent saw %d attempts, want the client's 3 and none of the kernel's", len(ignored))
	}
}

// The kernel drops a reply that comes after its send's timeout.
func testLateReplies(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	for _, class := range []ibmad.Class{ibmad.ClassPMA, ibmad.ClassSA} {
		serve(t, class)
		// Each attempt of the default five is shorter than lateBy. More allow for a busy host.
		client := ibmad.NewClient(open(t, rxe), ibmad.WithRetries(8))
		if _, err := client.Do(t.Context(), request(class, ibmad.MethodGet, late)); err != nil || client.Stats().Retries == 0 {
			t.Errorf("%v: %v, %+v", class, err, client.Stats())
		}
	}
}

func testSlowTable(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	ignored, r := serve(t, ibmad.ClassSA), request(ibmad.ClassSA, ibmad.MethodGetTable, late)
	r.MinTimeout, r.MaxAttempts = patience, 1
	reply, err := ibmad.NewClient(open(t, rxe)).Do(t.Context(), r)
	if err != nil || !bytes.Equal(reply.Data, records(late)) || len(ignored) > 0 {
		t.Errorf("got %d bytes, %v; the agent was asked %d more times", len(reply.Data), err, len(ignored))
	}
}

// More requests are open than the agents of one file may have.
func testManyUnanswered(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	ignored, port := serve(t, ibmad.ClassPMA), open(t, rxe)
	for round := range ibmad.TID(66) {
		var batch []ibmad.Packet
		for i := range ibmad.TID(64) {
			batch = append(batch, ibmad.Packet{Peer: guest, Data: rawGet(round*64+i, silent), Timeout: 10 * patience})
		}
		port.SendBatch(batch, func(_ ibmad.Packet, err error) { t.Fatal(err) })
		for range batch {
			<-ignored
		}
	}
	client := ibmad.NewClient(port, ibmad.WithTimeout(patience))
	if _, err := client.Do(t.Context(), request(ibmad.ClassPMA, ibmad.MethodGet, 0)); err != nil {
		t.Error(err)
	}
}

func testReports(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	reports := ibmad.RequestKind{Class: ibmad.ClassSA, ClassVersion: 2, Method: ibmad.MethodReport}
	subscriber, manager := newClient(t, rxe), newClient(t, rxe)
	listener, err := subscriber.Listen(reports)
	if err != nil {
		t.Fatal(err)
	}
	_, err = manager.Listen(reports)
	wantError(t, err, ibmad.ErrClaimed, "rxe0 port 1: receiving SA Reports: another program")

	go func() {
		report, err := listener.Next(t.Context())
		if err == nil {
			err = listener.Answer(report, 0, nil, append([]byte("got "), report.Data[:6]...))
		}
		if err != nil || report.From.GID != guestGID {
			t.Errorf("from %+v: %v", report.From, err)
		}
	}()
	reply, err := manager.Do(t.Context(), &ibmad.Request{
		To: guest, Class: ibmad.ClassSA, ClassVersion: 2, Method: ibmad.MethodReport, Attribute: 2, Data: []byte("notice"),
	})
	if err != nil || reply.Method != ibmad.MethodReportResp || !bytes.HasPrefix(reply.Data, []byte("got notice")) {
		t.Errorf("got %+v, %v", reply, err)
	}

	if err := listener.Close(); err != nil {
		t.Error(err)
	}
	if _, err := manager.Listen(reports); err != nil {
		t.Errorf("after the first owner has let go: %v", err)
	}
}

func testTables(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	client := newClient(t, rxe)
	for _, class := range []ibmad.Class{ibmad.ClassSA, 0x32} {
		serve(t, class)
		for _, n := range []int{0, 1, 3, 4, 25, 2000, 2} {
			reply, err := client.Do(t.Context(), request(class, ibmad.MethodGetTable, ibmad.Modifier(n)))
			if err != nil || !bytes.Equal(reply.Data, records(n)) {
				t.Errorf("%v, %d records: got %d bytes, %v", class, n, len(reply.Data), err)
			}
		}
	}
}

// Two ports are open at once, and tables stand between single packets.
func testManyAtOnce(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	serve(t, ibmad.ClassSA)
	serve(t, ibmad.ClassPMA)
	clients := []*ibmad.Client{newClient(t, rxe), newClient(t, rxe)}
	var callers sync.WaitGroup
	for i := range 200 {
		callers.Go(func() {
			r, want := request(ibmad.ClassPMA, ibmad.MethodGet, 0), []byte{^byte(i)}
			r.Data = []byte{byte(i)}
			if i%5 == 0 {
				r, want = request(ibmad.ClassSA, ibmad.MethodGetTable, ibmad.Modifier(i)), records(i)
			}
			if reply, err := clients[i%2].Do(t.Context(), r); err != nil || !bytes.HasPrefix(reply.Data, want) {
				t.Errorf("request %d: got %d bytes, %v", i, len(reply.Data), err)
			}
		})
	}
	callers.Wait()
}

// startWaiting returns the outcome of a request that the agent has and ignores.
func startWaiting(t *testing.T, client *ibmad.Client) <-chan error {
	t.Helper()
	ignored, outcome := serve(t, ibmad.ClassPMA), make(chan error, 1)
	go func() {
		_, err := client.Do(t.Context(), request(ibmad.ClassPMA, ibmad.MethodGet, silent))
		outcome <- err
	}()
	<-ignored
	return outcome
}

func testClose(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	client := newClient(t, rxe)
	outcome := startWaiting(t, client)
	if err := client.Close(); err != nil {
		t.Error(err)
	}
	if err := <-outcome; !errors.Is(err, ibmad.ErrClosed) || errors.Is(err, umad.ErrRemoved) {
		t.Errorf("got %v", err)
	}
}

func testCloseUnderLoad(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	serve(t, ibmad.ClassPMA)
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	before := descriptors()
	for round := range 5 {
		client := newClient(t, rxe)
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				var err error
				for err == nil {
					if _, err = client.Do(t.Context(), request(ibmad.ClassPMA, ibmad.MethodGet, 0)); client.Stats().Replies > uint64(8*round) {
						err = cmp.Or(client.Close(), err)
					}
				}
				if !errors.Is(err, ibmad.ErrClosed) || errors.Is(err, umad.ErrRemoved) {
					t.Errorf("got %v", err)
				}
			})
		}
		callers.Wait()
	}
	if after := descriptors(); after != before {
		t.Errorf("%d descriptors are open, and %d were before", after, before)
	}
}

func testRemoval(t *testing.T, rxe *testutil.RXE) { //nolint:thelper // a subtest
	client, idle := newClient(t, rxe), open(t, rxe)
	outcome := startWaiting(t, client)
	rxe.Remove(t)

	waiting := <-outcome
	_, later := client.Do(t.Context(), request(ibmad.ClassPMA, ibmad.MethodGet, 0))
	_, local := idle.LocalPort()
	send := idle.Send(ibmad.Packet{Peer: guest, Data: rawGet(1, 0)})
	_, receive := idle.Receive()
	for _, err := range []error{waiting, later, local, send, receive} {
		wantError(t, err, umad.ErrRemoved, "open the port again")
	}
	if !errors.Is(waiting, ibmad.ErrClosed) {
		t.Errorf("%v is not ErrClosed", waiting)
	}

	again := testutil.AddRXE(t)
	serve(t, ibmad.ClassPMA)
	if _, err := newClient(t, again).Do(t.Context(), request(ibmad.ClassPMA, ibmad.MethodGet, 0)); err != nil {
		t.Errorf("when the device is back: %v", err)
	}
	if _, err := idle.LocalPort(); !errors.Is(err, umad.ErrRemoved) {
		t.Errorf("the old port gives %v", err)
	}
}
