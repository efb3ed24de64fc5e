package dump_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Tell Slurm which hosts are near each other.
func ExampleWriteSlurmTopology() {
	subnet := sim.FatTree(12, 8)

	err := dump.WriteSlurmTopology(os.Stdout, subnet)
	if smp.IsPartial(err) {
		log.Print(err) // the adapters that were left out
	} else if err != nil {
		log.Fatal(err)
	}
	// Output:
	// SwitchName=leaf-01 Nodes=host-[001-004]
	// SwitchName=leaf-02 Nodes=host-[005-008]
	// SwitchName=leaf-03 Nodes=host-[009-012]
	// SwitchName=spine-01 Switches=leaf-[01-03]
	// SwitchName=spine-02 Switches=leaf-[01-03]
}

// Check the cabling against a spreadsheet.
func ExampleCablingPlan_Compare() {
	subnet := sim.FatTree(2, 4)
	plan, err := dump.ReadCablingPlan(strings.NewReader(`Rack,Host,Host port,Switch,Switch port
A1,host-001,1,leaf-01,2
A1,host-002,1,leaf-01,1
`))
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Fatal(err)
	}
	faults, err := plan.Compare(subnet)
	if err != nil {
		log.Fatal(err)
	}
	for _, fault := range faults {
		fmt.Println(fault.Kind, "-", fault.Advice)
	}
	// Output: swapped - swap the plugs in leaf-01[1] and leaf-01[2]
}

// Print the lines of iblinkinfo.
func ExampleWriteLinks() {
	subnet := sim.FatTree(1, 4)
	host, narrow := subnet.PortByLID(1), smp.Link{Width: smp.Width1x, Speed: smp.HDR}
	host.SetLink(narrow)
	host.Peer.SetLink(narrow)

	if err := dump.WriteLinks(os.Stdout, subnet); err != nil {
		log.Fatal(err)
	}
	// Output:
	// CA: host-001 mlx5_0:
	//       0x0002c90300100001      1    1[  ] ==( 1X        53.125 Gbps Active/  LinkUp)==>       2    1[  ] "leaf-01" (Could be 4X )
	// Switch: 0x0002c90300200000 leaf-01:
	//            2    1[  ] ==( 1X        53.125 Gbps Active/  LinkUp)==>       1    1[  ] "host-001 mlx5_0" (Could be 4X )
	//            2    2[  ] ==(                Down/ Polling)==>             [  ] "" ( )
	//            2    3[  ] ==(                Down/ Polling)==>             [  ] "" ( )
	//            2    4[  ] ==(                Down/ Polling)==>             [  ] "" ( )
}

// Take facts from what ibdiagnet saved.
func ExampleReadDatabase() {
	file, err := os.Open("testdata/topology/ibdiagnet2.db_csv")
	if err != nil {
		log.Fatal(err)
	}
	db, err := dump.ReadDatabase(file)
	file.Close()
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Fatal(err)
	}
	for _, firmware := range db.Firmware {
		fmt.Println(firmware.Node, "runs", firmware.Version())
	}
	// Output:
	// elm-leaf runs 31.2012.1024
	// ash mlx5_0 runs 2.42.0005
}

// Read a section for which a Database has no field.
func ExampleReadSections() {
	file := strings.NewReader(`START_FANS_SPEED
NodeGuid,SensorIndex,FanSpeed
0x0002c90000000a00,1,7100
0x0002c90000000a00,2,N/A
END_FANS_SPEED
`)
	for section, err := range dump.ReadSections(file) {
		if err != nil {
			log.Fatal(err)
		}
		for row, err := range section.Rows() {
			if err != nil {
				log.Print(err)
			} else if speed, ok := row.Number("FanSpeed"); ok {
				fmt.Println(section.Name, row.Text("NodeGUID"), speed)
			}
		}
	}
	// Output: FANS_SPEED 0x0002c90000000a00 7100
}
