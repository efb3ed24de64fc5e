package ibmad_test

import (
	"fmt"

	"github.com/ibkit/ibkit/ibmad"
)

func Example() {
	guid, err := ibmad.ParseGUID("0002:c903:0000:0061")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(guid, ibmad.NewGID(ibmad.DefaultSubnetPrefix, guid))
	fmt.Println(ibmad.NewRoute(1, 7).Append(33), ibmad.MTU2048, ibmad.RateOf(100))
	// Output:
	// 0x0002c90300000061 fe80::2:c903:0:61
	// 0,1,7,33 2048 100
}
