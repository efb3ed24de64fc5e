package ibmad_test

import (
	"context"
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// Ask three LIDs for their descriptions, all at once and from one goroutine.
func ExamplePipeline() {
	client := ibmad.NewClient(sim.New(sim.FatTree(8, 4)).Attach())
	defer client.Close()

	pipeline, names := client.Pipeline(), make([]smp.NodeDescription, 3)
	for i := range names {
		request := &ibmad.Request{
			To: ibmad.Endpoint{LID: ibmad.LID(1 + i)}, Class: ibmad.ClassSMP, ClassVersion: 1,
			Method: ibmad.MethodGet, Attribute: names[i].AttributeID(),
		}
		pipeline.Add(request, func(reply ibmad.Reply, err error) {
			if err == nil {
				err = names[i].UnmarshalBinary(reply.Data)
			}
			if err != nil {
				fmt.Printf("LID %d: %v\n", request.To.LID, err)
			}
		})
	}
	pipeline.Run(context.Background())
	for _, name := range names {
		fmt.Println(name.Text)
	}
	// Output:
	// host-001 mlx5_0
	// host-002 mlx5_0
	// host-003 mlx5_0
}
