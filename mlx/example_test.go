package mlx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/mlx"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Which cables are going bad?
func Example() {
	ctx, fabric := context.Background(), sim.Demo()
	client := ibmad.NewClient(fabric.Attach()) // or a port from umad.Open
	defer client.Close()
	paths, subnet := sa.NewCache(client), fabric.Topology() // or from paths.Discover

	devices, err := mlx.Sweep(ctx, client, subnet, paths)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	for _, device := range devices {
		for _, p := range device.Ports {
			port := subnet.NodeByGUID(device.GUID).Port(p.Num)
			for _, alarm := range p.Module.Alarms() {
				fmt.Printf("%v, %s: %v\n", port, p.Module.PartNumber, alarm)
			}
			if p.BitErrors != nil && p.BitErrors.Effective > 1e-12 {
				fmt.Printf("%v: %g errors a bit after correction\n", port, p.BitErrors.Effective)
			}
		}
	}
	// Output:
	// leaf-03[6], SIM-AOC-15M: received light on lane 2 is -11.5 dBm, below -10.0
	// leaf-03[6]: 2e-09 errors a bit after correction
}

// Which firmware runs where? It takes one request of the class for each device.
func ExampleSweep_firmware() {
	ctx, fabric := context.Background(), sim.Demo()
	client := ibmad.NewClient(fabric.Attach()) // or a port from umad.Open
	defer client.Close()
	paths, subnet := sa.NewCache(client), fabric.Topology() // or from paths.Discover

	devices, err := mlx.Sweep(ctx, client, subnet, paths, mlx.WithFacts(0))
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	newest := map[string]mlx.Version{} // by PSID
	for _, d := range devices {
		if d.Firmware.Version.Compare(newest[d.Firmware.PSID]) > 0 {
			newest[d.Firmware.PSID] = d.Firmware.Version
		}
	}
	for _, d := range devices {
		if want := newest[d.Firmware.PSID]; d.Firmware.Version != want {
			fmt.Println(subnet.NodeByGUID(d.GUID), "has", d.Firmware.Version, "and not", want)
		}
	}
	// Output: host-011 mlx5_0 has 20.31.1014 and not 20.39.1002
}

// One device, without discovering the rest of the subnet.
func ExampleRead() {
	ctx, client := context.Background(), ibmad.NewClient(sim.Demo().Attach()) // or a port from umad.Open
	defer client.Close()

	node, err := sa.Get(ctx, client, &sa.NodeRecord{Description: "host-007 mlx5_0"})
	if err != nil {
		log.Print(err)
		return
	}
	device, err := mlx.Read(ctx, client, sa.NewCache(client), node.LID, node.NodeInfo)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Print(err)
		return
	}
	for _, sensor := range device.Sensors {
		fmt.Printf("%s: %.0f °C\n", sensor.Name, sensor.Temperature)
	}
	fmt.Printf("link: %v; last down for %v\n", device.Port(1).Status, device.Port(1).LastDown)
	// Output:
	// asic: 54 °C
	// link: no issue; last down for too many bit errors
}
