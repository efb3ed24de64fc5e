package ibsim

import (
	"encoding/binary"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/simsock"
)

// control is the connection by which a client gets and returns its slot, and
// asks about its port.
type control struct {
	mu   sync.Mutex
	conn *net.UnixConn
	slot uint32

	stalled bool                            // the last request got no reply
	local   atomic.Pointer[ibmad.LocalPort] // as ibsim last gave it
}

var errRefused = errors.New("ibsim refused")

func dialControl(socket string, id uint32) (*control, error) {
	conn, err := net.DialUnix("unixgram",
		&net.UnixAddr{Name: simsock.ClientControl(socket, id)}, &net.UnixAddr{Name: simsock.ServerControl(socket)})
	if opErr := (*net.OpError)(nil); errors.As(err, &opErr) { // its text has the socket's raw name
		return nil, errors.Wrapf(opErr.Err,
			"no ibsim at socket name %q; start one, or set IBSIM_SOCKNAME to its name", socket)
	}
	return &control{conn: conn}, err
}

// ask sends one request and returns the reply. The request carries hello unless that is nil.
func (c *control) ask(op simsock.Op, hello *simsock.Hello) (simsock.Control, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	message := simsock.Control{Magic: simsock.Magic, Slot: c.slot, Op: op, Length: 64}
	if hello != nil {
		message.Put(hello)
	}
	err := c.conn.SetDeadline(time.Now().Add(c.patience(op)))
	if err == nil {
		err = binary.Write(c.conn, binary.NativeEndian, &message)
	}
	for err == nil {
		// Skip late replies to earlier requests.
		if err = binary.Read(c.conn, binary.NativeEndian, &message); err == nil && message.Op == op {
			c.stalled = false
			return message, nil
		} else if err == nil && message.Op == simsock.OpError {
			return message, errRefused
		}
	}
	c.stalled = true
	if errors.Is(err, net.ErrClosed) {
		return message, ibmad.ErrClosed
	}
	if opErr := (*net.OpError)(nil); errors.As(err, &opErr) {
		err = opErr.Err
	}
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTCONN) {
		return message, socketError(nil, err)
	}
	return message, errors.Wrap(err, "ibsim does not answer")
}

// patience returns how long to wait for a reply. It is short where the caller can do
// without one, so that a frozen ibsim does not keep a program from ending.
func (c *control) patience(op simsock.Op) time.Duration {
	switch {
	case op != simsock.OpDisconnect && c.local.Load() == nil:
		return 10 * time.Second
	case c.stalled:
		return 50 * time.Millisecond
	}
	return time.Second
}

// connect takes a slot at a node.
func (c *control) connect(id uint32, qp ibmad.QP, node string) error {
	hello := simsock.Hello{ID: id, QP: uint32(qp)}
	if copy(hello.Node[:], node) == len(hello.Node) {
		return errors.Errorf("ibsim takes a node name of up to %d bytes, not %q", len(hello.Node)-1, node)
	}
	reply, err := c.ask(simsock.OpConnect, &hello)
	switch {
	case errors.Is(err, errRefused) && node != "":
		return errors.Errorf("ibsim has no node %q, or all of its %d slots are taken", node, simsock.Slots)
	case errors.Is(err, errRefused):
		return errors.Errorf("all of ibsim's %d slots are taken; restart it if its clients have crashed", simsock.Slots)
	}
	reply.Get(&hello)
	c.slot = hello.ID
	return err
}

// isOurs reports whether the server is package sim's. The real ibsim always gives firmware version 1.
func (c *control) isOurs() bool {
	var vendor simsock.Vendor
	reply, err := c.ask(simsock.OpVendor, nil)
	reply.Get(&vendor)
	return err == nil && vendor.Firmware != 1
}

// localPort returns the port's state. While ibsim does not answer, it returns the last
// known state, because a real host can read its own port whatever happens to the fabric.
func (c *control) localPort() (ibmad.LocalPort, error) {
	local, err := c.askLocalPort()
	if last := c.local.Load(); last != nil && errors.Is(err, os.ErrDeadlineExceeded) {
		return *last, nil
	} else if err == nil {
		c.local.Store(&local)
	}
	return local, err
}

// askLocalPort picks what a transport must know from the port's NodeInfo, PortInfo
// and P_Key table (IBA 14.2.5), whose codecs are in a package above this one.
func (c *control) askLocalPort() (ibmad.LocalPort, error) {
	var replies [3]simsock.Control
	for i, op := range [...]simsock.Op{simsock.OpNodeInfo, simsock.OpPortInfo, simsock.OpPKeys} {
		var err error
		if replies[i], err = c.ask(op, nil); err != nil {
			return ibmad.LocalPort{}, err
		}
	}
	const switchType = 2
	node, port, pkeys := replies[0].Data[:], replies[1].Data[:], replies[2].Data[:]
	be := binary.BigEndian
	local := ibmad.LocalPort{
		LID:   ibmad.LID(be.Uint16(port[16:])),
		SMLID: ibmad.LID(be.Uint16(port[18:])),
		LMC:   ibmad.LMC(port[34] & 0x7),
		SMSL:  ibmad.SL(port[36] & 0xf),
	}
	// A host's port has the node's GUID plus its number. The stored NodeInfo does
	// not say so.
	if node[2] != switchType {
		local.Num = ibmad.PortNum(max(port[28], 1))
	}
	guid := ibmad.GUID(be.Uint64(node[12:])) + ibmad.GUID(local.Num)
	local.GID = ibmad.NewGID(ibmad.SubnetPrefix(be.Uint64(port[8:])), guid)
	for ; len(pkeys) > 0; pkeys = pkeys[2:] {
		if key := ibmad.PKey(be.Uint16(pkeys)); key.Partition() == ibmad.DefaultPKey.Partition() {
			local.PKey = max(local.PKey, key)
		}
	}
	return local, nil
}
