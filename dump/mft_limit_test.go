package dump

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/lines"
)

// The reader starts one short of the limit, which spares a file of 130 MB.
func TestTheLimitOnMulticastEntries(t *testing.T) {
	const file = "Switch 0x1\n0xC000 : 0x001\n0xC001 :\nSwitch 0x2\n0xC000 : 0x001\n"
	m := mftReader{s: lines.NewScanner(strings.NewReader(file), lines.MFTs), seen: map[ibmad.GUID]int{}, entries: MaxMFTEntries - 1}
	var err error
	for err == nil && m.s.Scan() {
		err = m.line(m.s.Bytes())
	}
	if !strings.Contains(fmt.Sprint(err), "5: the file has more than 8388608 entries") {
		t.Error(err)
	}
}
