package health_test

import (
	"os"
	"testing"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/pma"
)

func TestLoadTakesBothFormsOfACounter(t *testing.T) {
	file, err := os.Open("testdata/narrow-wide.db_csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	facts, err := health.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	const oak, elm = 0, 1
	for _, test := range []struct {
		row     int
		counter pma.Counter
		want    pma.Value
	}{
		{oak, pma.SymbolErrorCounter, pma.Value{Count: 65535, Stuck: true}},
		{oak, pma.LinkDownedCounter, pma.Value{Count: 55}},
		{oak, pma.PortRcvErrors, pma.Value{}},
		{elm, pma.PortRcvErrors, pma.Value{Count: 65535, Stuck: true, Invalid: true}},
	} {
		row := facts.Counters[test.row]
		if got, _ := row.Total.Get(test.counter); got != test.want {
			t.Errorf("%v %v is %v, want %v", row.Port, test.counter, got, test.want)
		}
	}
}
