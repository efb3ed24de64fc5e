package dump

import (
	"bufio"
	"cmp"
	"io"

	"github.com/ibkit/ibkit/smp"
)

// WriteLinks writes the lines of iblinkinfo: for each node a heading, and for each
// port its state, its peer, and the width or speed at which a slow link could run.
// The nodes come in the subnet's order. What a file did not say is a question mark.
func WriteLinks(w io.Writer, subnet *smp.Subnet) error {
	if subnet == nil {
		return smp.ErrNoSubnet
	}
	out := bufio.NewWriterSize(w, writeSize)
	var b text
	for _, n := range subnet.Nodes {
		switch b = b[:0]; n.Type {
		case smp.Switch:
			b = b.str("Switch: ").guid(n.Port(0).GUID).str(" ")
		case smp.Router:
			b = b.str("Router: ")
		default:
			b = b.str("CA: ")
		}
		b = b.str(label(n)).str(":\n")
		for p := range n.Ports() {
			if p.Num != 0 {
				b = b.linkInfo(p)
			}
		}
		_, _ = out.Write(b) // Flush reports the error.
	}
	return out.Flush()
}

func (b text) linkInfo(p *smp.Port) text {
	b = b.str("      ")
	if p.Node.Type != smp.Switch {
		b = b.guid(p.GUID).str(" ")
	}
	b = b.lidAndPort(p).str(" ==(")
	link, state, physical := p.Link(), max(p.Info.State, smp.StateDown), "?"
	if state == smp.StateDown {
		b = b.padded("", 14)
	} else {
		b = b.padded(widthText(link.Width), 3).str(" ").padded(cmp.Or(laneRates[link.Speed], "?"), 18).str(" ")
	}
	if p.Info.PhysState != 0 {
		physical = p.Info.PhysState.String()
	}
	b = b.padded(state.String(), 6).str("/").padded(physical, 8).str(")==>  ")
	switch {
	case p.Peer != nil:
		return b.lidAndPort(p.Peer).str(` "`).str(label(p.Peer.Node)).str(`" (`).couldBe(link, p.BestLink()).str(")\n")
	case state == smp.StateDown:
		return b.str("           [  ] \"\" ( )\n")
	}
	return b.str("    \"Port not available\"\n")
}

func (b text) lidAndPort(p *smp.Port) text {
	return b.rightAligned(int(p.LID()), 6).str(" ").rightAligned(int(p.Num), 4).str("[  ]")
}

func (b text) couldBe(link, best smp.Link) text {
	if best.Width != link.Width {
		b = b.str("Could be ").str(widthText(best.Width))
	}
	b = b.str(" ")
	switch {
	case best.Speed == link.Speed:
		return b
	case best.Speed != smp.FDR10:
		return b.str("Could be ").str(laneRates[best.Speed])
	case link.Speed == smp.QDR:
		return b.str("Could be FDR10 (Found link at QDR but expected speed is FDR10)")
	}
	return b.str("Could be FDR10")
}

func widthText(w smp.Width) string {
	return [...]string{"?", "1X", "2X", 4: "4X", 8: "8X", 12: "12X"}[w.Lanes()]
}

// laneRates has the signalling rate of each speed.
var laneRates = [...]string{
	smp.SDR: "2.5 Gbps", smp.DDR: "5.0 Gbps", smp.QDR: "10.0 Gbps", smp.FDR10: "10.0 Gbps (FDR10)",
	smp.FDR: "14.0625 Gbps",
	smp.EDR: "25.78125 Gbps", smp.HDR: "53.125 Gbps", smp.NDR: "106.25 Gbps", smp.XDR: "212.5 Gbps",
}
