package dump_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

func ExamplePartitionConf_Compare() {
	ctx, client := context.Background(), ibmad.NewClient(sim.Demo().Attach())
	defer client.Close()
	conf, warnings, err := dump.ReadPartitions(strings.NewReader("Default: ALL=full;\nstorage=0x20: SELF=full;\n"))
	if err != nil || warnings != nil {
		log.Print(err, warnings)
		return
	}
	subnet, err := smp.Discover(ctx, client)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	tables, err := smp.ReadPKeyTables(ctx, client, subnet)
	if smp.IsPartial(err) {
		log.Print(err) // the ports that were not read are not compared
	} else if err != nil {
		log.Print(err)
		return
	}
	differences, err := conf.Compare(subnet, tables)
	fmt.Println(differences[0], err)
	// Output: host-001 mlx5_0[1]: its membership of partition 0x0020 "storage" is none, and should be full (line 2) <nil>
}
