package sim_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
)

// oddTopology draws the text of a topology that no tool would write: with nodes
// that have no ports, shared and missing LIDs, and cables that do not agree.
func oddTopology(t *rapid.T) string {
	kinds := rapid.SliceOfN(rapid.SampledFrom([]string{"Switch", "Ca", "Rt"}), 1, 4).Draw(t, "kinds")
	id := func(n int) string {
		return fmt.Sprintf(`"%s-%016x"`, map[string]string{"Switch": "S", "Ca": "H", "Rt": "R"}[kinds[n]], 0x2c9000000+16*n)
	}
	lid := func() string {
		return fmt.Sprintf("lid %d lmc %d",
			rapid.SampledFrom([]int{0, 1, 2, 3, 4, 130, 49151}).Draw(t, "LID"),
			rapid.SampledFrom([]int{0, 0, 1, 7}).Draw(t, "LMC"))
	}
	ports := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 2, 2, 3, 3, 254}), len(kinds), len(kinds)).Draw(t, "ports")
	var text strings.Builder
	for n, kind := range kinds {
		fmt.Fprintf(&text, "\n%s\t%d %s\t\t# \"node %d\"", kind, ports[n], id(n), n)
		if kind == "Switch" {
			text.WriteString(" base port 0 " + lid())
		}
		text.WriteString("\n")
		for port := 1; port <= min(ports[n], 3); port++ {
			far := rapid.IntRange(-1, len(kinds)-1).Draw(t, "peer")
			if far < 0 || ports[far] == 0 {
				continue
			}
			fmt.Fprintf(&text, "[%d]\t%s[%d]\t\t#", port, id(far), rapid.IntRange(1, min(ports[far], 3)).Draw(t, "its port"))
			if kind != "Switch" {
				text.WriteString(" " + lid())
			}
			fmt.Fprintf(&text, " \"node %d\" lid 0 %s\n", far,
				rapid.SampledFrom([]string{"4xHDR", "1xSDR", "4xFDR10", "4xXDR", ""}).Draw(t, "link"))
		}
	}
	return text.String()
}

var attributesOf = map[ibmad.Class][]ibmad.AttributeID{
	ibmad.ClassSMP: {0x10, 0x11, 0x12, 0x14, 0x15, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1b, 0x20, 0x33, 0xff90},
	ibmad.ClassPMA: {0x01, 0x12, 0x15, 0x16, 0x1d, 0x1f, 0x36},
	ibmad.ClassSA:  {0x01, 0x11, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x20, 0x30, 0x31, 0x33, 0x35, 0x36, 0x38},
}

// anyRequest draws a request that is likely to reach an agent.
func anyRequest(t *rapid.T, local ibmad.LocalPort) ibmad.Packet {
	small := rapid.SampledFrom([]byte{0, 0, 0, 0, 1, 1, 2, 3, 0x80, 0xff})
	class := rapid.SampledFrom([]ibmad.Class{ibmad.ClassSMP, ibmad.ClassDirectedSMP, ibmad.ClassPMA, ibmad.ClassSA}).Draw(t, "class")
	header := ibmad.Header{
		BaseVersion: 1, Class: class, ClassVersion: 1,
		Method:        rapid.SampledFrom([]ibmad.Method{ibmad.MethodGet, ibmad.MethodSet}).Draw(t, "method"),
		ClassSpecific: rapid.Uint16Max(2).Draw(t, "hops"), Attribute: rapid.SampledFrom(attributesOf[class&^0x80]).Draw(t, "attribute"),
	}
	to := ibmad.Endpoint{LID: cmp.Or(ibmad.LID(small.Draw(t, "LID")), local.LID)}
	mad := make([]byte, ibmad.Size)
	if class == ibmad.ClassSA {
		header.ClassVersion, to.LID = sa.ClassVersion, local.SMLID
		if header.Method == ibmad.MethodSet {
			header.Method = ibmad.MethodGetTable
		}
		mad[43], mad[54], mad[55] = byte(sim.SMKey), small.Draw(t, "mask"), small.Draw(t, "mask")
	}
	_, _ = header.AppendBinary(mad[:0])
	copy(mad[20:], rapid.SliceOfN(small, 4, 4).Draw(t, "modifier"))
	copy(mad[class.DataOffset():], rapid.SliceOfN(small, 0, 64).Draw(t, "data"))
	copy(mad[129:], rapid.SliceOfN(small, 2, 2).Draw(t, "route"))
	return ibmad.Packet{Peer: to, Data: mad}
}

// Neither a file nor a series of MADs can make the simulation panic.
func TestAnyTopologyAnyMADs(t *testing.T) {
	read := 0
	property.Check(t, func(t *rapid.T) {
		topology, _ := dump.ReadTopology(strings.NewReader(oddTopology(t)))
		if topology == nil {
			return
		}
		read++
		fabric := sim.New(topology)
		ports := []ibmad.Transport{fabric.Attach()}
		for p := range topology.Ports() {
			if p.IsEndPort() {
				ports = append(ports, fabric.AttachAt(p))
			}
		}
		for range 100 {
			port := rapid.SampledFrom(ports).Draw(t, "from")
			local, unusable := port.LocalPort()
			if err := port.Send(anyRequest(t, local)); (err == nil) != (unusable == nil) {
				t.Fatalf("LocalPort gives %v, and Send %v", unusable, err)
			}
		}
	})
	if read < 20 {
		t.Errorf("only %d topologies could be read", read)
	}
}
