package dump_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// hostilePieces are what the readers of a topology, a terminal and Graphviz give a meaning.
var hostilePieces = []string{
	`"`, `'`, `' - '`, `' )`, "#", " ", "  ", ",", "GUID=0x", "w=99", "e=7", "=", " lid 7", " lmc 3", " 4xSDR", " enhanced port 0",
	"\n", "\r", "\t", "\x1b[2J", "\xff", "é", `\`, `\N`, "&lt;", "<b>", "{", "}", `"];`, "[1]", `"S-0002c90000000a00"`,
	"\nCa 1 \"x\"\n", "# Incomplete:", "ibwarn: timed out", "node",
}

func hostileSubnets() *rapid.Generator[*smp.Subnet] {
	return rapid.Custom(func(t *rapid.T) *smp.Subnet {
		link := smp.Link{
			Width: rapid.SampledFrom([]smp.Width{smp.Width1x, smp.Width2x, smp.Width4x, smp.Width8x, smp.Width12x}).Draw(t, "width"),
			Speed: smp.Speed(rapid.IntRange(int(smp.SDR), int(smp.XDR)).Draw(t, "speed")),
		}
		subnet := sim.Random(rapid.Uint64().Draw(t, "seed"),
			rapid.IntRange(1, 5).Draw(t, "switches"), rapid.IntRange(1, 8).Draw(t, "hosts"),
			sim.WithLMC(ibmad.LMC(rapid.IntRange(0, 3).Draw(t, "lmc"))), sim.WithLink(link))
		for _, n := range subnet.Nodes {
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(hostilePieces), 0, 12).Draw(t, "description"), "")
			n.Description = smp.Description(text[:min(len(text), 64)])
		}
		return subnet
	})
}

func subnetText(write func(io.Writer, *smp.Subnet) error, subnet *smp.Subnet) string {
	var text strings.Builder
	if err := write(&text, subnet); err != nil {
		panic(err)
	}
	return text.String()
}

func TestTopologyRoundTrip(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		subnet := hostileSubnets().Draw(t, "subnet")
		text, ports := subnetText(dump.WriteTopology, subnet), subnetText(dump.WritePorts, subnet)
		asJSON, err := json.Marshal(subnet)
		if err != nil {
			t.Fatal(err)
		}
		if strings.ContainsFunc(text+ports+string(asJSON), func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' }) {
			t.Fatalf("not all text:\n%q\n%q\n%q", text, ports, asJSON)
		}
		for _, n := range subnet.Nodes {
			n.Description = smp.Description(n.Description.String())
		}

		again, err := readTopologyText(text)
		if err != nil || subnetFacts(again) != subnetFacts(subnet) || again.Origin.GUID != subnet.Origin.GUID {
			t.Fatalf("error %v, or another subnet, from\n%s", err, text)
		}
		again, err = readTopologyText(ports)
		if err != nil || len(dump.Diff(subnet, again)) > 0 {
			t.Fatalf("error %v, or another subnet, from\n%s", err, ports)
		}
		for p := range subnet.EndPorts() {
			// Only a pair of names that both hold the separator can be split in two ways.
			got := again.PortByGUID(p.GUID)
			if got.LID() != p.LID() ||
				got.Node.Description != p.Node.Description && !strings.Contains(string(p.Node.Description+got.Node.Description), "' - '") {
				t.Fatalf("%v became %v in\n%s", p, got, ports)
			}
		}
	})
}

func TestWriteTopologyGivesTheToolsLines(t *testing.T) {
	sorted := func(text string) []string {
		return slices.DeleteFunc(slices.Sorted(strings.Lines(text)), func(line string) bool {
			return strings.Contains(line, "generated on")
		})
	}
	text := subnetText(dump.WriteTopology, wholeTopology(t, elmTopology))
	if !slices.Equal(sorted(text), sorted(elmTopology)) || strings.Index(text, "Ca\t1") > strings.Index(text, "Switch") {
		t.Errorf("want the same lines, with the origin first; got\n%s", text)
	}
	if got, want := subnetText(dump.WritePorts, wholeTopology(t, elmPorts)), elmIdlePorts+elmCabledPorts; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWrittenLooseEndIsReported(t *testing.T) {
	subnet := sim.FatTree(2, 8)
	subnet.Nodes[2].Port(5).Info.PhysState = smp.PhysLinkUp
	for _, write := range []func(io.Writer, *smp.Subnet) error{dump.WriteTopology, dump.WritePorts} {
		_, err := readTopologyText(subnetText(write, subnet))
		if at, ok := errors.AsType[*smp.NodeError](err); !ok || at.Port != 5 || !errors.Is(err, dump.ErrIncomplete) {
			t.Errorf("got %v, want an error at port 5", err)
		}
	}
}

func TestSubnetWritersReportFailure(t *testing.T) {
	for i, write := range []func(io.Writer, *smp.Subnet) error{dump.WriteTopology, dump.WritePorts, dump.WriteDOT} {
		if err := write(fullDisk{}, sim.FatTree(4, 4)); err == nil {
			t.Errorf("writer %d gave no error", i)
		}
	}
}

func TestIBSimLoadsWhatWeWrite(t *testing.T) {
	subnet := sim.Random(5, 6, len(hostilePieces), sim.WithLMC(1), sim.WithLink(smp.Link{Width: smp.Width4x, Speed: smp.QDR}))
	for i, n := range subnet.Nodes {
		n.Description = smp.Description("x" + hostilePieces[i%len(hostilePieces)] + "9")
	}
	got := testutil.StartIBSim(t, subnet).Discover(t)
	for _, n := range subnet.Nodes {
		kept, _, _ := strings.Cut(n.Description.String(), `"`) // ibsim stops at a quote
		n.Description = smp.Description(kept)
	}
	if subnetFacts(got) != subnetFacts(subnet) || got.Origin.GUID != subnet.Origin.GUID {
		t.Errorf("from %v, ibsim has\n%s\nwant\n%s", got.Origin, subnetFacts(got), subnetFacts(subnet))
	}
}

func TestHandWrittenFileMeansWhatItDoesToIBSim(t *testing.T) {
	text := replaced(handWritten, `" [2]`, `"[2]`, "hca", "Hca", `"H-1"`+"\n[2]", `"H-1"`+"\n[1]", `"H-1"[2]`, `"H-1"[1]`)
	want := testutil.StartIBSimFile(t, testutil.WriteFile(t, "net", text)).Discover(t)
	if got := wholeTopology(t, text); subnetFacts(got) != subnetFacts(want) {
		t.Errorf("got\n%s\nibsim has\n%s", subnetFacts(got), subnetFacts(want))
	}
}

func TestHostsOfAPortListVerify(t *testing.T) {
	fabric := sim.New(sim.FatTree(4, 4))
	client := ibmad.NewClient(fabric.Attach())
	defer client.Close()
	subnet := wholeTopology(t, subnetText(dump.WritePorts, fabric.Topology()))
	host := subnet.PortByLID(2)
	if err := smp.Verify(t.Context(), client, host.Address(), host); err != nil {
		t.Error(err)
	}
	if err := smp.Verify(t.Context(), client, smp.ByLID(3), host); !errors.Is(err, smp.ErrWrongNode) {
		t.Errorf("at another host's LID: %v", err)
	}
}
