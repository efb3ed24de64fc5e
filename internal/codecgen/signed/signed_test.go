package signed

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/internal/wiretest"
)

func TestTwosComplement(t *testing.T) {
	for text, want := range map[string]Numbers{
		"ffffffffffffffffffffffffffffffff": {-1, -1, -1, -1, [4]int8{-1, -1, -1, -1}, -1},
		"900280008000007f8000000000000000": {-4, -1024, -2, math.MinInt16, [4]int8{-128, 0, 0, 127}, math.MinInt64},
		"6ffd7fff010203047fffffffffffffff": {3, 1023, 1, math.MaxInt16, [4]int8{1, 2, 3, 4}, math.MaxInt64},
	} {
		data, _ := hex.DecodeString(text)
		var got Numbers
		if err := got.UnmarshalBinary(data); err != nil || got != want {
			t.Errorf("%s decodes as %+v, %v", text, got, err)
		}
		if again, err := want.AppendBinary(nil); err != nil || hex.EncodeToString(again) != text {
			t.Errorf("%+v encodes as %x, %v", want, again, err)
		}
	}
}

func TestTooWide(t *testing.T) {
	for want, value := range map[string]Numbers{"Three: 4 does not fit": {Three: 4}, "Eleven: -1025 does not fit": {Eleven: -1025}} {
		if _, err := value.AppendBinary(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", value, err)
		}
	}
}

func FuzzCodecs(f *testing.F) { wiretest.Fuzz(f, new(Numbers)) }
