package simsock

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

const maxClients = 256

// serveControl answers one request on the control socket.
func (v *Server) serveControl() {
	var request Control
	buffer := make([]byte, binary.Size(request))
	n, from, err := unix.Recvfrom(v.control, buffer, 0)
	sender, named := from.(*unix.SockaddrUnix)
	if err != nil || !named {
		return
	}
	if _, err := binary.Decode(buffer[:n], binary.NativeEndian, &request); err != nil || request.Magic != Magic {
		return
	}
	sender.Name += "\x00" // Recvfrom has cut it off
	if !v.answer(&request, sender.Name) {
		request.Op = OpError
	}
	_, _ = binary.Encode(buffer, binary.NativeEndian, &request)
	_ = unix.Sendto(v.control, buffer, 0, sender) // the client may have gone
}

// answer turns a request into its reply, and reports false to refuse it.
func (v *Server) answer(request *Control, sender string) bool {
	if request.Op == OpConnect {
		return v.connect(request, sender)
	}
	if uint64(request.Slot) >= uint64(len(v.clients)) {
		return false
	}
	c := v.clients[request.Slot]
	if c == nil || sender != ClientControl(v.Name, c.id) {
		return false
	}
	if request.Op == OpDisconnect {
		for more := true; more; { // it may have sent responses that others wait for
			more = c.receive()
		}
		defer c.drop()
	}
	return c.Session.Answer(request)
}

// connect gives a client a slot, and writes that into the request.
func (v *Server) connect(request *Control, sender string) bool {
	var hello Hello
	request.Get(&hello)
	if sender != ClientControl(v.Name, hello.ID) {
		return false
	}
	v.dropDeadClients(hello.ID)
	if !slices.Contains(v.clients, nil) && len(v.clients) < maxClients {
		v.clients = append(v.clients, nil)
	}
	free := slices.Index(v.clients, nil)
	c := &Client{server: v, Slot: uint32(free), id: hello.ID}
	if free < 0 || !v.Accept(c, request, &hello) {
		return false
	}
	v.clients = append(v.clients, make([]*Client, max(int(c.Slot)+1-len(v.clients), 0))...)
	if former := v.clients[c.Slot]; former != nil {
		former.drop()
	}
	if c.dial() != nil {
		c.Session.End()
		return false
	}
	v.clients[c.Slot], hello.ID = c, c.Slot
	request.Put(&hello)
	return true
}

// dial connects the socket of the client's slot, which discards what an earlier client left in it.
//
// A slot keeps its socket until the server stops. A closed socket could not always be bound again
// at once: while this process starts a program, the child holds a copy, and with it the name.
func (c *Client) dial() (err error) {
	const room = 4 << 20 // so that a burst of replies seldom waits
	var bound bool
	if c.socket, bound = c.server.sockets[c.Slot]; !bound {
		if c.socket, err = Bind(ServerData(c.server.Name, c.Slot)); err != nil {
			return err
		}
		c.server.sockets[c.Slot] = c.socket
	}
	return errors.Join(c.reconnect(), unix.SetsockoptInt(c.socket, unix.SOL_SOCKET, unix.SO_SNDBUF, room))
}

// reconnect fails if the client's socket is gone.
func (c *Client) reconnect() error {
	return Connect(c.socket, ClientData(c.server.Name, c.id))
}

// dropDeadClients frees the slots of clients that ended without disconnecting. That
// includes a client whose ID the new client has taken.
func (v *Server) dropDeadClients(newID uint32) {
	for _, c := range v.clients {
		if c != nil && (c.id == newID || c.reconnect() != nil) {
			c.drop()
		}
	}
}
