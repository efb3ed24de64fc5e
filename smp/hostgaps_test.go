package smp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/smp"
)

// hostFaults returns a few words for each gap and rail fault, with a ? if it is not likely.
func hostFaults(subnet *smp.Subnet) (faults []string) {
	doubt := map[bool]string{false: "?"}
	for _, gap := range subnet.HostGaps() {
		text := gap.Host.Name + " lacks"
		for _, m := range gap.Missing {
			text += fmt.Sprintf(" %s/%d at %v", m.Like.Node.DeviceName(), m.Like.Num, m.Leaf)
			if m.LeafPort != nil {
				text += fmt.Sprint(m.LeafPort.Num)
			}
		}
		faults = append(faults, text+doubt[gap.Likely])
	}
	for _, fault := range subnet.RailFaults() {
		text := map[bool]string{false: "stray", true: "crossed"}[fault.Crossed]
		for _, s := range fault.Strays {
			text += fmt.Sprintf(" %v to %v", s.Port.Node, s.Leaf)
		}
		faults = append(faults, text+doubt[fault.Likely])
	}
	return faults
}

func TestHostGapsAndRailFaults(t *testing.T) {
	const (
		four  = "gpu[1-8] mlx5_0:A mlx5_1:B mlx5_2:C mlx5_3:D\n"
		other = "gpu[11-18] HCA-1:E HCA-2:F HCA-3:G HCA-4:H\n"
		two   = "gpu[1-8] mlx5_0:A mlx5_1:B\n"
	)
	for _, c := range []struct{ name, plan, want string }{
		{"whole", four + other, ""},
		{"a lost adapter", four + "gpu9 mlx5_0:A mlx5_2:C mlx5_3:D", "gpu9 lacks mlx5_1/1 at B9"},
		{"a lost card renumbers the rest", four + "gpu9 mlx5_0:A mlx5_1:C mlx5_2:D", "gpu9 lacks mlx5_1/1 at B9"},
		{"one of two", two + "gpu9 mlx5_0:A", "gpu9 lacks mlx5_1/1 at B9"},
		{"a split cable", two + "gpu[9-10] mlx5_0:A\ngpu[11-14] mlx5_0:A mlx5_1:B",
			"gpu9 lacks mlx5_1/1 at B9; gpu10 lacks mlx5_1/1 at B10"},
		{"the first two", "gpu[01-02] mlx5_0:A\ngpu[11-24] mlx5_0:A mlx5_1:B",
			"gpu01 lacks mlx5_1/1 at B1?; gpu02 lacks mlx5_1/1 at B2?"},
		{"a lost port", "n[1-8] mlx4_0:A+B\nn9 mlx4_0:A+-", "n9 lacks mlx4_0/2 at B9"},
		{"a lost plane", "n[1-8] mlx5_0:A*B*C*D\nn9 mlx5_0:-*B*C*D", "n9 lacks mlx5_0/1 at A9"},
		{"all on one leaf", "n[1-4] mlx5_0:A mlx5_1:A mlx5_2:A\nn5 mlx5_0:A mlx5_2:A", "n5 lacks mlx5_1/1 at A"},
		{"serial numbers", "xa,xb,xc,xd mlx5_0:A mlx5_1:B mlx5_2:C\nxe mlx5_0:A mlx5_1:B", "xe lacks mlx5_2/1 at C5"},
		{"a lost leaf", four + "gpu[11-12] HCA-1:E HCA-2:F HCA-4:H", "gpu11 lacks mlx5_2/1 at none; gpu12 lacks mlx5_2/1 at none"},
		{"the first of two leaves", two + "gpu[11-12] mlx5_1:D", "gpu11 lacks mlx5_0/1 at none; gpu12 lacks mlx5_0/1 at none"},
		{"the last of two leaves", two + "gpu[11-12] mlx5_0:C", "gpu11 lacks mlx5_1/1 at none?; gpu12 lacks mlx5_1/1 at none?"},
		{"the last of four leaves", "gpu[1-2] mlx5_0:A mlx5_1:B\ngpu[3-4],oss1 mlx5_0:C",
			"gpu3 lacks mlx5_1/1 at none; gpu4 lacks mlx5_1/1 at none"},
		{"another name", four + "viz1 mlx5_0:A mlx5_1:B mlx5_2:C", "viz1 lacks mlx5_3/1 at D9?"},
		{"most have lost it", "gpu[1-2] mlx5_0:A mlx5_1:B mlx5_2:C\ngpu[3-9] mlx5_0:A mlx5_1:B", ""},

		{"login hosts", four + "login1 mlx5_0:A\nufm1 mlx5_0:C mlx5_1:D\nio[1-2] mlx5_0:B mlx5_1:A", ""},
		{"login hosts beside two rails", two + "login1 mlx5_0:A\nio1 mlx5_0:B mlx5_1:A", ""},
		{"a smaller pod", four + "gpu[11-12] mlx5_0:E mlx5_1:F mlx5_2:G mlx5_3:H", ""},
		{"a pod with half the adapters", four + "gpu[11-18] mlx5_0:E mlx5_1:F", ""},
		{"nodes with and without GPUs", four + "gpu[11-18] mlx5_0:A", ""},
		{"one host with an adapter more", four + "gpu9 mlx5_0:S mlx5_1:A mlx5_2:B mlx5_3:C mlx5_4:D", ""},
		{"one pod of three with storage", four + other + "gpu[21-28] mlx5_0:I mlx5_1:J mlx5_2:K mlx5_3:L mlx5_4:S", ""},
		{"a rack with fewer on one leaf", "n[1-8] mlx5_0:A mlx5_1:A mlx5_2:A\nn[11-18] mlx5_0:B mlx5_1:B", ""},
		{"a host across two leaves", "n[1-8] mlx5_0:A mlx5_1:A\nn9 mlx5_0:A mlx5_1:B\nn[10-17] mlx5_0:B mlx5_1:B", ""},
		{"either order", "n[1-4] mlx5_0:A mlx5_1:B\nn[5-7] mlx5_0:B mlx5_1:A", ""},
		{"the same rail of another pod", four + other + "gpu9 mlx5_0:E mlx5_1:B mlx5_2:C mlx5_3:D", ""},
		{"another model's order", four + "gpu[11-12] ibp1s0:D ibp2s0:C ibp3s0:B ibp4s0:A", ""},

		{"crossed", four + "gpu9 mlx5_0:A mlx5_1:C mlx5_2:B mlx5_3:D", "crossed gpu9 mlx5_1 to B gpu9 mlx5_2 to C"},
		{"crossed, of two", two + "gpu9 mlx5_0:B mlx5_1:A", "crossed gpu9 mlx5_0 to A gpu9 mlx5_1 to B"},
		{"crossed, among three hosts", "n[1-2] a1:A a2:B\nn3 a1:B a2:A", "crossed n3 a1 to A n3 a2 to B?"},
		{"crossed ports", "n[1-8] mlx4_0:A+B\nn9 mlx4_0:B+A", "crossed n9 mlx4_0 to A n9 mlx4_0 to B?"},
		{"crossed between hosts", two + "gpu9 mlx5_0:B mlx5_1:B\ngpu10 mlx5_0:A mlx5_1:A",
			"crossed gpu9 mlx5_0 to A gpu10 mlx5_1 to B"},
		{"crossed, two rails on a leaf", "n[1-8] a1:A a2:A a3:B a4:B\nn9 a1:A a2:B a3:A a4:B", "crossed n9 a2 to A n9 a3 to B"},
		{"crossed, and one lost", four + "gpu9 mlx5_0:B mlx5_1:A mlx5_2:C",
			"gpu9 lacks mlx5_3/1 at D9; crossed gpu9 mlx5_0 to A gpu9 mlx5_1 to B"},
		{"a stray", four + other + "gpu9 mlx5_0:F mlx5_1:B mlx5_2:C mlx5_3:D", "stray gpu9 mlx5_0 to A"},
		{"three in a ring", four + "gpu9 mlx5_0:B mlx5_1:C mlx5_2:A mlx5_3:D",
			"stray gpu9 mlx5_0 to A gpu9 mlx5_1 to B gpu9 mlx5_2 to C"},
	} {
		if got := strings.Join(hostFaults(cabled(t, c.plan)), "; "); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, c.want)
		}
	}
	if got := hostFaults(nil); got != nil {
		t.Error(got)
	}
}

func TestAnUnnamedAdapterIsNotMissing(t *testing.T) {
	subnet := cabled(t, "gpu[1-8] mlx5_0:A mlx5_1:B mlx5_2:C")
	adapter, _ := subnet.FindNode("gpu3 mlx5_1")
	adapter.Description = "MT4129 ConnectX7 Mellanox Technologies"
	if got, want := hostFaults(subnet), []string{"gpu3 lacks mlx5_1/1 at B3?"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
