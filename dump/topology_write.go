package dump

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// nodeWords holds the words for a type of node in ibnetdiscover's output.
type nodeWords struct{ guid, record, id, column string }

func wordsFor(t smp.NodeType) nodeWords {
	switch t {
	case smp.Switch:
		return nodeWords{"switchguid", "Switch", "S", "SW"}
	case smp.Router:
		return nodeWords{"rtguid", "Rt", "R", "RT"}
	}
	return nodeWords{"caguid", "Ca", "H", "CA"}
}

// WriteTopology writes a subnet in the lines of ibnetdiscover, which ibsim and
// [ReadTopology] load. The node of [smp.Subnet.Origin] comes first, because
// ibsim attaches its clients to the first node; switches, hosts and routers
// follow. As in ibnetdiscover, an alias stands for a description everywhere but
// in a host's own heading, and what is not printable becomes a space. An LMC that
// is not known is left out.
//
// A port whose link is up but has no peer gets a comment, so that the file is
// known to be incomplete when it is read again. Use [WriteHoles] to record other
// nodes and ports that could not be read.
func WriteTopology(w io.Writer, subnet *smp.Subnet) error {
	if subnet == nil {
		return smp.ErrNoSubnet
	}
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, "#\n# Topology file: generated on %s\n#\n", time.Now().Format(time.ANSIC))
	var first *smp.Node
	if origin := subnet.Origin; origin != nil {
		first = origin.Node
		fmt.Fprintf(out, "# Initiated from node %016x port %016x\n", uint64(first.GUID), uint64(origin.GUID))
	}
	var b text
	write := func(n *smp.Node) {
		b = b[:0].record(n, !subnet.LMCUnknown)
		_, _ = out.Write(b) // Flush reports the error.
	}
	if first != nil {
		write(first)
	}
	for _, turn := range [...]string{"S", "H", "R"} {
		for _, n := range subnet.Nodes {
			if n != first && wordsFor(n.Type).id == turn {
				write(n)
			}
		}
	}
	return out.Flush()
}

// WritePorts writes a line for each port, as ibnetdiscover -p does.
func WritePorts(w io.Writer, subnet *smp.Subnet) error {
	if subnet == nil {
		return smp.ErrNoSubnet
	}
	out := bufio.NewWriterSize(w, 64<<10)
	var b text
	for _, n := range subnet.Nodes {
		b = b[:0]
		for num := n.NumPorts(); num > 0; num-- {
			if p := n.Port(num); p != nil {
				b = b.portLine(p)
			}
		}
		_, _ = out.Write(b) // Flush reports the error.
	}
	return out.Flush()
}

func (b text) portLine(p *smp.Port) text {
	link := p.Link()
	b = b.portColumns(p).str(" ").str(link.Width.String()).str(" ").str(link.Speed.String())
	if p.Peer != nil {
		return b.str(" - ").portColumns(p.Peer).
			str(" ( '").str(label(p.Node)).str(nameSeparator).str(label(p.Peer.Node)).str("' )\n")
	}
	const noPeer = "                                    "
	b = b.str(noPeer + "'").str(label(p.Node)).str("'\n")
	if isLooseEnd(p) {
		b = b.looseEnd(p)
	}
	return b
}

func (b text) portColumns(p *smp.Port) text {
	return b.str(wordsFor(p.Node.Type).column).str(" ").
		rightAligned(int(p.LID()), 5).str(" ").rightAligned(int(p.Num), 2).str(" ").guid(p.GUID)
}

// label is a node's name as the C tools print it: they leave an empty one empty.
func label(n *smp.Node) string {
	if n.Alias == "" {
		return n.Description.String()
	}
	return n.Name()
}

// isLooseEnd reports whether a cable leads from p to a node that is not known.
func isLooseEnd(p *smp.Port) bool {
	return p.Peer == nil && p.Num != 0 && p.Info.PhysState == smp.PhysLinkUp
}

func (b text) port(n ibmad.PortNum) text { return b.str("[").dec(int(n)).str("]") }
func (b text) portGUID(p *smp.Port) text { return b.str("(").hex(uint64(p.GUID)).str(")") }

func (b text) lids(p *smp.Port, withLMC bool) text {
	b = b.str("lid ").dec(int(p.LID()))
	if withLMC {
		b = b.str(" lmc ").dec(int(p.LMC()))
	}
	return b
}

func (b text) id(n *smp.Node) text {
	return text(appendHex(b.str(`"`).str(wordsFor(n.Type).id).str("-"), uint64(n.GUID), 16, lowerDigits)).str(`"`)
}

func (b text) looseEnd(p *smp.Port) text {
	return b.incomplete(p.Node, p.Num, "its link is up, but the node beyond is not known")
}

func (b text) record(n *smp.Node, withLMC bool) text {
	words := wordsFor(n.Type)
	b = b.str("\nvendid=0x").hex(uint64(n.VendorID)).str("\ndevid=0x").hex(uint64(n.DeviceID)).str("\n")
	if n.SystemGUID != 0 {
		b = b.str("sysimgguid=0x").hex(uint64(n.SystemGUID)).str("\n")
	}
	b = b.str(words.guid).str("=0x").hex(uint64(n.GUID))
	if n.Type == smp.Switch {
		b = b.portGUID(n.Port(0))
	}
	b = b.str("\n").str(words.record).str("\t").dec(int(n.NumPorts())).str(" ").id(n).str("\t\t# \"")
	switch {
	case n.Type != smp.Switch:
		b = b.str(n.Description.String()).str("\"\n")
	case n.Switch.EnhancedPort0:
		b = b.str(label(n)).str(`" enhanced port 0 `).lids(n.Port(0), withLMC).str("\n")
	default:
		b = b.str(label(n)).str(`" base port 0 `).lids(n.Port(0), withLMC).str("\n")
	}
	for p := range n.Ports() {
		if p.Peer != nil {
			b = b.link(p, withLMC)
		} else if isLooseEnd(p) {
			b = b.looseEnd(p)
		}
	}
	return b
}

func (b text) link(p *smp.Port, withLMC bool) text {
	peer, onSwitch := p.Peer, p.Node.Type == smp.Switch
	b = b.port(p.Num)
	if !onSwitch {
		b = b.portGUID(p).str(" ")
	}
	b = b.str("\t").id(peer.Node).port(peer.Num)
	if peer.Node.Type != smp.Switch {
		if !onSwitch {
			b = b.str(" ")
		}
		b = b.portGUID(peer).str(" ")
	}
	b = b.str("\t\t# ")
	if !onSwitch {
		b = b.lids(p, withLMC).str(" ")
	}
	link := p.Link()
	b = b.str(`"`).peerName(label(peer.Node)).str(`" lid `).dec(int(peer.LID()))
	return b.str(" ").str(link.Width.String()).str(link.Speed.String()).str("\n")
}

// peerName appends a name to the comment of a link. ibsim looks for its options
// w=, s= and e= even there, and stops at one that it dislikes, so such an equals
// sign becomes a colon. The node's own heading has the name as it is.
func (b text) peerName(name string) text {
	start := len(b)
	b = b.str(name)
	if !strings.Contains(name, "=") {
		return b
	}
	option := byte('e') // ibsim looks back for a letter, as far as into the GUID.
	for i, c := range b[start:] {
		if lower := c | 0x20; 'a' <= lower && lower <= 'z' {
			option = c
		} else if c == '=' {
			value := strings.TrimLeft(name[i+1:], " +-")
			if option == 'w' || (option == 's' || option == 'e') && value != "" && '0' <= value[0] && value[0] <= '9' {
				b[start+i] = ':'
			}
		}
	}
	return b
}
