package smp

import (
	"cmp"
	"fmt"
	"strings"
)

// Width is the width of a link or, in the Supported and Enabled fields of
// [PortInfo], a set of widths.
type Width uint8

// The widths, from the narrowest.
const (
	Width1x  Width = 0x01
	Width2x  Width = 0x10
	Width4x  Width = 0x02
	Width8x  Width = 0x04
	Width12x Width = 0x08
)

var widths = [...]struct {
	width Width
	lanes int
	name  string
}{{Width1x, 1, "1x"}, {Width2x, 2, "2x"}, {Width4x, 4, "4x"}, {Width8x, 8, "8x"}, {Width12x, 12, "12x"}}

// Lanes returns the number of lanes: of the widest, for a set, and 0 for none.
func (w Width) Lanes() int {
	_, lanes := w.widest()
	return lanes
}

func (w Width) widest() (widest Width, lanes int) {
	for _, known := range widths {
		if w&known.width != 0 {
			widest, lanes = known.width, known.lanes
		}
	}
	return widest, lanes
}

// String returns "4x", "1x,4x" for a set, or "??" for none.
func (w Width) String() string {
	var names []string
	for _, known := range widths {
		if w == known.width {
			return known.name
		}
		if w&known.width != 0 {
			names = append(names, known.name)
		}
	}
	return cmp.Or(strings.Join(names, ","), "??")
}

// MarshalText returns the same text as [Width.String].
func (w Width) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// Speed is the speed of one lane. Faster speeds are greater; zero is unknown.
type Speed uint8

// The speeds.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

// speedField is one of the places in which a port keeps its speed.
type speedField int

const (
	baseSpeed speedField = iota
	mellanoxSpeed
	extSpeed
	ext2Speed
	numSpeedFields
)

var speeds = [...]struct {
	name  string
	gbps  float64
	field speedField
	bit   uint8
}{
	{name: "???"},
	SDR:   {"SDR", 2.5, baseSpeed, 1},
	DDR:   {"DDR", 5, baseSpeed, 2},
	QDR:   {"QDR", 10, baseSpeed, 4},
	FDR10: {"FDR10", 10, mellanoxSpeed, 1},
	FDR:   {"FDR", 14, extSpeed, 1},
	EDR:   {"EDR", 25, extSpeed, 2},
	HDR:   {"HDR", 50, extSpeed, 4},
	NDR:   {"NDR", 100, extSpeed, 8},
	XDR:   {"XDR", 200, ext2Speed, 1},
}

func (s Speed) known() Speed {
	if s > XDR {
		return 0
	}
	return s
}

// String returns the speed's name, or "???" if it is unknown.
func (s Speed) String() string { return speeds[s.known()].name }

// MarshalText returns the same text as [Speed.String].
func (s Speed) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Link is the width and speed at which a link runs.
type Link struct {
	Width Width
	Speed Speed
}

// ParseLink reads the form "4xNDR", in either case.
func ParseLink(s string) (Link, error) {
	var link Link
	split := strings.IndexAny(s, "xX") + 1
	for _, known := range widths {
		if strings.EqualFold(s[:split], known.name) {
			link.Width = known.width
		}
	}
	for speed := SDR; speed <= XDR; speed++ {
		if strings.EqualFold(s[split:], speed.String()) {
			link.Speed = speed
		}
	}
	if link.Width == 0 || link.Speed == 0 {
		return Link{}, fmt.Errorf("%q is not a link: want a width and a speed, as in 4xNDR", s)
	}
	return link, nil
}

// Gbps returns the nominal rate in Gb/s, such as 400 for 4xNDR, or 0 if it is unknown.
func (l Link) Gbps() float64 { return float64(l.Width.Lanes()) * speeds[l.Speed.known()].gbps }

// String returns the form "4xNDR".
func (l Link) String() string { return l.Width.String() + l.Speed.String() }

// MarshalText returns the same text as [Link.String].
func (l Link) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads what [ParseLink] reads.
func (l *Link) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLink(string(text))
	return err
}

// speedBits has the bits of each field that holds speeds.
type speedBits [numSpeedFields]uint8

func (b speedBits) fastest() Speed {
	for s := XDR; s >= SDR; s-- {
		if b[speeds[s].field]&speeds[s].bit != 0 {
			return s
		}
	}
	return 0
}

