package sa_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sa"
)

func tableReply(header sa.Header, data []byte) ibmad.Reply {
	return ibmad.Reply{ClassHeader: must(header.AppendBinary(nil)), Data: data}
}

// Each way in which a table of n records can arrive gives either all of them, or ErrCut.
func TestACutIsAlwaysNoticed(t *testing.T) {
	t.Run("PathRecord", checkCuts[sa.PathRecord])
	t.Run("LinkRecord", checkCuts[sa.LinkRecord]) // 25 of them fill a MAD exactly
	t.Run("NodeRecord", checkCuts[sa.NodeRecord])
	t.Run("ServiceRecord", checkCuts[sa.ServiceRecord])
}

func checkCuts[R any, P sa.Record[R]](t *testing.T) {
	t.Helper()
	const perMAD = 200
	stride := (len(must(P(new(R)).AppendBinary(nil))) + 7) / 8 * 8
	for n := range 60 {
		data := bytes.Repeat([]byte{1}, n*stride)
		segments := max((len(data)+perMAD-1)/perMAD, 1)
		ibsim := sa.Header{RMPPActive: true, AttributeOffset: uint16(stride / 8 * min(n, 1))}
		kernel := ibsim
		kernel.RMPPVersion, kernel.RMPPType, kernel.Segment = 1, 1, 1
		kernel.RMPPFirst, kernel.RMPPLast, kernel.PayloadLength = true, segments == 1, uint32(len(data)+20*segments)
		for _, way := range []struct {
			name  string
			reply ibmad.Reply
			cut   bool
		}{
			{"reassembled", tableReply(kernel, data), false},
			{"first segment, padded", tableReply(kernel, append(bytes.Clone(data), make([]byte, perMAD)...)[:perMAD]), segments > 1},
			{"ibsim", tableReply(ibsim, data[:min(len(data), perMAD)]), len(data) >= perMAD},
		} {
			want := n
			if way.cut {
				want = perMAD / stride
			}
			records, err := sa.DecodeTable[R, P](way.reply)
			if len(records) != want || errors.Is(err, sa.ErrCut) != way.cut || err != nil && !way.cut {
				t.Errorf("%s: %d records gave %d and %v", way.name, n, len(records), err)
			}
		}
	}
}

func TestDamagedTables(t *testing.T) {
	ones := bytes.Repeat([]byte{1}, 128)
	for name, reply := range map[string]ibmad.Reply{
		"no header":         {},
		"no offset":         tableReply(sa.Header{}, ones),
		"records too short": tableReply(sa.Header{AttributeOffset: 1}, ones),
		"half a record":     tableReply(sa.Header{AttributeOffset: 8}, ones[:96]),
		"less than it says": tableReply(
			sa.Header{AttributeOffset: 8, RMPPActive: true, RMPPFirst: true, RMPPLast: true, PayloadLength: 212}, ones),
		"more segments": tableReply(sa.Header{AttributeOffset: 8, RMPPActive: true, RMPPFirst: true, PayloadLength: 2000}, ones),
	} {
		if _, err := sa.DecodeTable[sa.PathRecord](reply); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzDecodeTable(f *testing.F) {
	for _, name := range []string{"half-world", "link", "service"} {
		reply := recorded(name + ".response")
		f.Add(reply[24:56], reply[56:])
	}
	f.Fuzz(func(t *testing.T, header, data []byte) {
		paths, _ := sa.DecodeTable[sa.PathRecord](ibmad.Reply{ClassHeader: header, Data: data})
		if 64*len(paths) > len(data) {
			t.Fatalf("%d paths from %d bytes", len(paths), len(data))
		}
	})
}
