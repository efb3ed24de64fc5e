package pma_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/pma"
)

func TestReadThresholds(t *testing.T) {
	want := pma.Thresholds{{Counter: pma.SymbolErrorCounter, Limit: 16}, {Counter: pma.PortXmitWait, Limit: 1 << 40}}
	for _, text := range []string{
		"SymbolErrorCounter=16\nPortXmitWait=1099511627776\n",
		"\ufeff# limits\r\n\r\nSymbolErrorCounter=0x10\r\nPortXmitWait=0x10000000000",
		"  symbolerrorcounter\t= 020 # octal\n\t# VL15Dropped=1\n \nPORTXMITWAIT = 1099511627776 \n",
	} {
		if got, err := pma.ReadThresholds(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestReadThresholdsRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"SymbolErrors=1":                       `no counter is named "SymbolErrors"`,
		"PortXmitData=1":                       "not an error counter",
		"VL15Dropped 1":                        "not a threshold",
		"VL15Dropped=":                         "not a count",
		"VL15Dropped=-1":                       "not a count",
		"VL15Dropped=1,000":                    "not a count",
		"VL15Dropped=99999999999999999999":     "out of range",
		strings.Repeat("QP1Dropped=1\n", 2000): "more than 1000",
	} {
		_, err := pma.ReadThresholds(strings.NewReader("PortRcvErrors=1\n" + text))
		if at, ok := errors.AsType[*dump.Error](err); !ok || at.Line < 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestReadThresholdsOfRealFiles(t *testing.T) {
	read := func(name string) (pma.Thresholds, error) {
		file, err := os.Open(testutil.Shared(t, name))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		return pma.ReadThresholds(file)
	}
	if got, err := read("public/error-thresholds/rdma-core-default"); err != nil || len(got) != 0 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := read("opensm/torus-lash/ibnetdiscover.txt"); !errors.Is(err, dump.ErrWrongKind) {
		t.Errorf("a topology: %v", err)
	}
}

func TestExceeded(t *testing.T) {
	var c pma.Counters
	for counter, count := range map[pma.Counter]uint64{
		pma.SymbolErrorCounter: 10, pma.PortRcvErrors: 11, pma.VL15Dropped: 1, pma.LinkDownedCounter: 0, pma.PortXmitData: 99,
	} {
		c.Put(counter, pma.Value{Count: count})
	}
	thresholds := pma.Thresholds{
		{Counter: pma.PortRcvErrors, Limit: 50}, {Counter: pma.SymbolErrorCounter, Limit: 10},
		{Counter: pma.PortRcvErrors, Limit: 10},
	}
	if got := thresholds.Exceeded(&c); got != pma.SetOf(pma.PortRcvErrors, pma.VL15Dropped) {
		t.Errorf("got %v", slices.Collect(got.All()))
	}
}

func FuzzReadThresholds(f *testing.F) {
	f.Add("# limits\nSymbolErrorCounter = 0x10\r\nPortXmitWait=010 # ticks")
	f.Fuzz(func(t *testing.T, text string) {
		thresholds, err := pma.ReadThresholds(strings.NewReader(text))
		if err != nil {
			return
		}
		var written strings.Builder
		for _, threshold := range thresholds {
			fmt.Fprintf(&written, "%v=%d\n", threshold.Counter, threshold.Limit)
		}
		if again, err := pma.ReadThresholds(strings.NewReader(written.String())); err != nil || !slices.Equal(again, thresholds) {
			t.Errorf("read %v, and then %v, %v", thresholds, again, err)
		}
	})
}
