package capture_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/capture"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
)

func Example() {
	var file bytes.Buffer // or an *os.File, for Wireshark
	client := ibmad.NewClient(capture.Record(sim.Demo().Attach(), &file))
	if _, err := sa.GetTable(context.Background(), client, &sa.NodeRecord{}); err != nil {
		log.Fatal(err)
	}
	if err := client.Close(); err != nil { // a failed write shows here
		log.Fatal(err)
	}

	for m, err := range capture.ReadMADs(&file) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(m.Class, m.Method, "packets:", m.Packets)
		if m.Method == ibmad.MethodGetTableResp {
			nodes, err := sa.DecodeTable[sa.NodeRecord](m.Reply)
			fmt.Println(len(nodes), "nodes, error:", err)
		}
	}
	// Output:
	// SA GetTable packets: 1
	// SA GetTableResp packets: 12
	// 21 nodes, error: <nil>
}
