package dump_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/smp"
)

// Read what ibnetdiscover printed, and list its cables.
func Example() {
	file := strings.NewReader(`
Switch 8 "S-0002c90000000a00" # "elm-leaf" base port 0 lid 1 lmc 0
[1] "H-0002c90000000010"[1](2c90000000011) # "oak mlx5_0" lid 8 4xNDR

Ca 1 "H-0002c90000000010" # "oak mlx5_0"
[1](2c90000000011) "S-0002c90000000a00"[1] # lid 8 lmc 2 "elm-leaf" lid 1 4xNDR
`)
	subnet, err := dump.ReadTopology(file)
	if smp.IsPartial(err) {
		log.Print(err) // go on with the rest
	} else if err != nil {
		log.Fatal(err)
	}
	for port := range subnet.Ports() {
		if port.Peer != nil {
			fmt.Println(port, "LID", port.LID(), "->", port.Peer, port.Link())
		}
	}
	// Output:
	// elm-leaf[1] LID 1 -> oak mlx5_0[1] 4xNDR
	// oak mlx5_0[1] LID 8 -> elm-leaf[1] 4xNDR
}
