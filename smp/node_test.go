package smp_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

func TestNamesStayText(t *testing.T) {
	for _, tc := range []struct {
		node smp.Node
		want string
	}{
		{smp.Node{GUID: 1}, "0x0000000000000001"},
		{smp.Node{Description: `a "b"  #c `}, `a "b"  #c `},
		{smp.Node{Description: "a\x1b[2J\nb\x7f\xff"}, "a [2J b  "},
		{smp.Node{Description: "raw", Alias: "Zürich\u202e\r"}, "Zürich  "},
	} {
		if got := tc.node.Name(); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestPortByLID(t *testing.T) {
	nodes := wire("h1:1-s1:1 h2:1-s1:2 h3:1-s1:3 h4:1-s1:4 h5:1-s1:5").Nodes
	infos := []smp.PortInfo{{LID: 4, LMC: 2}, {LID: 1}, {LID: 0xffff, LMC: 1}, {LID: 0xffff}, {}, {LID: 0xbfff, LMC: 7}}
	for i, info := range infos {
		nodes[i].Port(1).EndPort().Info = info
	}
	subnet := smp.NewSubnet(nodes)
	for lid, want := range map[ibmad.LID]string{
		0: "none", 1: "s1[0]", 3: "none", 4: "h1[1]", 7: "h1[1]", 8: "none", 0xbfff: "h5[1]", 0xffff: "none",
	} {
		if got := subnet.PortByLID(lid).String(); got != want {
			t.Errorf("LID %d is %s, want %s", lid, got, want)
		}
	}
	if err := subnet.Conflicts(); err != nil || subnet.MaxLID() != ibmad.MaxUnicastLID {
		t.Errorf("%v, up to LID %d", err, subnet.MaxLID())
	}
}

func TestPartialError(t *testing.T) {
	port := wire("s1:7-h1:1").Nodes[0].Port(7)
	var nodes []*smp.NodeError
	if err := smp.Partial("job", nodes); err != nil {
		t.Errorf("with nothing unread: %v", err)
	}
	for range 12 {
		nodes = append(nodes, port.Errorf("%w", ibmad.ErrTimeout))
	}
	err := smp.Partial("job", append(nodes, port.Errorf("%w", io.EOF)))
	first, _ := errors.AsType[*smp.NodeError](err)
	if !errors.Is(err, io.EOF) || first != nodes[0] || !strings.HasSuffix(err.Error(), "and 3 more") ||
		!strings.HasPrefix(err.Error(), "job: 13 errors:\n\tswitch 0x0000000000000100 \"s1\" port 7: no reply\n") {
		t.Error(err)
	}
}

func TestADescriptionStaysTextInJSON(t *testing.T) {
	got, err := json.Marshal(smp.NodeDescription{Text: "a\u009b2J\x7f"})
	if want := `{"Text":"a  2J "}`; string(got) != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
