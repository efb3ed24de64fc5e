package ibmad_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"

	"github.com/ibkit/ibkit/ibmad"
)

// temperature is an attribute that this library lacks, of a made-up vendor.
type temperature struct{ Now, Highest int16 }

func (*temperature) AttributeID() ibmad.AttributeID { return 0xff10 }

func (t *temperature) UnmarshalBinary(b []byte) error {
	if _, err := binary.Decode(b, binary.BigEndian, t); err != nil {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// A request on a class of your own gets the client's matching, retries, redirection
// and flow control. An attribute of the SMP, PMA or SA classes needs even less: give
// its type the methods of [ibmad.Attribute], and pass it to smp.Get, pma.Get or sa.Get.
func ExampleClient_Do_vendorAttribute() {
	client := ibmad.NewClient(newSensor()) // or a port from umad.Open
	defer client.Close()

	var reading temperature
	reply, err := client.Do(context.Background(), &ibmad.Request{
		To:    ibmad.Endpoint{LID: 7, SL: 0}, // take the SL from an sa.Cache
		Class: 0x0a, ClassVersion: 1, Method: ibmad.MethodGet,
		Attribute: reading.AttributeID(), Modifier: 2, // sensor 2
	})
	if err == nil {
		err = reading.UnmarshalBinary(reply.Data)
	}
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("%d °C, at most %d °C\n", reading.Now, reading.Highest)
	// Output: 42 °C, at most 71 °C
}

// sensor is a transport that stands in for the vendor's device.
type sensor chan []byte

func newSensor() sensor { return make(sensor, 1) }

func (s sensor) Send(p ibmad.Packet) error {
	var header ibmad.Header
	if err := header.UnmarshalBinary(p.Data); err != nil {
		return err
	}
	header.Method = header.Method.Response()
	reply, err := header.AppendBinary(make([]byte, 0, ibmad.Size))
	if err == nil {
		s <- append(reply, 0, 40+byte(header.Modifier), 0, 71)[:ibmad.Size]
	}
	return err
}

func (s sensor) Receive() (ibmad.Packet, error) {
	if reply, open := <-s; open {
		return ibmad.Packet{Data: reply}, nil
	}
	return ibmad.Packet{}, ibmad.ErrClosed
}

func (sensor) LocalPort() (ibmad.LocalPort, error) { return ibmad.LocalPort{LID: 1}, nil }

func (s sensor) Close() error {
	close(s)
	return nil
}
