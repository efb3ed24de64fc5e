package dump

import (
	"bufio"
	"fmt"
	"io"
	"iter"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
)

// PathBlock holds the paths from one port, as OpenSM's dump_pr plug-in lists them.
type PathBlock struct {
	EndPort
	LID   ibmad.LID // the base LID, from which the paths start
	Port  ibmad.PortNum
	Paths []Path // in the order of the file

	File string // where the block was read
	Line int    // the line of its header
}

// Path is the way to one LID. Only DLID is set if there is none.
type Path struct {
	DLID ibmad.LID
	SL   ibmad.SL
	MTU  ibmad.MTU
	Rate ibmad.Rate
}

// Reachable reports whether there is a path.
func (p Path) Reachable() bool { return p.MTU != 0 }

// WritePaths writes blocks as dump_pr writes opensm-path-records.dump, which
// ibacm calls full_opensm_v1.
func WritePaths(w io.Writer, blocks iter.Seq[*PathBlock]) error {
	out := bufio.NewWriterSize(w, writeSize)
	var text []byte
	for block := range blocks {
		if block == nil {
			return errNilTable
		}
		text = fmt.Appendf(text[:0], "%s %v, base LID %d, \"%s\", port %d\n# LID  : SL : MTU : RATE\n",
			block.typeWords(), block.GUID, block.LID, words.Printable(block.Name), block.Port)
		for _, p := range block.Paths {
			text = appendHex(append(text, "0x"...), uint64(p.DLID), 4, upperDigits)
			if !p.Reachable() {
				text = append(text, " : UNREACHABLE\n"...)
				continue
			}
			text = appendPadded(append(text, " : "...), uint8(p.SL), 3)
			text = appendPadded(append(text, ": "...), uint8(p.MTU), 4)
			text = append(appendPadded(append(text, ": "...), uint8(p.Rate), 4), '\n')
		}
		text = append(text, '\n')
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return out.Flush()
}