// speedBits returns the port's speed fields. It leaves out a field if the port lacks
// the capability that makes the field valid.
func (p *Port) speedBits() (active, supported speedBits) {
	info, caps := &p.Info, &p.EndPort().Info
	active[baseSpeed], supported[baseSpeed] = info.LinkSpeedActive, info.LinkSpeedSupported
	if p.Mellanox != nil {
		active[mellanoxSpeed], supported[mellanoxSpeed] = p.Mellanox.LinkSpeedActive, p.Mellanox.LinkSpeedSupported
	}
	if caps.Capabilities.Has(CapExtendedSpeeds) {
		active[extSpeed], supported[extSpeed] = info.LinkSpeedExtActive, info.LinkSpeedExtSupported
	}
	if caps.Capabilities.Has(CapCapabilities2) && caps.Capabilities2.Has(Cap2ExtendedSpeeds2) {
		active[ext2Speed], supported[ext2Speed] = info.LinkSpeedExt2Active, info.LinkSpeedExt2Supported
	}
	return active, supported
}

// Link returns the port's active width and speed. They mean nothing while the
// port is down.
func (p *Port) Link() Link {
	active, _ := p.speedBits()
	return Link{p.Info.LinkWidthActive, active.fastest()}
}

// mayBeFDR10 reports whether only [MellanoxPortInfo] can tell the port's speed.
func (p *Port) mayBeFDR10() bool {
	return p.Num != 0 && p.Info.PhysState == PhysLinkUp && p.Link().Speed == QDR && p.Node.hasMellanoxPortInfo()
}

// BestLink returns the widest and fastest link that the port and its peer both
// support. A [Port.Link] below it is degraded. Where nothing better is known, as
// in a subnet read from a file, it is the active link.
func (p *Port) BestLink() Link {
	link := p.Link()
	if p.Peer == nil {
		return link
	}
	_, both := p.speedBits()
	_, theirs := p.Peer.speedBits()
	for field := range both {
		both[field] &= theirs[field]
	}
	link.Speed = max(link.Speed, both.fastest())
	link.Width, _ = (link.Width | p.Info.LinkWidthSupported&p.Peer.Info.LinkWidthSupported).widest()
	return link
}

// SetLink records an active width and speed in the port's [PortInfo], with the
// capabilities that they need, as a device would show them. It adds them to what
// the port supports. It sends nothing.
func (p *Port) SetLink(link Link) {
	info, caps := &p.Info, &p.EndPort().Info
	info.LinkWidthActive = link.Width
	info.LinkWidthSupported |= link.Width
	info.LinkWidthEnabled |= link.Width

	var bits speedBits
	speed := link.Speed.known()
	if speed > QDR {
		bits[baseSpeed] = speeds[QDR].bit
	}
	bits[speeds[speed].field] = speeds[speed].bit
	set := func(field speedField, active, supported, enabled *uint8) {
		*active = bits[field]
		*supported |= bits[field]
		*enabled |= bits[field]
	}
	set(baseSpeed, &info.LinkSpeedActive, &info.LinkSpeedSupported, &info.LinkSpeedEnabled)
	set(extSpeed, &info.LinkSpeedExtActive, &info.LinkSpeedExtSupported, &info.LinkSpeedExtEnabled)
	set(ext2Speed, &info.LinkSpeedExt2Active, &info.LinkSpeedExt2Supported, &info.LinkSpeedExt2Enabled)
	if speed == FDR10 && p.Mellanox == nil {
		p.Mellanox = new(MellanoxPortInfo)
	}
	if m := p.Mellanox; m != nil {
		set(mellanoxSpeed, &m.LinkSpeedActive, &m.LinkSpeedSupported, &m.LinkSpeedEnabled)
	}

	if speed >= FDR {
		caps.Capabilities |= CapExtendedSpeeds
	}
	needs := [len(speeds)]Capabilities2{HDR: Cap2HDR, NDR: Cap2NDR, XDR: Cap2XDR | Cap2ExtendedSpeeds2}[speed]
	if link.Width == Width2x {
		needs |= Cap2Width2x
	}
	if needs != 0 {
		caps.Capabilities |= CapCapabilities2
		caps.Capabilities2 |= needs
	}
}
