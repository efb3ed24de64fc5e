package dump_test

import (
	"encoding/json"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// editedSubnet changes a subnet by the names of its nodes.
type editedSubnet struct{ *smp.Subnet }

func (s editedSubnet) port(name string, num ibmad.PortNum) *smp.Port {
	return s.Nodes[slices.IndexFunc(s.Nodes, func(n *smp.Node) bool { return strings.HasPrefix(n.Name(), name) })].Port(num)
}

func (s editedSubnet) setLink(name string, num ibmad.PortNum, width smp.Width, speed smp.Speed) {
	p := s.port(name, num)
	p.SetLink(smp.Link{Width: width, Speed: speed})
	p.Peer.SetLink(smp.Link{Width: width, Speed: speed})
}

func (s editedSubnet) pull(name string, num ibmad.PortNum) {
	p := s.port(name, num)
	p.Info.PhysState, p.Peer.Info.PhysState = smp.PhysPolling, smp.PhysPolling
	p.Peer.Peer, p.Peer = nil, nil
}

func TestDiff(t *testing.T) {
	for _, c := range []struct {
		name string
		edit func(s editedSubnet)
		want []string
	}{
		{"names and LIDs", func(s editedSubnet) { p := s.port("host-002", 1); p.Node.Description, p.Info.LID = "new", 99 }, nil},
		{"unknown speed", func(s editedSubnet) { s.setLink("host-002", 1, smp.Width4x, 0) }, nil},
		{"narrower", func(s editedSubnet) { s.setLink("leaf-01", 2, smp.Width1x, smp.HDR) },
			[]string{"slowed: host-002 mlx5_0[1] to leaf-01[2], from 4xHDR to 1xHDR"}},
		{"slower at one end", func(s editedSubnet) { s.port("leaf-01", 2).SetLink(smp.Link{Width: smp.Width4x, Speed: smp.EDR}) },
			[]string{"slowed: host-002 mlx5_0[1] to leaf-01[2], from 4xHDR to 4xEDR"}},
		{"shared name", func(s editedSubnet) {
			s.setLink("leaf-01", 2, smp.Width1x, smp.HDR)
			s.port("leaf-02", 0).Node.Description = "leaf-01"
		}, []string{"slowed: host-002 mlx5_0[1] (0x0002c90300100010) to leaf-01[2] (0x0002c90300200000), from 4xHDR to 1xHDR"}},
		{"faster", func(s editedSubnet) { s.setLink("leaf-01", 3, smp.Width4x, smp.NDR) },
			[]string{"sped up: leaf-01[3] to spine-01[1], from 4xHDR to 4xNDR"}},
		{"cable pulled", func(s editedSubnet) { s.pull("leaf-01", 3) }, []string{"link lost: leaf-01[3] to spine-01[1], 4xHDR"}},
		{"host gone", func(s editedSubnet) { s.pull("host-002", 1); s.Nodes = slices.Delete(s.Nodes, 1, 2) },
			[]string{`node lost: ca 0x0002c90300100010 "host-002 mlx5_0"`, "link lost: host-002 mlx5_0[1] to leaf-01[2], 4xHDR"}},
		{"hosts swapped", func(s editedSubnet) {
			smp.Connect(s.port("host-001", 1), s.port("leaf-02", 1))
			smp.Connect(s.port("host-003", 1), s.port("leaf-01", 1))
		}, []string{"recabled: host-001 mlx5_0[1], from leaf-01[1] to leaf-02[1]",
			"recabled: host-003 mlx5_0[1], from leaf-02[1] to leaf-01[1]"}},
		{"moved and slowed", func(s editedSubnet) {
			s.pull("host-001", 1)
			smp.Connect(s.port("host-001", 1), s.port("leaf-04", 2))
			s.setLink("host-001", 1, smp.Width2x, smp.HDR)
		}, []string{"recabled: host-001 mlx5_0[1], from leaf-01[1] to leaf-04[2]",
			"slowed: host-001 mlx5_0[1] to leaf-04[2], from 4xHDR to 2xHDR"}},
		{"adapter replaced", func(s editedSubnet) { p := s.port("host-002", 1); p.Node.GUID, p.GUID = 0x50, 0x51 }, []string{
			`node lost: ca 0x0002c90300100010 "host-002 mlx5_0"`, `node added: ca 0x0000000000000050 "host-002 mlx5_0"`,
			"recabled: leaf-01[2] (0x0002c90300200000), " +
				"from host-002 mlx5_0[1] (0x0002c90300100010) to host-002 mlx5_0[1] (0x0000000000000050)",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			before, after := sim.FatTree(7, 4), sim.FatTree(7, 4)
			c.edit(editedSubnet{after})
			after = smp.NewSubnet(after.Nodes)
			var got []string
			for _, change := range dump.Diff(before, after) {
				got = append(got, change.String())
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
			if back := dump.Diff(after, before); len(back) != len(got) {
				t.Errorf("the other way round: %v", back)
			}
		})
	}
}

func TestChangeJSON(t *testing.T) {
	before, after := wholeTopology(t, elmTopology), wholeTopology(t, elmTopology)
	editedSubnet{before}.pull("oak", 1)
	got, err := json.Marshal(dump.Diff(before, after))
	want := `[{"kind":"link added","node":{"name":"oak mlx5_0","type":"ca","guid":"0x0002c90000000010"},"after":{` +
		`"port":{"node":"oak mlx5_0","node_guid":"0x0002c90000000010","port":1,"port_guid":"0x0002c90000000011","lid":8},` +
		`"peer":{"node":"elm-leaf","node_guid":"0x0002c90000000a00","port":1,"port_guid":"0x0002c90000000a00","lid":1},` +
		`"link":"4xNDR"}}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func ExampleDiff() {
	read := func(width string) *smp.Subnet {
		subnet, err := dump.ReadTopology(strings.NewReader(`
			Switch 8 "leaf"
			[1] "host"[1] ` + width + `

			Hca 1 "host"
			[1] "leaf"[1] ` + width))
		if smp.IsPartial(err) {
			log.Print(err) // go on with the rest
		} else if err != nil {
			log.Fatal(err)
		}
		return subnet
	}
	for _, change := range dump.Diff(read("w=2"), read("w=1")) {
		fmt.Println(change)
	}
	// Output: slowed: host[1] to leaf[1], from 4xSDR to 1xSDR
}
