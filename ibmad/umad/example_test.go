package umad_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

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

// Without Sysfs, it reads this host.
func ExampleHost_Status() {
	const adapter = "class/infiniband/mlx5_0/"
	host := umad.Host{Sysfs: fstest.MapFS{
		adapter + "fw_ver":                        {Data: []byte("28.39.1002\n")},
		adapter + "ports/1/link_layer":            {Data: []byte("InfiniBand\n")},
		adapter + "ports/1/state":                 {Data: []byte("4: ACTIVE\n")},
		adapter + "ports/1/rate":                  {Data: []byte("200 Gb/sec (2X NDR)\n")},
		adapter + "ports/1/counters/symbol_error": {Data: []byte("7\n")},
	}}
	ports, err := host.Ports()
	if err != nil {
		log.Fatal(err)
	}
	for _, port := range ports {
		status, err := host.Status(port)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(port, status.State, status.Link, status.Firmware, status.Counters)
	}
	// Output: mlx5_0 port 1 Active 2xNDR 28.39.1002 map[symbol_error:7]
}
