package ibmad_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/ibmad/local"
)

// This answers the SA's Reports on a real port, or on ibsim. Package sa does the
// same, and also subscribes to them and decodes them.
func ExampleClient_Listen() {
	port, err := local.Open("", 0)
	if err != nil {
		log.Fatal(err)
	}
	client := ibmad.NewClient(port)
	defer client.Close() // closes its listeners too

	listener, err := client.Listen(ibmad.RequestKind{Class: ibmad.ClassSA, ClassVersion: 2, Method: ibmad.MethodReport})
	for err == nil || errors.Is(err, ibmad.ErrMissed) {
		var report ibmad.Incoming
		report, err = listener.Next(context.Background())
		if err == nil {
			fmt.Println(report.Attribute, "from LID", report.From.LID)
			err = listener.Answer(report, 0, nil, report.Data)
		}
	}
	log.Print(err)
}
