package dump_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/sim"
)

func TestTheKeysThatPartitionsGive(t *testing.T) {
	subnet := sim.FatTree(2, 4)
	hosts, sw := slices.Collect(subnet.Hosts()), slices.Collect(subnet.Switches())[0].Port(0)
	first, last := hosts[0].Port(1), hosts[1].Port(1)
	for port := range subnet.Ports() {
		port.Info.SMLID = 0
	}
	file := fmt.Sprintf("a=0x20 : ALL_CAS, %v=both;\nb=0x10 : SELF=full;\n", last.GUID)
	conf, _, err := dump.ReadPartitions(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"[0x0020 0x7fff] [0x8020 0x7fff] [0x7fff]", // while the manager is not known
		"[0x8010 0x0020 0xffff] [0x8020 0x7fff] [0x7fff]",
	} {
		tables := conf.Tables(subnet)
		if got := fmt.Sprint(tables[first].Keys, tables[last].Keys, tables[sw].Keys); got != want {
			t.Errorf("with the manager at %v: got %s, want %s", conf.ManagerIn(subnet), got, want)
		}
		conf.Manager = first.GUID
	}
}
