package umad_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/umad"
	"github.com/ibkit/ibkit/smp"
)

// This example needs an InfiniBand port.
func Example() {
	port, err := umad.Open("", 0)
	if err != nil {
		log.Fatal(err) // it says what to do
	}
	client := ibmad.NewClient(port)
	defer client.Close()

	subnet, err := smp.Discover(context.Background(), client)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(len(subnet.Nodes), "nodes behind", port)
}

// A host with several rails has a subnet behind each active port.
func ExamplePorts() {
	ports, err := umad.Ports()
	if err != nil {
		log.Fatal(err)
	}
	for _, port := range ports {
		if port.LinkLayer == umad.InfiniBand && port.State == umad.StateActive {
			fmt.Println(port, port.GID, "LID", port.LID, port.Rate, "Gb/s")
		}
	}
}
