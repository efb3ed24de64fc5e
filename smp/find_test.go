package smp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/sim"
)

func TestFindPort(t *testing.T) {
	subnet := sim.FatTree(4, 4)
	host, leaf := subnet.PortByLID(1), subnet.PortByLID(5)
	subnet.PortByLID(3).Node.Description = "twin mlx5_0"
	subnet.PortByLID(4).Node.Description = "twin mlx5_1"
	subnet.PortByLID(6).Node.Description = "rack[2]"
	for text, want := range map[string]string{
		"1": "host-001 mlx5_0[1]", "0x1": "host-001 mlx5_0[1]", "host-001": "host-001 mlx5_0[1]", host.String(): "host-001 mlx5_0[1]",
		host.GUID.String(): "host-001 mlx5_0[1]", host.Node.GUID.String(): "host-001 mlx5_0[1]",
		"leaf-01": "leaf-01[0]", "leaf-01[3]": "leaf-01[3]", "5[3]": "leaf-01[3]", leaf.GUID.String() + "[3]": "leaf-01[3]",
		"rack[2]": "rack[2][0]", "rack[2][1]": "rack[2][1]", "twin mlx5_1": "twin mlx5_1[1]",
		"twin": "stands for 2 ports", "twin[1]": "stands for 2 ports",
		"leaf-01[9]": "is not the", "leaf-01[259]": "is not the", "leaf-01[3": "is not the", "host": "is not the", "[1]": "is not the", "": "is not the",
	} {
		port, err := subnet.FindPort(text)
		if got := fmt.Sprint(port); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %s", text, port, err, want)
		}
	}
}
