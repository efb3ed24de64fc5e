package smp_test

import (
	"testing"

	"github.com/ibkit/ibkit/smp"
)

func TestLinkFromPortInfo(t *testing.T) {
	const ext, second = smp.CapExtendedSpeeds, smp.CapExtendedSpeeds | smp.CapCapabilities2
	for _, tc := range []struct {
		name        string
		port0, info smp.PortInfo
		want        string
		gbps        float64
	}{
		{"unknown", smp.PortInfo{}, smp.PortInfo{}, "?????", 0},
		{"DDR", smp.PortInfo{}, smp.PortInfo{LinkWidthActive: 8, LinkSpeedActive: 2}, "12xDDR", 60},
		{"no capability", smp.PortInfo{},
			smp.PortInfo{Capabilities: ext, LinkWidthActive: 2, LinkSpeedActive: 4, LinkSpeedExtActive: 2}, "4xQDR", 40},
		{"HDR100", smp.PortInfo{Capabilities: ext},
			smp.PortInfo{LinkWidthActive: 16, LinkSpeedActive: 4, LinkSpeedExtActive: 4}, "2xHDR", 100},
		{"no second capability", smp.PortInfo{Capabilities: second},
			smp.PortInfo{LinkWidthActive: 2, LinkSpeedExtActive: 8, LinkSpeedExt2Active: 1}, "4xNDR", 400},
		{"XDR", smp.PortInfo{Capabilities: second, Capabilities2: 0x800},
			smp.PortInfo{LinkWidthActive: 2, LinkSpeedExtActive: 8, LinkSpeedExt2Active: 1}, "4xXDR", 800},
	} {
		node := smp.NewNode(smp.NodeInfo{Type: smp.Switch, NumPorts: 1})
		node.Port(0).Info, node.Port(1).Info = tc.port0, tc.info
		if link := node.Port(1).Link(); link.String() != tc.want || link.Gbps() != tc.gbps {
			t.Errorf("%s: %v, %v Gb/s", tc.name, link, link.Gbps())
		}
	}
}

func TestBestLink(t *testing.T) {
	for _, tc := range []struct{ ours, theirs, active, want string }{
		{"4xEDR", "4xEDR", "4xEDR", "4xEDR"},
		{"4xNDR", "4xEDR", "4xEDR", "4xEDR"},
		{"4xNDR", "4xNDR", "2xHDR", "4xNDR"},
		{"12xFDR10", "12xFDR10", "1xQDR", "12xFDR10"},
	} {
		port := wire("h1:1-s1:1").Nodes[0].Port(1)
		for p, text := range map[*smp.Port]string{port: tc.ours, port.Peer: tc.theirs} {
			p.Info = smp.PortInfo{}
			for _, text := range []string{text, tc.active} {
				link, err := smp.ParseLink(text)
				if err != nil {
					t.Fatal(err)
				}
				p.SetLink(link)
			}
		}
		if port.Link().String() != tc.active || port.BestLink().String() != tc.want {
			t.Errorf("%+v: runs at %v, could at %v", tc, port.Link(), port.BestLink())
		}
	}
}

func FuzzParseLink(f *testing.F) {
	for _, seed := range []string{"4xFDR10", "4XXDR", "12xsdr", "x", "3xQDR", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var link smp.Link
		if link.UnmarshalText([]byte(text)) != nil {
			return
		}
		if again, err := smp.ParseLink(link.String()); err != nil || again != link || link.Gbps() == 0 {
			t.Errorf("%q is %v, and then %v, %v", text, link, again, err)
		}
	})
}
