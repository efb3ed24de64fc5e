package lft_test

import (
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/lft"
	"github.com/ibkit/ibkit/smp"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// must returns a function that gives the value, or ends the test.
func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

// cabled builds a subnet from cables such as "A1-B2 A3-h1". A capital letter is a
// switch, with 254 ports; r is a router; any other letter is a host with two ports.
// LIDs count from 1, in the order in which the end ports come up. A node's GUID
// is 16 times its first LID, and a host's port adds its number to that.
func cabled(cables string) *smp.Subnet {
	var nodes []*smp.Node
	named, next := map[byte]*smp.Node{}, 1
	port := func(end string) *smp.Port {
		num, _ := strconv.Atoi(end[1:])
		node := named[end[0]]
		if node == nil {
			guid := ibmad.GUID(16 * next)
			info := smp.NodeInfo{Type: smp.CA, NumPorts: 2, NodeGUID: guid, SystemGUID: guid, PortGUID: guid}
			if end[0] == 'r' {
				info.Type = smp.Router
			} else if end[0] <= 'Z' {
				info.Type, info.NumPorts = smp.Switch, ibmad.MaxPortNum
			}
			node = smp.NewNode(info)
			node.Description, named[end[0]], nodes = smp.Description(end[:1]), node, append(nodes, node)
		}
		p := node.AddPort(ibmad.PortNum(num), node.GUID+ibmad.GUID(num))
		if p.LID() == 0 {
			p.EndPort().Info.LID = ibmad.LID(next)
			next++
		}
		return p
	}
	for cable := range strings.FieldsSeq(cables) {
		a, b, _ := strings.Cut(cable, "-")
		smp.Connect(port(a), port(b))
	}
	return smp.NewSubnet(nodes)
}

// node returns the node whose name is, or starts with, a word.
func node(subnet *smp.Subnet, name string) *smp.Node {
	for _, n := range subnet.Nodes {
		if strings.HasPrefix(n.Name()+" ", name+" ") {
			return n
		}
	}
	panic("no node " + name)
}

func set(t failer, tables *lft.Tables, sw string, lid ibmad.LID, port ibmad.PortNum) {
	t.Helper()
	must(0, tables.Set(node(tables.Subnet(), sw), lid, port))(t)
}

func sameTables(t failer, got, want *lft.Tables) {
	t.Helper()
	for d := range lft.Diff(want, got) {
		t.Fatalf("want -> got: %v", d)
	}
}

func dumpOf(t failer, tables *lft.Tables) string {
	t.Helper()
	var text strings.Builder
	must(0, lft.WriteTables(&text, tables))(t)
	return text.String()
}

func matrixOf(t failer, hops *lft.Hops) string {
	t.Helper()
	var text strings.Builder
	must(0, lft.WriteHops(&text, hops))(t)
	return text.String()
}

// loaded loads a dump, whatever the warnings.
func loaded(t failer, text string, subnet *smp.Subnet) *lft.Tables {
	t.Helper()
	tables, _, err := lft.Load(strings.NewReader(text), subnet)
	return must(tables, err)(t)
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	return string(must(os.ReadFile(path))(t))
}

func open(t *testing.T, path string) io.Reader {
	t.Helper()
	return strings.NewReader(fileText(t, path))
}

func sameText(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d:\n got %s\nwant %s", i+1, gotLines[i], wantLines[i])
		}
	}
}

// guidsOf returns the GUIDs of the switches whose names have a prefix.
func guidsOf(subnet *smp.Subnet, prefixes ...string) (guids []ibmad.GUID) {
	for sw := range subnet.Switches() {
		for _, prefix := range prefixes {
			if strings.HasPrefix(sw.Name(), prefix) {
				guids = append(guids, sw.GUID)
			}
		}
	}
	return guids
}

// minHops is for subnets of a size that cannot be refused.
func minHops(subnet *smp.Subnet) *lft.Hops {
	hops, _ := lft.MinHops(subnet)
	return hops
}
