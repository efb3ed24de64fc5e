package counterfield_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/ibkit/ibkit/internal/counterfield"
	"github.com/ibkit/ibkit/pma"
)

func TestFieldsAgreeWithTheCodecs(t *testing.T) {
	checked := 0
	for _, attribute := range pma.Attributes() {
		for _, f := range counterfield.Of(attribute.Type, pma.ParseCounter) {
			checked++
			for _, count := range []uint64{0, 0x0123456789abcde6 & f.Max(), math.MaxUint64} {
				data, value := bytes.Repeat([]byte{0xa5}, 192), attribute.New()
				if err := value.UnmarshalBinary(data); err != nil {
					t.Fatal(err)
				}
				held := min(count, f.Max())
				reflect.ValueOf(value).Elem().FieldByName(f.Counter.String()).SetUint(held)
				want, err := value.AppendBinary(nil)
				f.Put(data, count)
				if err != nil || !bytes.HasPrefix(data, want) || f.Get(want) != held {
					t.Errorf("%v of %s: put %#x and got %#x from %x, want %x (%v)",
						f.Counter, attribute.Name, count, f.Get(want), data, want, err)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no attribute has a counter")
	}
}

func TestSelect(t *testing.T) {
	tests := []struct {
		counter pma.Counter
		want    pma.PortCounters
	}{
		{pma.SymbolErrorCounter, pma.PortCounters{CounterSelect: 1}},
		{pma.PortRcvPkts, pma.PortCounters{CounterSelect: 1 << 15}},
		{pma.PortXmitWait, pma.PortCounters{CounterSelect2: 1}},
		{pma.QP1Dropped, pma.PortCounters{CounterSelect2: 2}},
	}
	for _, test := range tests {
		data := make([]byte, 192)
		for _, f := range counterfield.Of(reflect.TypeFor[pma.PortCounters](), pma.ParseCounter) {
			if f.Counter == test.counter {
				f.Select.Put(data, 1)
			}
		}
		var got pma.PortCounters
		if err := got.UnmarshalBinary(data); err != nil || got != test.want {
			t.Errorf("selecting %v gave %+v, %v", test.counter, got, err)
		}
	}
}
